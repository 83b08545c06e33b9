from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("pathway", "0008_from_format_2"),
        ("ward", "0002_new_columns"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="bed",
            name="held_for",
        ),
    ]
