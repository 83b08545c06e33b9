from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("patients", "0008_new_columns"),
        ("staffing", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="handover",
            name="episodes",
            field=models.ManyToManyField(related_name="+", to="patients.episode"),
        ),
    ]
