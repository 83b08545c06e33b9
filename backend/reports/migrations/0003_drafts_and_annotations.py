import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("reports", "0002_alarms"),
        ("scans", "0004_strokes_when_wanted"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="report",
            name="compared_with_id",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="report",
            name="course",
            field=models.CharField(
                blank=True,
                choices=[("better", "Better"), ("same", "The same"), ("worse", "Worse")],
                max_length=6,
                verbose_name="since the last scan",
            ),
        ),
        migrations.AddField(
            model_name="report",
            name="distances",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="report",
            name="key_image",
            field=models.JSONField(null=True),
        ),
        migrations.CreateModel(
            name="DraftReport",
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
                ("amends", models.PositiveSmallIntegerField()),
                ("typed", models.JSONField()),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "scan",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="draft_reports",
                        to="scans.scan",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("scan", "author"), name="one_draft_each")
                ],
            },
        ),
    ]
