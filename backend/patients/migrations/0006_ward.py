import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_network_reading"),
        ("patients", "0005_oxygen_devices"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Attachment",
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
                ("name", models.CharField(max_length=120, verbose_name="what it is")),
                ("file", models.FileField(max_length=200, upload_to="")),
                ("media_type", models.CharField(max_length=20)),
                ("size", models.PositiveIntegerField()),
                ("struck_out_at", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ["-created_at"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Note",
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
                ("text", models.TextField(max_length=10000, verbose_name="note")),
                ("is_for_family", models.BooleanField(default=False)),
                ("struck_out_at", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ["-created_at"],
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="episode",
            name="diagnosis",
            field=models.TextField(blank=True, max_length=10000, verbose_name="diagnosis"),
        ),
        migrations.AddField(
            model_name="episode",
            name="died_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="episode",
            name="home_team",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="accounts.team",
            ),
        ),
        migrations.AddField(
            model_name="episode",
            name="named_clinician",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="patient",
            name="next_of_kin",
            field=models.CharField(
                blank=True, max_length=160, verbose_name="next of kin, and how related"
            ),
        ),
        migrations.AddField(
            model_name="patient",
            name="next_of_kin_phone",
            field=models.CharField(blank=True, max_length=40, verbose_name="their phone number"),
        ),
        migrations.AddField(
            model_name="task",
            name="asked_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="urgency",
            field=models.CharField(
                choices=[
                    ("routine", "Routine"),
                    ("unassessed", "Not yet assessed"),
                    ("urgent", "Urgent"),
                    ("emergency", "Emergency"),
                ],
                default="routine",
                max_length=12,
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="what",
            field=models.CharField(blank=True, max_length=300, verbose_name="what is to be done"),
        ),
        migrations.AlterField(
            model_name="task",
            name="kind",
            field=models.CharField(
                choices=[
                    ("review", "Review a patient who is worse"),
                    ("observations", "Take overdue observations"),
                    ("critical_finding", "Acknowledge a critical finding"),
                    ("acknowledge_referral", "Acknowledge a referral"),
                    ("decide_referral", "Decide a referral"),
                    ("home_alert", "Alert from home"),
                    ("ring_patient", "Ring the patient"),
                    ("answer_message", "Answer the patient's message"),
                    ("missed_reading", "Follow up a missed reading"),
                    ("take_ct", "Take a requested CT"),
                    ("read_scan", "Read a scan"),
                    ("recall", "Follow up a finding"),
                    ("phone_family", "Phone the family"),
                    ("todo", "Task"),
                ],
                max_length=24,
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("closed_at", None)), fields=["subject_id"], name="tasks_about"
            ),
        ),
        migrations.AddField(
            model_name="attachment",
            name="author",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="attachment",
            name="episode",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="patients.episode",
            ),
        ),
        migrations.AddField(
            model_name="note",
            name="author",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="note",
            name="episode",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="patients.episode",
            ),
        ),
    ]
