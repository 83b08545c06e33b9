import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_new_columns"),
        ("pathway", "0008_from_format_2"),
        ("scans", "0010_new_columns"),
    ]

    operations = [
        migrations.AlterField(
            model_name="scan",
            name="facility",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="accounts.facility",
            ),
        ),
    ]
