"""Time passing. Deadlines are rows, so they pass whether or not the server was running then."""

import logging

from django.utils import timezone

from backend.pathway.models import Standing
from backend.patients.changes import changing, holding_everyone
from backend.patients.models import Episode, Task
from backend.scans.comparisons import queue_comparisons

logger = logging.getLogger(__name__)

UPGRADE_BATCH = 200  # Episodes to a transaction


def settle_due() -> None:
    """Look again at each episode in which a task, a value, a birthday or a grant has come due."""
    now = timezone.now()
    overdue = Task.open().filter(due_at__lte=now).order_by().values("episode")
    aged = Standing.objects.filter(look_at__lte=now).values("episode")
    for episode in Episode.objects.filter(pk__in=overdue.union(aged)):
        try:
            with changing(episode, None):
                pass
        except Exception:  # One broken episode must not hold up the others.
            logger.exception("Episode %s could not be settled.", episode.pk)


def settle_after_upgrade() -> None:
    """Work out what stands in the episodes that an earlier release stored."""
    unsettled = Episode.objects.filter(standing__version=0).order_by()
    while batch := list(unsettled[:UPGRADE_BATCH]):
        with holding_everyone():
            for episode in batch:
                with changing(episode, None):
                    queue_comparisons(episode.patient)
