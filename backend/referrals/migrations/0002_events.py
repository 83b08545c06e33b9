import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("patients", "0003_events_and_tasks"),
        ("referrals", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="entry",
            name="event",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="patients.event",
            ),
        ),
        migrations.AddField(
            model_name="referral",
            name="offered",
            field=models.JSONField(default=dict),
        ),
        migrations.AlterField(
            model_name="referral",
            name="oxygen_need",
            field=models.TextField(blank=True, max_length=10000, verbose_name="oxygen need"),
        ),
    ]
