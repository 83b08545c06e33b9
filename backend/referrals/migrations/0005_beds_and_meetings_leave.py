"""Beds move to `ward`, and meetings to `meetings`. Their tables stay as they are."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("patients", "0007_notes_leave"),
        ("referrals", "0004_meetings"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.DeleteModel(
                    name="Bed",
                ),
                migrations.DeleteModel(
                    name="Case",
                ),
                migrations.DeleteModel(
                    name="Meeting",
                ),
            ],
        ),
    ]
