import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("pathway", "0002_from_format_1"),
        ("referrals", "0002_events"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="entry",
            name="author",
        ),
        migrations.RemoveField(
            model_name="entry",
            name="template",
        ),
        migrations.RemoveField(
            model_name="entry",
            name="text",
        ),
        migrations.RemoveField(
            model_name="entry",
            name="values",
        ),
        migrations.AlterField(
            model_name="entry",
            name="event",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="patients.event"
            ),
        ),
    ]
