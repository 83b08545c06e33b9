import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("portal", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="pass",
            name="phone",
            field=models.CharField(blank=True, max_length=40, verbose_name="their phone number"),
        ),
        migrations.AddField(
            model_name="pass",
            name="relation",
            field=models.CharField(blank=True, max_length=60, verbose_name="how they are related"),
        ),
        migrations.CreateModel(
            name="Phone",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                ("session_key", models.CharField(max_length=40)),
                ("name", models.CharField(blank=True, max_length=20)),
                (
                    "held",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="phones",
                        to="portal.pass",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
    ]
