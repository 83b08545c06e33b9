"""Notes and attachments move to `ward`. Their tables stay as they are."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("pathway", "0006_handovers_leave"),
        ("patients", "0006_ward"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.DeleteModel(
                    name="Note",
                ),
                migrations.DeleteModel(
                    name="Attachment",
                ),
            ],
        ),
    ]
