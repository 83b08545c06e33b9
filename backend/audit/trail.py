"""Write to the audit trail."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Protocol
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from backend.audit.models import AuditEntry

READ, LISTED = "read", "listed"
EMERGENCY_ACCESS = "emergency_access"
EMERGENCY_LASTS = timedelta(hours=4)
# Live pages refetch all the time. One row in this period says as much as a hundred.
SAME_READ_WITHIN = timedelta(minutes=5)


class Audited(Protocol):
    @property
    def id(self) -> UUID: ...

    @property
    def patient_pk(self) -> UUID | None: ...


class Actor(Audited, Protocol):
    def get_username(self) -> str: ...


def record(actor: Actor | None, action: str, subject: Audited) -> None:
    """Call this inside the transaction that makes the change."""
    _write(actor, action, [subject])


def record_reads(actor: Actor, subjects: Iterable[Audited], action: str = READ) -> None:
    """Note that `actor` was shown these. Records that are about no patient are not noted."""
    _write(actor, action, [subject for subject in subjects if subject.patient_pk])


def _write(actor: Actor | None, action: str, subjects: list[Audited]) -> None:
    now = timezone.now()
    recent = AuditEntry.objects.filter(
        Q(action=EMERGENCY_ACCESS, at__gt=now - EMERGENCY_LASTS)
        | Q(action__in={READ, LISTED} & {action}, at__gt=now - SAME_READ_WITHIN),
        actor_id=actor.id if actor else None,
        patient_id__in={subject.patient_pk for subject in subjects} - {None},
    )
    emergencies = {event.patient_id for event in recent if event.action == EMERGENCY_ACCESS}
    just_read = {event.object_id for event in recent if event.action != EMERGENCY_ACCESS}
    entries = [  # A list, so that with nothing to write no transaction is begun
        AuditEntry(
            at=now,
            actor_id=actor.id if actor else None,
            actor_name=actor.get_username() if actor else "",
            action=action,
            kind=type(subject).__name__.lower(),
            object_id=subject.id,
            patient_id=subject.patient_pk,
            emergency=action == EMERGENCY_ACCESS or subject.patient_pk in emergencies,
        )
        for subject in subjects
        if subject.id not in just_read
    ]
    AuditEntry.objects.bulk_create(entries)
