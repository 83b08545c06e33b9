from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("exchange", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="delivery",
            name="lacking",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="delivery",
            name="stored",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="delivery",
            name="trouble",
            field=models.CharField(
                blank=True,
                choices=[
                    ("unreached", "It could not be reached, or did not answer."),
                    (
                        "rejected",
                        "It turned us away. Check the AE titles and addresses on both sides.",
                    ),
                    ("failed", "It answered that it could not do this."),
                    ("refused", "It does not accept these objects."),
                    ("unmade", "These objects could not be made from the scan."),
                    ("unsent", "It sent no image. Check that it knows our AE title and address."),
                    ("incomplete", "It failed to send some of the images."),
                ],
                db_index=True,
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="parcel",
            name="analyser",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="parcel",
            name="interruptions",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="peer",
            name="uses_tls",
            field=models.BooleanField(default=False, verbose_name="use TLS"),
        ),
        migrations.AddField(
            model_name="pull",
            name="missing",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="pull",
            name="trouble",
            field=models.CharField(
                blank=True,
                choices=[
                    ("unreached", "It could not be reached, or did not answer."),
                    (
                        "rejected",
                        "It turned us away. Check the AE titles and addresses on both sides.",
                    ),
                    ("failed", "It answered that it could not do this."),
                    ("refused", "It does not accept these objects."),
                    ("unmade", "These objects could not be made from the scan."),
                    ("unsent", "It sent no image. Check that it knows our AE title and address."),
                    ("incomplete", "It failed to send some of the images."),
                ],
                db_index=True,
                max_length=10,
            ),
        ),
    ]
