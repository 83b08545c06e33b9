from django.db import migrations


class Migration(migrations.Migration):
    """Only the class is renamed. The table, with its triggers, stays as it is."""

    dependencies = [("audit", "0002_append_only")]
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterModelTable("Event", "audit_event"),
                migrations.RenameModel("Event", "AuditEntry"),
            ]
        )
    ]
