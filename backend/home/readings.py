"""Send a reading from home, and answer one."""

from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict, require
from backend.home.advice import advise, limits_for
from backend.home.events import HomeReadingAnswered, HomeReadingSent
from backend.home.messages import task_for
from backend.home.models import Advice, HomeReading
from backend.patients.changes import Change, changing, holding
from backend.patients.models import Episode, TaskKind
from backend.patients.responsibility import answers_for


def may_answer(actor: User, reading: HomeReading) -> bool:
    return reading.needs_answer and answers_for(actor, reading.episode)


def may_take_by_phone(actor: User, episode: Episode) -> bool:
    is_at_home = episode.home_team_id and episode.patient.watched_episode == episode
    return bool(is_at_home) and answers_for(actor, episode)


def home_reading_send(actor: User, episode: Episode, **sent: Any) -> HomeReading:
    """`episode` is the slip's. It goes to the one in which the patient is watched, if any."""
    require(episode.followers.filter(pk=actor.pk).exists())
    with holding(episode):
        require(episode.patient.last_illness is None)
        watched = episode.patient.watched_episode if episode.closed_at else episode
        with changing(watched or episode, actor) as change:
            return _record(change, actor, is_watched=watched is not None, **sent)


def home_reading_take(actor: User, episode: Episode, **told: Any) -> HomeReading:
    """By phone. Only its signs can call for an answer: its words are the clinician's own."""
    with changing(episode, actor) as change:
        require(may_take_by_phone(actor, episode))
        return _record(change, actor, is_watched=True, **told)


def home_reading_answer(actor: User, reading: HomeReading, *, answer: str) -> HomeReading:
    with changing(reading, actor) as change:
        if reading.answered_by:
            raise Conflict(_("%(name)s has already answered this.") % {"name": reading.answered_by})
        require(may_answer(actor, reading))
        reading.update(answered_by=actor, answer=answer)
        change.happened(HomeReadingAnswered(reading))
    return reading


def _record(
    change: Change, actor: User, *, is_watched: bool, taken_at: datetime | None = None, **signs: Any
) -> HomeReading:
    reading = HomeReading(
        episode=change.episode,
        sent_by=actor,
        taken_at=taken_at or timezone.now(),
        advice=advise(limits_for(change.episode), signs),
        **signs,
    )
    if is_watched and reading.advice != Advice.CARRY_ON:
        reading.task_kind = TaskKind.HOME_ALERT
    elif is_watched and not actor.is_staff:
        reading.task_kind = task_for(reading.comment, reading.wants_call)
    reading.save()
    change.happened(HomeReadingSent(reading))
    return reading
