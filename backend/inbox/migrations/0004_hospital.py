from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inbox", "0003_no_sentences"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="notification",
            name="relay_problem",
            field=models.CharField(blank=True, max_length=4),
        ),
        migrations.AddField(
            model_name="notification",
            name="relayed_to",
            field=models.JSONField(default=list),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(
                condition=models.Q(("relay_problem", ""), _negated=True),
                fields=["created_at"],
                name="unrelayed",
            ),
        ),
    ]
