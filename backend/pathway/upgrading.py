"""The step after migrations: work out what stands for patients whom an earlier release stored."""

from dataclasses import replace
from datetime import datetime, timedelta

from django.utils import timezone

from backend.pathway.applying import Decision, apply
from backend.pathway.loading import load
from backend.pathway.models import Standing
from backend.pathway.notices import withdraw_links_to
from backend.pathway.rules.decide import decide
from backend.pathway.rules.snapshot import Snapshot
from backend.pathway.rules.standing import assess_episodes
from backend.pathway.rules.wanted import News, Wanted
from backend.pathway.settling import has_ended_access, keep_drafts
from backend.patients.changes import holding_everyone
from backend.patients.models import Patient
from backend.scans.comparisons import queue_comparisons
from backend.scans.modality import Modality
from backend.scans.models import Scan

BATCH = 200  # Episodes to a transaction
GRACE = timedelta(seconds=1)


def settle_after_upgrade() -> None:
    """It alerts nobody. The server waits for it, and it goes on where it was if it is cut short."""
    for scan in Scan.unread().filter(modality=Modality.CT, gist__isnull=True):
        with holding_everyone():
            scan.restate()
    unsettled = Standing.objects.filter(version=0).order_by()
    while batch := set(unsettled.values_list("episode__patient", flat=True)[:BATCH]):
        with holding_everyone():
            now = timezone.now()
            decisions = [_quietly(snapshot, now) for snapshot in load(batch, now)]
            apply(
                decisions,
                now,
                touched={one.id for stored, _ in decisions for one in stored.episodes},
            )
            keep_drafts(decisions)
            ended = [one.stored.patient.id for one in decisions if has_ended_access(one)]
            for patient in Patient.objects.filter(pk__in=ended):
                withdraw_links_to(patient)
            compared = Patient.objects.filter(
                pk__in=batch, episodes__scans__comparison__isnull=False
            )
            for patient in compared.distinct():
                queue_comparisons(patient)


def _quietly(stored: Snapshot, now: datetime) -> Decision:
    """Decide, but send no notices. A new way of scoring must raise no alert, and overdue tasks are
    left for the timer to escalate.
    """
    tasks = tuple(
        replace(one, escalates_at=max(one.escalates_at, now + GRACE)) for one in stored.tasks
    )
    standings = assess_episodes(stored, now).standings
    wanted = decide(replace(stored, tasks=tasks, standings=standings), now)
    return Decision(stored, Wanted(wanted.snapshot, News(occurrences=wanted.news.occurrences)))
