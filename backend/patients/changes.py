"""The one way to change an episode, or anything that belongs to it.

    with changing(scan, actor) as change:
        report = Report.objects.create(...)
        change.happened(ReportSigned(report))

Locks go: the staff (shared), patients by id, the episode, then anything else.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist
from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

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


class InEpisode(OnChart, Protocol):
    @property
    def episode(self) -> Episode: ...


@dataclass
class Change:
    episode: Episode
    actor: User | None  # None for a job or the clock
    began_at: datetime = field(default_factory=lambda: timezone.now())
    events: dict[Happening, Event] = field(default_factory=dict)  # In order, each with its row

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


_settle: Callable[[Change], None]


def settle_with(settle: Callable[[Change], None]) -> None:
    """`pathway` installs itself here at start-up. It is the only call from below to above."""
    global _settle
    _settle = settle


@contextmanager
def changing(subject: InEpisode, actor: User | None) -> Iterator[Change]:
    """Lock the episode of `subject`, which is reloaded both before the block and after it."""
    with holding(subject):
        subject.episode.lock()
        yield (change := Change(subject.episode, actor))
        _settle(change)
        publish(change.episode, since=change.began_at)
        subject.refresh_from_db()


def settle_again(episode: Episode, actor: User | None) -> None:
    """For an episode that time, or a change to another, may have left behind."""
    with changing(episode, actor):
        pass


@contextmanager
def holding(*subjects: OnChart) -> Iterator[None]:
    """Lock the patients of `subjects`, and reload these.

    Work on several charts or episodes names them all here, and then changes each episode.
    """
    while True:
        with transaction.atomic():
            _lock_staff("pg_advisory_xact_lock_shared")
            locked = {subject.patient_pk for subject in subjects}
            patients = Patient.objects.select_for_update(no_key=True).filter(pk__in=locked)
            list(patients.order_by("pk").values_list("pk"))
            try:
                for subject in subjects:
                    subject.refresh_from_db()
            except ObjectDoesNotExist:  # An erasure came first.
                raise Overtaken from None
            if all(subject.patient_pk in locked for subject in subjects):
                yield
                return
            transaction.set_rollback(True)  # A merge came first. Let go, and follow it.


@contextmanager
def holding_everyone() -> Iterator[None]:
    """For a change of staff, so that no task is meanwhile given to someone who is leaving."""
    with transaction.atomic():
        _lock_staff("pg_advisory_xact_lock")
        yield


def publish(episode: Episode, since: datetime | None = None) -> None:
    """After the commit, wake every page that may show the episode, or that could at `since`."""
    lasting = Q(expires_at=None) | Q(expires_at__gte=since or timezone.now())
    grants = Grant.objects.filter(lasting, episode__patient=episode.patient_id)
    followers = User.objects.filter(followed__patient=episode.patient_id, is_active=True)
    groups = [
        live.facility_group(episode.patient.facility_id),
        *map(live.user_group, followers.values_list("pk", flat=True)),
        *(
            live.team_group(team) if team else live.user_group(user)
            for team, user in grants.values_list("team", "user")
        ),
    ]
    live.announce(groups, episode.pk)


def _lock_staff(function: str) -> None:
    if connection.vendor == "postgresql":  # SQLite has one writer at a time.
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {function}({STAFF_LOCK})")
