import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("home", "0001_initial"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="homereading",
            options={"ordering": ["-taken_at", "-created_at"]},
        ),
        migrations.AddField(
            model_name="homereading",
            name="feels_better",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="homereading",
            name="taken_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="homereading",
            name="task_kind",
            field=models.CharField(blank=True, max_length=24),
        ),
        migrations.AddField(
            model_name="homereading",
            name="wants_call",
            field=models.BooleanField(default=False),
        ),
    ]
