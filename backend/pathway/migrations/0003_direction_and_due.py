from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("pathway", "0002_from_format_1"),
    ]

    operations = [
        migrations.AddField(
            model_name="standing",
            name="observations_due_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="standing",
            name="score_before",
            field=models.PositiveSmallIntegerField(null=True),
        ),
    ]
