import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("scans", "0008_fill_status")]

    operations = [
        migrations.AlterField(
            model_name="comparison",
            name="earlier",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="scans.scan",
            ),
        ),
    ]
