from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("pathway", "0008_from_format_2"),
        ("patients", "0009_required_columns"),
        ("staffing", "0002_new_columns"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddConstraint(
            model_name="handover",
            constraint=models.UniqueConstraint(
                condition=models.Q(("answered_at", None)), fields=("giver",), name="one_offer_each"
            ),
        ),
    ]
