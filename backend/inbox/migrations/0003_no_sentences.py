from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("inbox", "0002_codes"),
        ("pathway", "0002_from_format_1"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="notification",
            name="template",
        ),
        migrations.DeleteModel(
            name="Deadline",
        ),
    ]
