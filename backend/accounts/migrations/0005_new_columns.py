import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_hospital"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="off_duty_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="user",
            name="relieved_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="user",
            name="role",
            field=models.CharField(
                choices=[
                    ("triage", "Triage"),
                    ("radiologist", "Radiologist"),
                    ("team", "Care team"),
                    ("admin", "Administrator"),
                    ("patient", "Patient or carer"),
                ],
                db_index=True,
                max_length=20,
                verbose_name="role",
            ),
        ),
    ]
