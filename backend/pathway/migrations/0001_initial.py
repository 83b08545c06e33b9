import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("patients", "0003_events_and_tasks"),
        ("referrals", "0002_events"),
        ("reports", "0002_alarms"),
        ("scans", "0002_acquisitions_and_drafts"),
    ]

    operations = [
        migrations.CreateModel(
            name="Standing",
            fields=[
                (
                    "episode",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="patients.episode",
                    ),
                ),
                ("version", models.PositiveIntegerField(default=1)),
                ("look_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "urgency",
                    models.CharField(
                        choices=[
                            ("routine", "Routine"),
                            ("unassessed", "Not yet assessed"),
                            ("urgent", "Urgent"),
                            ("emergency", "Emergency"),
                        ],
                        default="unassessed",
                        max_length=12,
                    ),
                ),
                ("score", models.PositiveSmallIntegerField(null=True)),
                ("is_watched", models.BooleanField(default=True)),
                ("alerted_score", models.PositiveSmallIntegerField(null=True)),
                ("alerted_at", models.DateTimeField(null=True)),
                ("is_withdrawn", models.BooleanField(default=False)),
                ("drafted_stage", models.CharField(blank=True, max_length=12)),
                ("has_critical_finding", models.BooleanField(default=False)),
                (
                    "pending",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="scans.scan",
                    ),
                ),
                (
                    "referral",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="referrals.referral",
                    ),
                ),
                (
                    "report",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="reports.report",
                    ),
                ),
                (
                    "scan",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="scans.scan",
                    ),
                ),
                ("sets", models.ManyToManyField(related_name="+", to="patients.observation")),
            ],
        ),
    ]
