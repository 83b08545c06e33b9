import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_new_columns"),
        ("scans", "0009_erased_baselines"),
    ]

    operations = [
        migrations.AddField(
            model_name="scan",
            name="facility",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="accounts.facility",
            ),
        ),
    ]
