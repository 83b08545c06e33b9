import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("scans", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="correction",
            name="painters",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="scan",
            name="acquired_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="scan",
            name="digest",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="scan",
            name="draft",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="scans.correction",
            ),
        ),
        migrations.AddField(
            model_name="scan",
            name="is_signed",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="scan",
            name="series_uid",
            field=models.CharField(blank=True, db_index=True, max_length=200),
        ),
        migrations.AlterField(
            model_name="scan",
            name="identity_check",
            field=models.CharField(
                choices=[
                    ("pending", "Pending"),
                    ("matched", "Matched"),
                    ("differs", "Differs"),
                    ("absent", "Absent"),
                    ("disputed", "Disputed"),
                    ("confirmed", "Confirmed"),
                ],
                default="pending",
                max_length=10,
            ),
        ),
    ]
