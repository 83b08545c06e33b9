import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("patients", "0008_new_columns"),
        ("ward", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="bed",
            name="stay",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="bed",
                to="patients.stay",
            ),
        ),
    ]
