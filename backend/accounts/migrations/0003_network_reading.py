from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_signing_out"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReadingGroup",
            fields=[],
            options={
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("accounts.team",),
        ),
        migrations.AddField(
            model_name="facility",
            name="video_url",
            field=models.URLField(blank=True, verbose_name="address of its video service"),
        ),
        migrations.AddField(
            model_name="team",
            name="is_reading_group",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="team",
            name="reads_for",
            field=models.ManyToManyField(
                related_name="+", to="accounts.facility", verbose_name="reads for"
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="also_at",
            field=models.ManyToManyField(
                blank=True, related_name="+", to="accounts.facility", verbose_name="also works at"
            ),
        ),
    ]
