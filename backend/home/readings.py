"""Send a reading from home, and answer one."""

import re
from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict, require
from backend.core.text import folded_words
from backend.home.advice import advise, limits_for
from backend.home.events import HomeReadingAnswered, HomeReadingSent
from backend.home.models import Advice, HomeReading
from backend.patients.changes import changing, holding
from backend.patients.models import Episode, TaskKind
from backend.patients.responsibility import answers_for

# People write this instead of ticking the box. A false match only brings the answer forward.
ASKS_FOR_CALL = re.compile(r"ring|call\w*|(tele)?phone|llam\w+|telefon\w+")


def may_answer(actor: User, reading: HomeReading) -> bool:
    return reading.needs_answer and answers_for(actor, reading.episode)


def home_reading_send(
    actor: User, episode: Episode, *, taken_at: datetime | None, **sent: Any
) -> HomeReading:
    """`episode` is the slip's. If the patient has since come back, it goes to their open one."""
    require(episode.followers.filter(pk=actor.pk).exists())
    with holding(episode):
        episode = (episode.closed_at and episode.patient.open_episode) or episode
        with changing(episode, actor) as change:
            reading = HomeReading(
                episode=episode,
                sent_by=actor,
                taken_at=taken_at or timezone.now(),
                advice=advise(limits_for(episode), sent),
                **sent,
            )
            reading.task_kind = "" if episode.closed_at else _task_kind(reading)
            reading.save()
            change.happened(HomeReadingSent(reading))
    return reading


def home_reading_answer(actor: User, reading: HomeReading, *, answer: str) -> HomeReading:
    with changing(reading, actor) as change:
        if reading.answered_by:
            raise Conflict(_("%(name)s has already answered this.") % {"name": reading.answered_by})
        require(may_answer(actor, reading))
        reading.update(answered_by=actor, answer=answer)
        change.happened(HomeReadingAnswered(reading))
    return reading


def _task_kind(reading: HomeReading) -> str:
    if reading.advice != Advice.CARRY_ON:
        return TaskKind.HOME_ALERT
    if reading.wants_call or any(map(ASKS_FOR_CALL.fullmatch, folded_words(reading.comment))):
        return TaskKind.RING
    return TaskKind.MESSAGE if reading.comment else ""
