"""Time passing. Deadlines are rows, so they pass whether or not the server was running then."""

import logging

from django.db.models import Exists, OuterRef
from django.utils import timezone

from backend.pathway.handovers import lapse_old_offers
from backend.pathway.models import Standing
from backend.pathway.notices import withdraw_links_to
from backend.pathway.settling import settle
from backend.pathway.standing import keep_standing
from backend.patients.changes import Change, holding_everyone, settle_again
from backend.patients.models import Episode, Task
from backend.scans.comparisons import queue_comparisons
from backend.scans.models import Comparison

logger = logging.getLogger(__name__)

UPGRADE_BATCH = 200  # Episodes to a transaction


def settle_due() -> None:
    """Look again at each episode in which a task, a value, a birthday or a grant has come due."""
    lapse_old_offers()
    now = timezone.now()
    overdue = Task.open().filter(due_at__lte=now).order_by().values("episode")
    aged = Standing.objects.filter(look_at__lte=now).values("episode")
    for episode in Episode.objects.filter(pk__in=overdue.union(aged)):
        try:
            settle_again(episode, None)
        except Exception:  # One broken episode must not hold up the others.
            logger.exception("Episode %s could not be settled.", episode.pk)


def settle_after_upgrade() -> None:
    """Work out what stands in the episodes that an earlier release stored.

    The server waits for this, so it locks once for a batch, and wakes no pages.
    """
    unsettled = Episode.objects.filter(standing__version=0).order_by()
    unsettled = unsettled.select_related("standing", "patient__facility").annotate(
        has_tasks=Exists(Task.objects.filter(episode=OuterRef("pk"))),
        is_compared=Exists(Comparison.objects.filter(scan__episode=OuterRef("pk"))),
    )
    while unsettled.exists():
        with holding_everyone():
            for episode in unsettled[:UPGRADE_BATCH]:
                change = Change(episode, None)
                if episode.closed_at is None or episode.has_tasks:
                    settle(change)
                else:  # As most are. Nothing is left to do for the patient.
                    keep_standing(change, episode.standing, alerts=False)
                    withdraw_links_to(episode.patient)
                if episode.is_compared:
                    queue_comparisons(episode.patient)
