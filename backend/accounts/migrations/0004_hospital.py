import django.db.models.functions.text
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_network_reading"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="single_sign_on",
            field=models.BooleanField(default=False, verbose_name="uses single sign-on"),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("email"),
                condition=models.Q(("is_active", True), ("single_sign_on", True)),
                name="one_account_for_each_sign_on",
            ),
        ),
    ]
