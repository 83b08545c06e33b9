from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("pathway", "0002_from_format_1"),
        ("patients", "0003_events_and_tasks"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="episode",
            name="allergies",
        ),
        migrations.RemoveField(
            model_name="episode",
            name="history",
        ),
        migrations.RemoveField(
            model_name="episode",
            name="latest",
        ),
        migrations.RemoveField(
            model_name="episode",
            name="urgency",
        ),
    ]
