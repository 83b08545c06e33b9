"""Send a reading from home, and answer one."""

from datetime import datetime
from decimal import Decimal
from typing import TypedDict, Unpack

from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict, require
from backend.home.advice import advise, limits_for
from backend.home.events import HomeReadingAnswered, HomeReadingSent
from backend.home.messages import task_for
from backend.home.models import HomeReading, MonitoringPlan, Pass
from backend.home.passes import in_current_episode
from backend.home.states import Advice
from backend.patients.changes import Change, changing
from backend.patients.models import Episode, Task
from backend.patients.models.entries import put_behind
from backend.patients.responsibility import answers_for
from backend.patients.task_kinds import TaskKind
from backend.patients.tasks import try_again_later


class Signs(TypedDict, total=False):
    spo2: int | None
    pulse: int | None
    temperature: Decimal | None
    systolic: int | None
    diastolic: int | None
    weight_kg: Decimal | None
    drinking: int | None
    danger_signs: bool
    feels_worse: bool
    feels_better: bool
    wants_call: bool
    comment: str


def may_answer(actor: User, reading: HomeReading) -> bool:
    return reading.needs_answer and answers_for(actor, reading.episode)


def may_take_by_phone(actor: User, episode: Episode) -> bool:
    is_at_home = episode.closed_at and episode.patient.home_team_id and episode.is_current
    return bool(is_at_home) and answers_for(actor, episode)


def home_reading_send(
    held: Pass, *, taken_at: datetime | None = None, **signs: Unpack[Signs]
) -> HomeReading:
    """Store a patient's or carer's reading with its advice. It is refused after a death.

    It goes in the current episode, even from a carer who does not follow that episode.
    """
    with in_current_episode(held, held.holder) as change:
        require(held.patient.died_at is None)
        return _record(change, held.holder, taken_at or timezone.now(), signs)


def home_reading_take(
    actor: User, episode: Episode, *, taken_at: datetime | None = None, **signs: Unpack[Signs]
) -> HomeReading:
    """Store a reading taken by phone. For whoever is responsible for a patient on a plan.

    Its signs can open a task. Its comment cannot, since the clinician wrote it.
    """
    with changing(episode, actor) as change:
        require(may_take_by_phone(actor, episode))
        return _record(change, actor, taken_at or timezone.now(), signs)


def home_reading_answer(
    actor: User, reading: HomeReading, *, answer: str, reached: bool = True
) -> HomeReading:
    """Record what was done about a reading. For whoever is responsible, and only once.

    If the patient was not `reached`, the task stays open and their advice stands.
    """
    with changing(reading, actor) as change:
        if reading.answered_by:
            raise Conflict(_("%(name)s has already answered this.") % {"name": reading.answered_by})
        require(may_answer(actor, reading))
        if reached:
            reading.update(answered_by=actor, answer=answer)
            change.happened(HomeReadingAnswered(reading))
        else:
            for task in Task.open().filter(home_reading=reading):
                try_again_later(change, task, answer)
    return reading


def _record(change: Change, actor: User, taken_at: datetime, signs: Signs) -> HomeReading:
    patient, advice = change.episode.patient, advise(limits_for(change.episode), signs)
    reading = HomeReading(
        episode=change.episode, sent_by=actor, taken_at=taken_at, advice=advice, **signs
    )
    asked = "" if actor.is_staff else task_for(reading.comment, reading.wants_call)
    # A request to be rung always opens a task. With no plan, it goes to their facility's triage.
    if patient.is_watched or asked == TaskKind.RING:
        reading.task_kind = asked if advice == Advice.CARRY_ON else TaskKind.HOME_ALERT
    put_behind(patient.homereadings.all(), taken_at)
    reading.save()
    if HomeReading.measured().filter(pk=reading.pk).exists():
        MonitoringPlan.running().filter(patient=patient, heard_at__lt=taken_at).update(
            heard_at=taken_at
        )
    change.happened(HomeReadingSent(reading))
    return reading
