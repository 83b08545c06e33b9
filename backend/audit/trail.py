"""Write to the audit trail."""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple, Protocol
from uuid import UUID

from django.db.models import Exists, Q
from django.utils import timezone

from backend.audit.models import AuditEntry

READ, LISTED = "read", "listed"
EMERGENCY_ACCESS = "emergency_access"
EMERGENCY_LASTS = timedelta(hours=4)
# Live pages fetch themselves often, so reads of one record within this period are noted once.
SAME_READ_WITHIN = timedelta(minutes=5)


class Audited(Protocol):
    @property
    def id(self) -> UUID: ...

    @property
    def patient_pk(self) -> UUID | None: ...


class Actor(Audited, Protocol):
    def get_username(self) -> str: ...


class Mention(NamedTuple):
    """All that the trail holds of a record."""

    kind: str
    id: UUID
    patient_pk: UUID | None


def record(actor: Actor | None, action: str, *subjects: Audited) -> None:
    """Note an action on each subject, in one query. An `actor` of None is the system.

    Call it inside the transaction that makes the change. An entry is marked as an emergency if the
    actor took emergency access to that patient within `EMERGENCY_LASTS`.
    """
    now, mentions = timezone.now(), map(_mention, subjects)
    emergencies = AuditEntry.objects.filter(
        action=EMERGENCY_ACCESS, at__gt=now - EMERGENCY_LASTS, actor_id=actor.id if actor else None
    )

    def is_in_emergency(one: Mention) -> bool | Exists:
        if action == EMERGENCY_ACCESS or not (actor and one.patient_pk):
            return action == EMERGENCY_ACCESS
        return Exists(emergencies.filter(patient_id=one.patient_pk))

    AuditEntry.objects.bulk_create(
        [_entry(actor, action, one, is_in_emergency(one)) for one in mentions]
    )


def record_reads(actor: Actor, subjects: Iterable[Audited], action: str = READ) -> None:
    """Note that `actor` was shown these. Records that are about no patient are not noted."""
    record_mentions(actor, action, [_mention(one) for one in subjects if one.patient_pk])


def record_mentions(actor: Actor, action: str, mentions: list[Mention]) -> None:
    """Note reads by id. A `READ` or `LISTED` is noted once within `SAME_READ_WITHIN`."""
    now = timezone.now()
    recent = AuditEntry.objects.filter(
        Q(action=EMERGENCY_ACCESS, at__gt=now - EMERGENCY_LASTS)
        | Q(action__in={READ, LISTED} & {action}, at__gt=now - SAME_READ_WITHIN),
        actor_id=actor.id,
        patient_id__in={one.patient_pk for one in mentions} - {None},
    )
    noted = list(recent.order_by().values_list("action", "patient_id", "object_id"))
    emergencies = {patient for done, patient, _ in noted if done == EMERGENCY_ACCESS}
    just_read = {subject for done, _, subject in noted if done != EMERGENCY_ACCESS}
    fresh = (one for one in mentions if one.id not in just_read)
    # A list, so that with nothing to write no transaction is begun
    AuditEntry.objects.bulk_create(
        [_entry(actor, action, one, one.patient_pk in emergencies) for one in fresh]
    )


def record_automatic(done: Iterable[tuple[str, Mention]]) -> None:
    """Note what the system did by itself. Each pair is an action and its subject."""
    AuditEntry.objects.bulk_create([_entry(None, action, one, False) for action, one in done])


def _entry(
    actor: Actor | None, action: str, subject: Mention, emergency: bool | Exists
) -> AuditEntry:
    return AuditEntry(
        actor_id=actor.id if actor else None,
        actor_name=actor.get_username() if actor else "",
        action=action,
        kind=subject.kind,
        object_id=subject.id,
        patient_id=subject.patient_pk,
        emergency=emergency,
    )


def _mention(subject: Audited) -> Mention:
    return Mention(type(subject).__name__.lower(), subject.id, subject.patient_pk)
