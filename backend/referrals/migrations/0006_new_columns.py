import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("patients", "0008_new_columns"),
        ("referrals", "0005_beds_and_meetings_leave"),
    ]

    operations = [
        migrations.AddField(
            model_name="referral",
            name="stay",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="referral",
                to="patients.stay",
            ),
        ),
    ]
