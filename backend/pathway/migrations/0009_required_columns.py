from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("pathway", "0008_from_format_2"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="standing",
            name="alerted_at",
        ),
        migrations.RemoveField(
            model_name="standing",
            name="alerted_score",
        ),
        migrations.RemoveField(
            model_name="standing",
            name="drafted_stage",
        ),
        migrations.RemoveField(
            model_name="standing",
            name="sets",
        ),
    ]
