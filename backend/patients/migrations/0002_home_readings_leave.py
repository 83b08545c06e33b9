from django.db import migrations


class Migration(migrations.Migration):
    """The table is renamed here, and taken up by the `home` app as it is."""

    dependencies = [("patients", "0001_initial")]
    operations = [
        migrations.SeparateDatabaseAndState(
            database_operations=[migrations.AlterModelTable("HomeReading", "home_homereading")],
            state_operations=[migrations.DeleteModel("HomeReading")],
        )
    ]
