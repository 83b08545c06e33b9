import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_new_columns"),
        ("home", "0005_new_columns"),
        ("pathway", "0006_handovers_leave"),
    ]

    operations = [
        migrations.AddField(
            model_name="standing",
            name="desk",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="accounts.facility",
            ),
        ),
        migrations.AddField(
            model_name="standing",
            name="plan",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="home.monitoringplan",
            ),
        ),
        migrations.AddField(
            model_name="standing",
            name="priority",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="standing",
            name="settled_at",
            field=models.DateTimeField(db_index=True, default=django.utils.timezone.now),
        ),
    ]
