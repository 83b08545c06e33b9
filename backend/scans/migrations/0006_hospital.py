from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("scans", "0005_requests_and_claims"),
    ]

    operations = [
        migrations.AddField(
            model_name="analysis",
            name="analyser",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="analysis",
            name="interruptions",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="comparison",
            name="analyser",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="comparison",
            name="interruptions",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="originalseries",
            name="archive",
            field=models.CharField(blank=True, max_length=200),
        ),
    ]
