"""The one way to change an episode, or anything that belongs to it.

    with changing(scan, actor) as change:
        report = Report.objects.create(...)
        change.happened(ReportSigned(report))

As the block ends, and in its transaction, the patient is settled: see `pathway.settling`.
Locks go: the staff (shared), patients by id, then anything else.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Protocol
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist
from django.db import connection, transaction
from django.db.models import Func, TextField

from backend.accounts.models import User
from backend.audit.trail import record
from backend.core import live
from backend.core.errors import Overtaken
from backend.patients.happenings import Happening
from backend.patients.models import Episode, Event, Grant, Patient

STAFF_LOCK = 0x4C554E48  # Any number that no other user of the database locks


class OnChart(Protocol):
    @property
    def patient_pk(self) -> UUID: ...
    def refresh_from_db(self) -> None: ...


class OfEpisode(OnChart, Protocol):
    @property
    def episode(self) -> Episode: ...


@dataclass
class Change:
    episode: Episode
    actor: User | None  # None for a job or the clock
    events: dict[Happening, Event] = field(default_factory=dict)  # In order, each with its row
    parted_with: set[UUID] = field(default_factory=set)  # Those told why they lost something

    def has(self, *kinds: type[Happening]) -> bool:
        return any(isinstance(one, kinds) for one in self.events)

    def of(self, episode: Episode) -> "Change":
        """The same change, as it touches another episode of a patient who is held."""
        return replace(self, episode=episode)

    def happened(self, happening: Happening) -> Event:
        """Store it, and audit it. What follows from it is worked out as the change ends."""
        actor = None if happening.is_automatic else self.actor
        record(actor, happening.code, happening.subject)
        self.events[happening] = Event.objects.create(
            episode=self.episode,
            code=happening.code,
            values=happening.values(),
            actor=actor,
            subject_id=happening.subject.pk,
        )
        return self.events[happening]


_steps: list[Callable[[Change], None]] = []


def as_each_change_ends(step: Callable[[Change], None]) -> None:
    """Register a step to run as each change ends. `staffing` and `pathway` do so at start-up.

    The step that is registered last runs first, so that settling comes last.
    """
    _steps.insert(0, step)


@contextmanager
def changing(subject: OfEpisode, actor: User | None) -> Iterator[Change]:
    """Lock the patient of `subject`, which is reloaded both before the block and after it."""
    with holding(subject):
        yield (change := Change(subject.episode, actor))
        for step in _steps:
            step(change)
        if subject is change.episode:  # Settling writes only the rows that it points to.
            change.episode.forget_related()
        else:
            subject.refresh_from_db()


def settle_again(episode: Episode, actor: User | None) -> None:
    """Run the rules for this patient, though nothing on their chart has changed."""
    with changing(episode, actor):
        pass


@contextmanager
def holding(*subjects: OnChart) -> Iterator[None]:
    """Lock the patients of `subjects`, and reload these.

    Work on several charts or episodes names them all here, and then changes each episode.
    """
    while True:
        with transaction.atomic():
            locked = {subject.patient_pk for subject in subjects}
            lock_patients(locked)
            try:
                for subject in subjects:
                    subject.refresh_from_db()
            except ObjectDoesNotExist:  # An erasure came first.
                raise Overtaken from None
            if all(subject.patient_pk in locked for subject in subjects):
                yield
                return
            transaction.set_rollback(True)  # A merge moved it. Lock the new patient instead.


def lock_patients(patient_ids: Collection[UUID]) -> None:
    """Until the transaction ends. It first waits for any change of staff."""
    if connection.vendor != "postgresql":  # SQLite has one writer at a time.
        return
    staff_lock = Func(STAFF_LOCK, function="pg_advisory_xact_lock_shared", output_field=TextField())
    patients = Patient.objects.select_for_update(no_key=True).filter(pk__in=patient_ids)
    # A row is locked only after the select list has been worked out for it.
    list(patients.order_by("pk").values_list(staff_lock))


@contextmanager
def holding_everyone() -> Iterator[None]:
    """For a change of staff, so that no task is meanwhile given to someone who is leaving.

    Nothing can be charted while it lasts, so the patients are settled afterwards.
    """
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(f"SELECT pg_advisory_xact_lock({STAFF_LOCK})")
        yield


class Holder(Protocol):
    """A `Grant`."""

    @property
    def team_id(self) -> UUID | None: ...
    @property
    def facility_id(self) -> UUID | None: ...
    @property
    def user_id(self) -> UUID | None: ...


def audience(facility_id: UUID, grants: Iterable[Holder]) -> set[str]:
    """The socket groups of a facility's desk, and of whoever holds these grants."""
    groups = {live.facility_group(facility_id)}
    for grant in grants:
        if grant.team_id:
            groups.add(live.team_group(grant.team_id))
        elif grant.facility_id:
            groups.add(live.facility_group(grant.facility_id))
        elif grant.user_id:
            groups.add(live.user_group(grant.user_id))
    return groups


def publish(episode: Episode) -> None:
    """Refresh staff's open pages for what is not on the chart, such as a job's progress."""
    grants = Grant.current().filter(episode__patient=episode.patient_id)
    live.announce(audience(episode.patient.facility_id, grants), episode.pk)
