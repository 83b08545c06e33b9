"""The queries behind a snapshot. The first takes patients' ids, and the rest episodes' ids."""

from dataclasses import fields
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import CharField, DateField, Q, QuerySet, UUIDField, Value
from django.db.models.functions import Cast

from backend.core.prepared import Prepared
from backend.home.models import HomeReading, Message, MonitoringPlan, Pass
from backend.pathway.rules import snapshot as shot
from backend.patients.models import Alert, Episode, Grant, LabResult, Observation, Task
from backend.patients.task_kinds import SUBJECTS, TaskKind
from backend.referrals.models import Referral
from backend.reports.models import Recall, Report
from backend.scans.models import CtRequest, Scan

Rows = QuerySet[Any, Any]


def _names(record: Any, *but: str) -> list[str]:
    return [field.name for field in fields(record) if field.name not in but]


def _columns(record: Any, rows: Rows, **paths: str) -> Rows:
    """Each field of `record` is the column of its name, unless `paths` leads to another."""
    return rows.values_list(*(paths.get(name, name) for name in _names(record)))


PATIENT = (
    "facility",
    "facility__time_zone",
    "birth_date",
    "estimated_age",
    "died_at",
    "home_team",
    "usual_oxygen_device",
    "usual_oxygen_flow",
)
NAME = ("family_name", "given_name", "record_number")
STAY = ("facility", "team", "lead")
EPISODE = _names(shot.Episode)
STANDING = ["standing", *(f"standing__{name}" for name in _names(shot.Standing, "id"))]
TASK = _names(shot.Task, "subject")
REFERRAL = _names(shot.Referral, "receivers", "phone")


@Prepared
def episodes(patient_ids: list[UUID]) -> Rows:
    """Each row holds `EPISODE`, `STANDING`, `STAY`, the patient's id, `PATIENT` and `NAME`."""
    stay = (f"stay__{name}" for name in STAY)
    patient = (f"patient__{name}" for name in ("pk", *PATIENT, *NAME))
    rows = Episode.objects.filter(patient__in=patient_ids)
    return rows.values_list(*EPISODE, *STANDING, *stay, *patient)


@Prepared
def sets(ids: list[UUID]) -> Rows:
    return _columns(shot.Observation, Observation.standing().filter(episode__in=ids))


@Prepared
def results(ids: list[UUID]) -> Rows:
    return _columns(shot.Result, LabResult.standing().filter(episode__in=ids))


@Prepared
def alerts(ids: list[UUID], since: datetime) -> Rows:
    """Those that are unanswered, or were raised after `since`."""
    counts = Q(answered_at=None) | Q(created_at__gt=since)
    rows = Alert.objects.filter(counts, episode__in=ids, is_void=False).order_by("created_at")
    return _columns(shot.Alert, rows, struck_out_at="observation__struck_out_at")


@Prepared
def tasks(ids: list[UUID]) -> Rows:
    """Each row holds `TASK`, and then an id or None for each of `SUBJECTS`."""
    return Task.open().filter(episode__in=ids).order_by().values_list(*TASK, *SUBJECTS)


@Prepared
def referrals(ids: list[UUID]) -> Rows:
    of_team = ("team__facility", "team__takes_referrals", "team__phone")
    return Referral.objects.filter(episode__in=ids).values_list(*REFERRAL, *of_team)


@Prepared
def scans(ids: list[UUID]) -> Rows:
    """A scan has a row for each version of its report, the last version last."""
    rows = Scan.objects.filter(episode__in=ids).order_by("-created_at", "reports__version")
    return _columns(shot.Scan, rows, report_id="reports", signed_at="reports__created_at")


@Prepared
def waiting(ids: list[UUID]) -> Rows:
    """Every record that waits for someone: its subject's name and id, and then `Waiting`."""
    no_id, no_day = Cast(Value(None), UUIDField()), Cast(Value(None), DateField())

    def part(name: str, rows: Rows, kind: Any, episode: str = "episode", **said: str) -> Rows:
        kind = Value(kind.value) if isinstance(kind, TaskKind) else kind
        rest = {"grade": Value(""), "person": no_id, "scan": no_id, "day": no_day} | said
        ours = rows.filter(**{f"{episode}__in": ids}).order_by()
        return ours.values_list(Value(name, CharField()), "pk", kind, episode, *rest.values())

    of_scan = {"episode": "scan__episode", "scan": "scan"}
    unsigned = Q(scan=None) | Q(scan__is_signed=False)
    requests = CtRequest.objects.filter(unsigned, cancelled_at=None)
    of_request = {"grade": "priority", "person": "requested_by", "scan": "scan"}
    return part("report", Report.alarms(), TaskKind.CRITICAL, person="signed_by", **of_scan).union(
        part("report", Report.to_be_told(), TaskKind.TELL, **of_scan),
        part("ct_request", requests, TaskKind.TAKE_CT, **of_request),
        part("recall", Recall.open(), TaskKind.RECALL, day="due_on"),
        part("home_reading", HomeReading.unanswered(), "task_kind", grade="advice"),
        part("message", Message.unanswered(), "task_kind"),
        all=True,
    )


@Prepared
def plans(ids: list[UUID]) -> Rows:
    rows = MonitoringPlan.objects.filter(episode__in=ids)
    return _columns(shot.Plan, rows, facility_id="team__facility")


@Prepared
def grants(ids: list[UUID], now: datetime) -> Rows:
    """One that lapsed by a clock that ran fast is current again once that is put right."""
    counts = Q(has_lapsed=False) | Q(expires_at__gt=now)
    rows = Grant.objects.filter(counts, episode__in=ids).order_by("created_at")
    return _columns(shot.Grant, rows)


@Prepared
def followers(ids: list[UUID], now: datetime) -> Rows:
    rows = Pass.objects.filter(episode__in=ids, holder__is_active=True, holder__expires_at__gt=now)
    return _columns(shot.Follower, rows.order_by(), id="holder", expires_at="holder__expires_at")
