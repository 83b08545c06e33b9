import uuid

import django.core.serializers.json
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("home", "0001_initial"),
        ("patients", "0002_home_readings_leave"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="observation",
            options={"ordering": ["-taken_at", "-created_at"]},
        ),
        migrations.AddField(
            model_name="episode",
            name="ceiling",
            field=models.CharField(
                blank=True,
                choices=[
                    ("full", "Full escalation"),
                    ("no_intubation", "Non-invasive support only"),
                    ("ward", "Ward care only"),
                    ("comfort", "Comfort care"),
                    ("undecided", "Not yet discussed"),
                ],
                max_length=15,
                verbose_name="ceiling of care",
            ),
        ),
        migrations.AddField(
            model_name="episode",
            name="isolation",
            field=models.CharField(
                blank=True,
                choices=[
                    ("none", "None"),
                    ("contact", "Contact"),
                    ("droplet", "Droplet"),
                    ("airborne", "Airborne"),
                ],
                max_length=12,
                verbose_name="isolation",
            ),
        ),
        migrations.AddField(
            model_name="episode",
            name="merged_into",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="patients.episode",
            ),
        ),
        migrations.AddField(
            model_name="merge",
            name="folded",
            field=models.JSONField(
                default=list, encoder=django.core.serializers.json.DjangoJSONEncoder
            ),
        ),
        migrations.AddField(
            model_name="merge",
            name="rewritten",
            field=models.JSONField(
                default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder
            ),
        ),
        migrations.AddField(
            model_name="observation",
            name="spo2_scale",
            field=models.PositiveSmallIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="observation",
            name="taken_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="patient",
            name="allergies",
            field=models.TextField(blank=True, max_length=10000, verbose_name="allergies"),
        ),
        migrations.AddField(
            model_name="patient",
            name="history",
            field=models.TextField(blank=True, max_length=10000, verbose_name="personal history"),
        ),
        migrations.AlterField(
            model_name="episode",
            name="outcome",
            field=models.CharField(
                blank=True,
                choices=[
                    ("home", "Discharged home"),
                    ("admitted", "Admitted or moved to other care"),
                    ("died", "Died"),
                    ("merged", "Merged into another episode"),
                ],
                max_length=12,
                verbose_name="outcome",
            ),
        ),
        migrations.AlterField(
            model_name="observation",
            name="oxygen_flow",
            field=models.DecimalField(decimal_places=2, max_digits=4, null=True),
        ),
        migrations.CreateModel(
            name="Event",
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
                ("code", models.CharField(max_length=40)),
                ("values", models.JSONField(default=dict)),
                ("subject_id", models.UUIDField(null=True)),
                (
                    "actor",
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
            ],
            options={
                "ordering": ["-created_at"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Task",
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
                    "kind",
                    models.CharField(
                        choices=[
                            ("review", "Review a patient who is worse"),
                            ("observations", "Take overdue observations"),
                            ("critical_finding", "Acknowledge a critical finding"),
                            ("acknowledge_referral", "Acknowledge a referral"),
                            ("decide_referral", "Decide a referral"),
                            ("home_alert", "Alert from home"),
                            ("ring_patient", "Ring the patient"),
                            ("answer_message", "Answer the patient's message"),
                        ],
                        max_length=24,
                    ),
                ),
                ("subject_id", models.UUIDField(null=True)),
                ("due_at", models.DateTimeField()),
                ("times_missed", models.PositiveIntegerField(default=0)),
                ("tried", models.JSONField(default=list)),
                ("closed_at", models.DateTimeField(null=True)),
                ("closed_with", models.CharField(blank=True, max_length=40)),
                (
                    "review",
                    models.TextField(
                        blank=True, max_length=10000, verbose_name="what you found, and the plan"
                    ),
                ),
                (
                    "closed_by",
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
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["due_at"],
                "indexes": [
                    models.Index(
                        condition=models.Q(("closed_at", None)),
                        fields=["owner", "due_at"],
                        name="open_tasks",
                    )
                ],
            },
        ),
    ]
