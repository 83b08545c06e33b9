import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("home", "0004_passes_arrive"),
        ("patients", "0007_notes_leave"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="homereading",
            options={"ordering": ["-counts_from", "-taken_at", "-created_at"]},
        ),
        migrations.AlterModelOptions(
            name="letter",
            options={"ordering": ["-created_at", "-version"]},
        ),
        migrations.AddField(
            model_name="homereading",
            name="counts_from",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="homereading",
            name="patient",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="patients.patient",
            ),
        ),
        migrations.AddField(
            model_name="letter",
            name="patient",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="patients.patient",
            ),
        ),
        migrations.AddField(
            model_name="letter",
            name="version",
            field=models.PositiveSmallIntegerField(default=1),
        ),
        migrations.AddField(
            model_name="letter",
            name="withdrawal_reason",
            field=models.CharField(blank=True, max_length=300, verbose_name="reason"),
        ),
        migrations.AddField(
            model_name="letter",
            name="withdrawn_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="message",
            name="patient",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="patients.patient",
            ),
        ),
        migrations.AddField(
            model_name="monitoringplan",
            name="heard_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="monitoringplan",
            name="patient",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="patients.patient",
            ),
        ),
        migrations.AddField(
            model_name="pass",
            name="patient",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="patients.patient",
            ),
        ),
        migrations.AlterField(
            model_name="monitoringplan",
            name="ending",
            field=models.CharField(
                blank=True,
                choices=[
                    ("recovered", "The patient has recovered"),
                    ("other_care", "Others now care for the patient"),
                    ("unwanted", "The patient no longer wants it"),
                    ("died", "The patient has died"),
                    ("replaced", "A later discharge or another plan took its place"),
                    ("ran_out", "It ran its course"),
                ],
                max_length=12,
                verbose_name="why",
            ),
        ),
    ]
