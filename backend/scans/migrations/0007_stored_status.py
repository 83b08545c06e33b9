from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("scans", "0006_hospital")]

    operations = [
        migrations.AddField(
            model_name="scan",
            name="status",
            field=models.CharField(
                choices=[
                    ("queued", "Waiting to be analysed"),
                    ("running", "Being analysed"),
                    ("held", "Held: check whose scan this is"),
                    ("ready", "Analysed"),
                    ("refused", "Could not be analysed"),
                    ("failed", "The analysis failed"),
                    ("retracted", "Retracted: wrong patient"),
                    ("replaced", "Replaced by a later analysis"),
                ],
                default="queued",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="scan",
            name="drafted_stage",
            field=models.CharField(blank=True, max_length=12),
        ),
        migrations.RemoveIndex(model_name="scan", name="unsigned_scans"),
        migrations.AddIndex(
            model_name="scan",
            index=models.Index(
                condition=models.Q(is_signed=False), fields=["status"], name="unsigned_scans"
            ),
        ),
    ]
