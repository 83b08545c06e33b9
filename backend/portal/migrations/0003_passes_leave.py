"""Passes move to `home`, with their table as it is."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("home", "0004_passes_arrive"),
        ("portal", "0002_phones"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="phone",
                    name="held",
                    field=models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="phones",
                        to="home.pass",
                    ),
                ),
                migrations.DeleteModel(
                    name="Pass",
                ),
            ],
        ),
    ]
