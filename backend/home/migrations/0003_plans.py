import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_network_reading"),
        ("home", "0002_requests"),
        ("patients", "0006_ward"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="homereading",
            name="drinking",
            field=models.PositiveSmallIntegerField(
                blank=True,
                choices=[(1, "As usual"), (2, "Less than usual"), (3, "Hardly anything")],
                null=True,
                verbose_name="drinking",
            ),
        ),
        migrations.AddField(
            model_name="homereading",
            name="temperature",
            field=models.DecimalField(decimal_places=1, max_digits=3, null=True),
        ),
        migrations.CreateModel(
            name="Letter",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                (
                    "summary",
                    models.TextField(
                        max_length=10000, verbose_name="what was wrong, and what was done"
                    ),
                ),
                (
                    "medicines",
                    models.TextField(blank=True, max_length=10000, verbose_name="medicines"),
                ),
                (
                    "instructions",
                    models.TextField(
                        blank=True, max_length=10000, verbose_name="what to do at home"
                    ),
                ),
                (
                    "author",
                    models.ForeignKey(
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
            ],
            options={
                "ordering": ["-created_at"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                ("text", models.TextField(blank=True, max_length=10000, verbose_name="message")),
                (
                    "video_url",
                    models.URLField(
                        blank=True, max_length=500, verbose_name="link to a video call"
                    ),
                ),
                ("task_kind", models.CharField(blank=True, max_length=24)),
                ("carer_name", models.CharField(blank=True, max_length=120)),
                ("relation", models.CharField(blank=True, max_length=60)),
                (
                    "phone",
                    models.CharField(blank=True, max_length=40, verbose_name="number to ring"),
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
                    "author",
                    models.ForeignKey(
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
            ],
            options={
                "ordering": ["-created_at"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="MonitoringPlan",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                (
                    "times_a_day",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "1"), (2, "2"), (3, "3")],
                        default=2,
                        verbose_name="readings a day",
                    ),
                ),
                ("until", models.DateField(verbose_name="last day")),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "ending",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("recovered", "The patient has recovered"),
                            ("other_care", "Others now care for the patient"),
                            ("unwanted", "The patient no longer wants it"),
                            ("died", "The patient has died"),
                            ("ran_out", "It ran its course"),
                        ],
                        max_length=12,
                        verbose_name="why",
                    ),
                ),
                ("reading_due_at", models.DateTimeField(null=True)),
                ("reminded_of", models.DateTimeField(null=True)),
                (
                    "episode",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="patients.episode",
                    ),
                ),
                (
                    "started_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.team",
                        verbose_name="team",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
                "abstract": False,
            },
        ),
    ]
