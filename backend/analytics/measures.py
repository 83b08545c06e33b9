"""The single waits and counts of which the monthly report is made.

Each is charged to the facility whose work it was, in a month of that facility's own calendar. A
wait counts in the month in which it ended, and a task in the month in which it opened.
"""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from enum import StrEnum, auto
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import OuterRef, Q, Subquery
from django.utils import timezone

from backend.accounts.models import Facility
from backend.analytics.models import KeptMeasure
from backend.patients.models import Event, Patient, Stay, Task
from backend.patients.task_kinds import KINDS, TaskKind, TaskOutcome
from backend.referrals.models import Referral
from backend.reports.models import Report
from backend.scans.modality import Modality
from backend.scans.models import counting
from inference import Stage

ALERTS = [name for name, kind in KINDS.items() if kind.is_alert]
ALWAYS = (datetime(1970, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC))
Span = tuple[datetime, datetime]


class Name(StrEnum):
    SIGNATURE = auto()  # Waits, in minutes
    DECISION = auto()
    ANSWER = auto()
    TASK = auto()  # 1 if it missed a deadline there, and 0 if not
    PATIENT_DAYS = auto()
    STAGE_CHANGED = auto()  # Counts
    MARKS_CORRECTED = auto()
    DRAFT_CHANGED = auto()


class Measure(NamedTuple):
    facility_id: UUID
    month: date
    name: str
    value: float


def measures_in(month: date) -> Iterator[Measure]:
    """Every facility's measures for the month, with those kept from erased patients."""
    start, end = (datetime.combine(day, time(), UTC) for day in (month, month_after(month)))
    in_any_zone = (start - timedelta(days=1), end + timedelta(days=1))
    yield from (one for one in _measured(in_any_zone, None) if one.month == month)
    kept = KeptMeasure.objects.filter(month=month).values_list("facility", "month", "name", "value")
    yield from map(Measure._make, kept)


def keep_figures_of(patient: Patient) -> None:
    """Call this before erasing them, so that past months stay as they were reported."""
    KeptMeasure.objects.bulk_create(
        # The time of the erasure would tie a row to its entry in the audit trail.
        KeptMeasure(**one._asdict(), created_at=datetime.combine(one.month, time(), UTC))
        for one in _measured(ALWAYS, patient)
    )


def month_after(month: date) -> date:
    return (month + timedelta(days=31)).replace(day=1)


def _measured(span: Span, patient: Patient | None) -> Iterator[Measure]:
    zones = {facility.pk: facility.zone for facility in Facility.objects.all()}
    whose = Q(episode__patient=patient) if patient else Q()
    signed = Q(scan__episode__patient=patient) if patient else Q()
    for facility_id, at, name, value in (
        *_of_reports(span, signed),
        *_of_referrals(span, whose),
        *_of_tasks(span, whose),
    ):
        yield Measure(
            facility_id, at.astimezone(zones[facility_id]).date().replace(day=1), name, value
        )
    stays: Any = Stay.objects.filter(whose, team__isnull=False, began_at__lte=span[1]).exclude(
        ended_at__lt=span[0]
    )
    for facility_id, began_at, ended_at in stays.values_list("facility", "began_at", "ended_at"):
        for month, days in _days_by_month(began_at, ended_at or timezone.now(), zones[facility_id]):
            yield Measure(facility_id, month, Name.PATIENT_DAYS, days)


def _of_reports(span: Span, whose: Q) -> Iterator[tuple[UUID, datetime, Name, float]]:
    first_versions = Report.objects.filter(
        whose, counting("scan__"), version=1, created_at__range=span
    )
    for (
        facility_id,
        at,
        came_at,
        signed,
        drafted,
        correction,
        modality,
    ) in first_versions.values_list(
        *("scan__facility", "created_at", "scan__created_at", "stage"),
        *("scan__analysis__result__stage", "correction", "scan__modality"),
    ):
        is_restaged = drafted in list(Stage) and drafted != signed
        yield facility_id, at, Name.SIGNATURE, _minutes(came_at, at)
        if modality != Modality.CT:  # No model drafted it.
            continue
        yield facility_id, at, Name.STAGE_CHANGED, is_restaged
        yield facility_id, at, Name.MARKS_CORRECTED, correction is not None
        yield facility_id, at, Name.DRAFT_CHANGED, is_restaged or correction is not None


def _of_referrals(span: Span, whose: Q) -> Iterator[tuple[UUID, datetime, Name, float]]:
    """The wait for each referral's first decision, even if that was later withdrawn."""
    decisions = Event.objects.filter(
        episode=OuterRef("episode"),
        subject_id=OuterRef("pk"),
        code__in=KINDS[TaskKind.DECIDE].done_by,
    )
    referrals = Referral.objects.filter(whose, sent_at__lte=span[1]).annotate(
        decided_at=Subquery(decisions.order_by("created_at").values("created_at")[:1])
    )
    decided: Any = referrals.filter(decided_at__range=span)
    for facility_id, sent_at, at in decided.values_list("team__facility", "sent_at", "decided_at"):
        yield facility_id, at, Name.DECISION, _minutes(sent_at, at)


def _of_tasks(span: Span, whose: Q) -> Iterator[tuple[UUID, datetime, Name, float]]:
    """A task counts at each facility that had it. Only one that was done is an answer."""
    tasks = Task.objects.filter(whose).order_by()
    for at, missed_at in tasks.filter(created_at__range=span).values_list(
        "created_at", "missed_at"
    ):
        for facility_id, was_missed in missed_at.items():
            yield UUID(facility_id), at, Name.TASK, was_missed
    answered: Any = tasks.filter(kind__in=ALERTS, outcome=TaskOutcome.DONE, closed_at__range=span)
    for facility_id, opened_at, at in answered.values_list("facility", "created_at", "closed_at"):
        yield facility_id, at, Name.ANSWER, _minutes(opened_at, at)


def _days_by_month(start: datetime, end: datetime, zone: tzinfo) -> Iterator[tuple[date, float]]:
    while start < end:
        month = start.astimezone(zone).date().replace(day=1)
        until = min(end, datetime.combine(month_after(month), time(), zone).astimezone(UTC))
        yield month, (until - start) / timedelta(days=1)
        start = until


def _minutes(start: datetime, end: datetime) -> float:
    return (end - start).total_seconds() / 60
