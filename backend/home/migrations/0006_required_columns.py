import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_new_columns"),
        ("home", "0005_new_columns"),
        ("pathway", "0008_from_format_2"),
        ("patients", "0008_new_columns"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterField(
            model_name="homereading",
            name="counts_from",
            field=models.DateTimeField(),
        ),
        migrations.AlterField(
            model_name="homereading",
            name="patient",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="patients.patient",
            ),
        ),
        migrations.AlterField(
            model_name="letter",
            name="patient",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="patients.patient",
            ),
        ),
        migrations.AlterField(
            model_name="message",
            name="patient",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="patients.patient",
            ),
        ),
        migrations.AlterField(
            model_name="monitoringplan",
            name="patient",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="patients.patient",
            ),
        ),
        migrations.AlterField(
            model_name="pass",
            name="patient",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="patients.patient",
            ),
        ),
        migrations.AddConstraint(
            model_name="monitoringplan",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)), fields=("patient",), name="one_plan"
            ),
        ),
    ]
