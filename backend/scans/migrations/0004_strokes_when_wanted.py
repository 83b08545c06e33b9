from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("scans", "0003_codes_and_visits"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="correction",
            options={"base_manager_name": "objects"},
        ),
    ]
