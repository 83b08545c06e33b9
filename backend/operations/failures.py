"""Background work that failed, with its cause and a way to try again. It names no patient."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.accounts.services import administers
from backend.audit.trail import record
from backend.core.errors import Conflict, require
from backend.exchange.deliveries import send_again
from backend.exchange.models import Delivery, Pull
from backend.inbox.models import Channel, Notification
from backend.operations.models import LostFile
from backend.patients.changes import changing
from backend.scans.models import Analysis, Comparison, Failure, JobState, not_withdrawn
from backend.scans.services import analysis_restart

SHOWN_FOR, MOST_OF_A_KIND = timedelta(days=30), 100
FAILED = Q(state=JobState.FAILED)
CAUSES = {
    Failure.GAVE_UP: _("It stopped three times. The worker's log says where."),
    Failure.TOO_SLOW: _("It ran too long, and was stopped."),
    Failure.FILE_LOST: _("A stored file is missing."),
}


@dataclass(frozen=True)
class Failed:
    id: UUID
    kind: str
    title: Any
    at: datetime
    place: str  # The peer, the facility or the member of staff
    cause: str
    is_being_retried: bool


@dataclass(frozen=True)
class Kind:
    title: Any
    rows: Callable[[], QuerySet[Any]]
    described: Callable[[Any], tuple[object, object, object]]  # Its place, cause and next try
    retry: Callable[[Any, Any], None]  # Given the change, if it is a patient's, and the row
    # Whose episode is changed. None if the row is no patient's.
    subject: Callable[[Any], Any] = lambda row: row


def failed_work(actor: User) -> list[Failed]:
    """For an administrator. What failed within `SHOWN_FOR`, the newest first."""
    require(administers(actor))
    found = []
    for name, kind in KINDS.items():
        recent = kind.rows().filter(created_at__gt=timezone.now() - SHOWN_FOR)
        for row in recent.order_by("-created_at")[:MOST_OF_A_KIND]:
            place, cause, next_try = kind.described(row)
            found.append(
                Failed(
                    row.pk, name, kind.title, row.created_at, str(place), str(cause), bool(next_try)
                )
            )
    return sorted(found, key=lambda one: one.at, reverse=True)


def count_under_way() -> int:
    """Work of these kinds that has not failed and is not done, as after "Try again"."""
    jobs = Q(state__in=(JobState.QUEUED, JobState.RUNNING))
    unfinished: list[QuerySet[Any]] = [
        Delivery.objects.filter(due_at__isnull=False, trouble="", peer__is_active=True),
        Pull.objects.filter(due_at__isnull=False),
        _jobs(Analysis, jobs),
        _jobs(Comparison, jobs),
        Notification.objects.filter(relay_after__isnull=False, relay_problem=""),
    ]
    return sum(rows.count() for rows in unfinished)


def work_retry(actor: User, *, id: UUID) -> None:
    """For an administrator. Raises `Conflict` if this work is no longer listed as failed."""
    require(administers(actor))
    for kind in KINDS.values():
        if row := kind.rows().filter(pk=id).first():
            subject = kind.subject(row)
            with changing(subject, actor) if subject else transaction.atomic() as change:
                if row := kind.rows().filter(pk=id).first():
                    kind.retry(change, row)
                    record(actor, "work_retry", subject or row)
                    return
    raise Conflict(_("This has already been tried again."))


def _deliveries() -> QuerySet[Delivery]:
    """Leaves out one that has ended and has a later one for its scan, which a retry would undo."""
    later = Delivery.objects.filter(
        peer=OuterRef("peer"),
        parcel__scan=OuterRef("parcel__scan"),
        created_at__gt=OuterRef("created_at"),
    )
    troubled = Delivery.objects.exclude(trouble="").filter(peer__is_active=True)
    return troubled.exclude(Exists(later), due_at=None).select_related("peer")


def _pulls() -> QuerySet[Pull]:
    later = Pull.objects.filter(
        episode=OuterRef("episode"),
        study_uid=OuterRef("study_uid"),
        created_at__gt=OuterRef("created_at"),
    )
    over = Pull.objects.exclude(trouble="").filter(due_at=None, episode__closed_at=None)
    return over.exclude(Exists(later)).select_related("peer")


def _comparisons() -> QuerySet[Comparison]:
    """Failed ones, and those whose heat maps are lost. A rerun gives the same result."""
    lost = Q(state=JobState.DONE, archive__in=LostFile.objects.values("name"))
    return _jobs(Comparison, FAILED | lost)


def _jobs(model: type[Analysis] | type[Comparison], which: Q = FAILED) -> QuerySet[Any]:
    failed = model._default_manager.filter(which, not_withdrawn("scan__"))
    return failed.select_related("scan__episode__patient__facility")


def _alerts() -> QuerySet[Notification]:
    unread = Notification.objects.filter(read_at=None, recipient__is_active=True)
    return unread.exclude(relay_problem="").select_related("recipient")


def _of_job(job: Any) -> tuple[object, object, None]:
    return (
        job.patient.facility,
        CAUSES[job.problem["code"] if job.problem else Failure.FILE_LOST],
        None,
    )


def _of_alert(alert: Notification) -> tuple[object, object, object]:
    reader = alert.recipient if alert.recipient.is_staff else alert.recipient.get_role_display()
    return reader, Channel(alert.relay_problem).label, alert.relay_after


KINDS = {
    "delivery": Kind(
        _("Results for a PACS or a hospital system"),
        _deliveries,
        lambda one: (
            one.peer,
            f"{one.get_trouble_display()} {capfirst(one.lacks)}".strip(),
            one.due_at,
        ),
        lambda _change, delivery: send_again(delivery),
        lambda delivery: delivery.parcel,
    ),
    "pull": Kind(
        _("A study from a PACS"),
        _pulls,
        lambda pull: (pull.peer, pull.get_trouble_display(), None),
        lambda _change, pull: pull.update(due_at=timezone.now(), attempts=0, trouble="", missing=0),
    ),
    "analysis": Kind(
        _("The analysis of a scan"), lambda: _jobs(Analysis), _of_job, analysis_restart
    ),
    "comparison": Kind(
        _("The comparison of two scans"),
        _comparisons,
        _of_job,
        lambda _change, comparison: comparison.start_afresh(),
    ),
    "alert": Kind(
        _("An alert by e-mail or push"),
        _alerts,
        _of_alert,
        lambda _change, alert: alert.update(relay_after=timezone.now(), relay_problem=""),
        lambda _alert: None,
    ),
}
