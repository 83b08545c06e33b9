from django.db import migrations
from django.db.models import F, OuterRef, Subquery
from django.db.models.functions import Coalesce


def fill_in(apps, schema_editor):
    episodes = apps.get_model("patients", "Episode").objects
    stays = apps.get_model("referrals", "Referral").objects.filter(
        episode=OuterRef("pk"), state="arrived"
    )
    owner = Subquery(stays.order_by("-created_at").values("owner")[:1])
    episodes.update(named_clinician=Coalesce(owner, F("opened_by")))
    episodes.filter(outcome="died").update(died_at=F("closed_at"))


class Migration(migrations.Migration):
    dependencies = [
        ("pathway", "0004_handovers"),
        ("patients", "0006_ward"),
        ("referrals", "0004_meetings"),
    ]

    operations = [migrations.RunPython(fill_in, migrations.RunPython.noop)]
