from django.db import migrations
from django.db.models import Q

STAGES = ("none", "early", "progression", "peak")


def fill(apps, _schema_editor):
    scans = apps.get_model("scans", "Scan").objects
    for state in ("running", "refused", "failed"):
        scans.filter(analysis__state=state).update(status=state)
    analysed = scans.filter(analysis__state="done")
    analysed.update(status="held")
    analysed.filter(identity_check__in=("matched", "confirmed")).update(status="ready")
    withdrawn = scans.exclude(retracted_at=None)
    withdrawn.update(status="retracted")
    withdrawn.filter(retraction_reason="").update(status="replaced")

    sources = {
        "draft": Q(draft__isnull=False),
        "correction": Q(draft=None, correction__isnull=False),
        "analysis": Q(draft=None, correction=None),
    }
    for source, is_latest in sources.items():
        volumes = scans.filter(is_latest, status="ready", **{f"{source}__result__input": "volume"})
        for stage in STAGES:
            volumes.filter(**{f"{source}__result__stage": stage}).update(drafted_stage=stage)


class Migration(migrations.Migration):
    dependencies = [("scans", "0007_stored_status")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
