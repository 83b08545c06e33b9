"""Handovers move to `staffing`, with their table as it is."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("pathway", "0005_named_clinicians"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.DeleteModel(
                    name="Handover",
                ),
            ],
        ),
        migrations.RenameField(
            model_name="standing",
            old_name="is_watched",
            new_name="is_observed",
        ),
    ]
