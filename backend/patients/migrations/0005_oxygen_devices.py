from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("patients", "0004_one_home"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="observation",
            name="fio2",
            field=models.PositiveSmallIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="observation",
            name="oxygen_device",
            field=models.CharField(
                blank=True,
                choices=[
                    ("cannula", "Cannula"),
                    ("mask", "Mask"),
                    ("high_flow", "High flow"),
                    ("cpap", "CPAP"),
                    ("niv", "NIV"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(
                fields=["episode", "-taken_at", "-created_at"],
                name="patients_ob_episode_2b0387_idx",
            ),
        ),
    ]
