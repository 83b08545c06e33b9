"""What a merge and its undoing both do, once episodes have gone from one chart to the other."""

from collections.abc import Collection

from django.apps import apps
from django.db.models import F

from backend.audit.trail import record
from backend.home.models import MonitoringPlan
from backend.pathway import notices
from backend.patients.changes import Change
from backend.patients.happenings import Happening
from backend.patients.models import Episode, Merge, Patient, PatientRecord


def follow_episodes(charts: Collection[Patient]) -> None:
    """Passes, letters, plans, readings and messages go to the chart that their episode is on."""
    for model in apps.get_models():
        for chart in charts if issubclass(model, PatientRecord) else ():
            moved = model._default_manager.filter(episode__patient=chart).exclude(patient=chart)
            moved.update(patient=chart)


def plan_out_of_place(chart: Patient) -> MonitoringPlan | None:
    """The running plan, if it is not on the episode that the patient last went home from."""
    plan, current = (
        MonitoringPlan.running().filter(patient=chart).first(),
        Episode.current_of(chart),
    )
    return plan if plan and current.closed_at and plan.episode_id != current.pk else None


def announce(change: Change, merge: Merge, action: str, event: type[Happening]) -> None:
    """Audit a merge or its undoing, and report it as an event in every episode of both charts."""
    charts = (merge.duplicate, merge.kept)
    record(change.actor, action, *charts)
    for stored in (change.episode, *change.events.values()):  # They may be on another chart now.
        stored.refresh_from_db()
    # A form that is open shows the old values.
    Patient.objects.filter(pk__in=[chart.pk for chart in charts]).update(version=F("version") + 1)
    episodes = Episode.with_place().filter(patient__in=charts)
    episodes.update(version=F("version") + 1)
    for episode in episodes:
        notices.relabel(episode)
        change.of(episode).happened(event(episode))
