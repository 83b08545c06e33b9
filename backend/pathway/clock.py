"""Settle whoever is due. Deadlines are rows, so they pass whether or not the server was running."""

import logging
import time
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce, Least
from django.utils import timezone

from backend.core.errors import is_outage
from backend.home.models import HomeReading, MonitoringPlan
from backend.pathway.models import Standing
from backend.pathway.redating import bring_back_dates
from backend.pathway.settling import settle_patients
from backend.patients.changes import lock_patients
from backend.patients.models import Episode, Observation
from backend.patients.models.entries import put_behind

logger = logging.getLogger(__name__)

BATCH = 25  # Patients to a transaction
# SQLite keeps no queue of writers. One who waits tries again after half the time waited so far, or
# after 0.1 s at most. The pause between batches is longer than that, so they find the lock free.
LONGEST_RETRY_SECONDS, MARGIN_SECONDS = 0.1, 0.01
# The timer waits this long for patients whom a change of staff is settling. If both settled them,
# there would be no pause for other writers.
HEAD_START = timedelta(seconds=10)
MANY = 5  # With more patients than this, a change of staff is summed up in one line.
NODES_DIFFER_BY = timedelta(minutes=1)


def settle_due() -> None:
    """Each patient for whom something has come due, in small batches and the most urgent first."""
    _notice_a_clock_put_back()
    _settle_in_batches(timedelta(0))


def settle_soon(*concerned: QuerySet[Episode]) -> None:
    """Mark these episodes as due, and settle their patients once this transaction has ended.

    Call it while `holding_everyone`. If this process dies in between, the timer settles them.
    """
    soon = Value(timezone.now() + HEAD_START)
    look_at = Least(Coalesce("look_at", soon), soon)
    marking = (Standing.objects.filter(episode__in=some.values("pk")) for some in concerned)
    if sum(standings.update(look_at=look_at) for standings in marking):
        transaction.on_commit(lambda: _settle_in_batches(HEAD_START), robust=True)


def _settle_in_batches(ahead: timedelta) -> None:
    """Settle the patients who are due, or will be within `ahead`. Settling early does no harm."""
    done: set[UUID] = set()
    pause_seconds = 0.0
    while batch := _next_batch(done, timezone.now() + ahead):
        time.sleep(pause_seconds)
        began = time.monotonic()
        done.update(batch)
        _settle(batch, sums_up=len(done) > MANY)
        pause_seconds = min((time.monotonic() - began) / 2, LONGEST_RETRY_SECONDS) + MARGIN_SECONDS


def _next_batch(done: set[UUID], due_by: datetime) -> list[UUID]:
    """It asks afresh each time, so that an emergency which falls due meanwhile does not wait."""
    due = Standing.objects.filter(look_at__lte=due_by).order_by("-priority", "look_at")
    waiting = (pk for pk in due.values_list("episode__patient", flat=True) if pk not in done)
    return list(dict.fromkeys(waiting))[:BATCH]


def _settle(batch: list[UUID], *, sums_up: bool) -> None:
    """One broken chart must not hold up the others."""
    try:
        settle_patients(batch, sums_up=sums_up)
    except Exception as error:
        if is_outage(error):
            raise
        if len(batch) == 1:
            logger.exception("Patient %s could not be settled.", batch[0])
            return
        for patient_id in batch:
            _settle([patient_id], sums_up=sums_up)


def _notice_a_clock_put_back() -> None:
    """Correct the dates that a fast clock wrote, which would otherwise hide newer entries."""
    now = timezone.now()
    ahead = Standing.objects.filter(settled_at__gt=now + NODES_DIFFER_BY)
    for patient_id in set(ahead.values_list("episode__patient", flat=True)):
        with transaction.atomic():
            lock_patients([patient_id])
            bring_back_dates(patient_id, now)
            put_behind(Observation.objects.filter(episode__patient=patient_id), now)
            put_behind(HomeReading.objects.filter(patient=patient_id), now)
            MonitoringPlan.running().filter(patient=patient_id, heard_at__gt=now).update(
                heard_at=now
            )
            Standing.objects.filter(episode__patient=patient_id).update(settled_at=now, look_at=now)
