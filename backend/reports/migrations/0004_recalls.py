import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("patients", "0006_ward"),
        ("reports", "0003_drafts_and_annotations"),
        ("scans", "0005_requests_and_claims"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Recall",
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
                ("due_on", models.DateField()),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "outcome",
                    models.TextField(blank=True, max_length=10000, verbose_name="what was done"),
                ),
            ],
            options={
                "ordering": ["due_on"],
            },
        ),
        migrations.AddField(
            model_name="report",
            name="embolism",
            field=models.BooleanField(default=False, verbose_name="pulmonary embolism"),
        ),
        migrations.AddField(
            model_name="report",
            name="follow_up",
            field=models.CharField(blank=True, max_length=300, verbose_name="follow-up needed"),
        ),
        migrations.AddField(
            model_name="report",
            name="follow_up_on",
            field=models.DateField(blank=True, null=True, verbose_name="follow up by"),
        ),
        migrations.AddField(
            model_name="report",
            name="nodule",
            field=models.BooleanField(default=False, verbose_name="nodule"),
        ),
        migrations.AddField(
            model_name="report",
            name="pneumothorax",
            field=models.BooleanField(default=False, verbose_name="pneumothorax"),
        ),
        migrations.AddIndex(
            model_name="report",
            index=models.Index(
                condition=models.Q(("released_at", None)), fields=["scan"], name="unreleased"
            ),
        ),
        migrations.AddField(
            model_name="recall",
            name="closed_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="recall",
            name="episode",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="patients.episode",
            ),
        ),
        migrations.AddField(
            model_name="recall",
            name="report",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="reports.report"
            ),
        ),
    ]
