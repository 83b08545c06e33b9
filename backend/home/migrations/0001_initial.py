import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("patients", "0002_home_readings_leave")]
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="HomeReading",
                    fields=[
                        (
                            "id",
                            models.UUIDField(
                                default=uuid.uuid4,
                                editable=False,
                                primary_key=True,
                                serialize=False,
                            ),
                        ),
                        (
                            "created_at",
                            models.DateTimeField(default=django.utils.timezone.now, editable=False),
                        ),
                        ("spo2", models.PositiveSmallIntegerField(null=True)),
                        ("pulse", models.PositiveSmallIntegerField(null=True)),
                        ("danger_signs", models.BooleanField(default=False)),
                        ("feels_worse", models.BooleanField(default=False)),
                        (
                            "comment",
                            models.TextField(
                                blank=True, max_length=10000, verbose_name="anything else"
                            ),
                        ),
                        (
                            "advice",
                            models.CharField(
                                choices=[
                                    ("carry_on", "No action needed"),
                                    ("seek_help", "Told to seek help today"),
                                    ("emergency", "Told to call the emergency number"),
                                ],
                                max_length=12,
                            ),
                        ),
                        (
                            "answer",
                            models.TextField(
                                blank=True, max_length=10000, verbose_name="what was done"
                            ),
                        ),
                        (
                            "answered_by",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        (
                            "episode",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="%(class)ss",
                                to="patients.episode",
                            ),
                        ),
                        (
                            "sent_by",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                    ],
                    options={
                        "ordering": ["-created_at"],
                        "abstract": False,
                    },
                ),
            ]
        )
    ]
