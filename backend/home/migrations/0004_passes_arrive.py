"""Passes come from `portal`, with their table as it is."""

import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("home", "0003_plans"),
        ("patients", "0007_notes_leave"),
        ("portal", "0002_phones"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Pass",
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
                        (
                            "carer_name",
                            models.CharField(
                                blank=True, max_length=120, verbose_name="the carer's name"
                            ),
                        ),
                        ("digest", models.CharField(max_length=64, unique=True)),
                        ("wrong_guesses", models.PositiveSmallIntegerField(default=0)),
                        (
                            "episode",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="%(class)ss",
                                to="patients.episode",
                            ),
                        ),
                        (
                            "holder",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="portal_pass",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        (
                            "phone",
                            models.CharField(
                                blank=True, max_length=40, verbose_name="their phone number"
                            ),
                        ),
                        (
                            "relation",
                            models.CharField(
                                blank=True, max_length=60, verbose_name="how they are related"
                            ),
                        ),
                    ],
                    options={
                        "verbose_name_plural": "passes",
                        "ordering": ["-created_at"],
                        "db_table": "portal_pass",
                    },
                ),
            ],
        ),
    ]
