import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_new_columns"),
        ("home", "0006_required_columns"),
        ("pathway", "0008_from_format_2"),
        ("patients", "0008_new_columns"),
        ("referrals", "0006_new_columns"),
        ("reports", "0004_recalls"),
        ("scans", "0010_new_columns"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="grant",
            name="grant_to_team_or_user",
        ),
        migrations.RemoveIndex(
            model_name="observation",
            name="patients_ob_episode_2b0387_idx",
        ),
        migrations.RemoveIndex(
            model_name="task",
            name="tasks_about",
        ),
        migrations.RemoveField(
            model_name="episode",
            name="died_at",
        ),
        migrations.RemoveField(
            model_name="episode",
            name="followers",
        ),
        migrations.RemoveField(
            model_name="episode",
            name="home_team",
        ),
        migrations.RemoveField(
            model_name="episode",
            name="named_clinician",
        ),
        migrations.RemoveField(
            model_name="episode",
            name="responsible_team",
        ),
        migrations.RemoveField(
            model_name="task",
            name="subject_id",
        ),
        migrations.AlterField(
            model_name="episode",
            name="stay",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="patients.stay"
            ),
        ),
        migrations.AlterField(
            model_name="observation",
            name="counts_from",
            field=models.DateTimeField(),
        ),
        migrations.AlterField(
            model_name="task",
            name="escalates_at",
            field=models.DateTimeField(),
        ),
        migrations.AlterField(
            model_name="task",
            name="facility",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="accounts.facility",
            ),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(fields=["episode", "-counts_from"], name="sets_in_order"),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(fields=["episode", "is_outdated"], name="sets_that_stand"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("closed_at", None)),
                fields=["episode"],
                name="open_tasks_in_episode",
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("facility__isnull", False), ("team", None), ("user", None)),
                    models.Q(
                        models.Q(("team", None), ("user", None), _connector="XOR"),
                        ("facility", None),
                    ),
                    _connector="OR",
                ),
                name="grant_to_one_holder",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("closed_at", None), ("outcome", "")),
                    models.Q(
                        models.Q(("outcome", ""), _negated=True), ("closed_at__isnull", False)
                    ),
                    _connector="OR",
                ),
                name="closed_with_an_outcome",
            ),
        ),
    ]
