"""Messages between a patient or carer and whoever is responsible."""

import re
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict, require
from backend.core.folding import folded_words
from backend.home.events import MessageReceived, MessageSent
from backend.home.models import Message, Pass
from backend.home.passes import in_current_episode
from backend.patients.access import require_writable
from backend.patients.changes import Change, changing
from backend.patients.models import Episode, Task
from backend.patients.responsibility import answers_for
from backend.patients.task_kinds import TaskKind
from backend.patients.tasks import try_again_later

MOST_UNANSWERED = 10
# People often ask for a call in words. A false match is harmless: staff just answer sooner.
ASKS_FOR_CALL = re.compile(r"ring|call\w*|(tele)?phone|llam\w+|telefon\w+")

# It matches only clear refusals: "you did not call" and "no puedo respirar, llamen" are requests.
REFUSES_CALL = re.compile(
    r"\b(no need (for you )?to|no need for a|(you )?neednt|please (dont|do not)"
    r"|no (hace falta|es necesario)( que)?( me| nos)?) (phone call|call|ring|phone|llam\w+)\b"
)


def task_for(text: str, wants_call: bool) -> str:
    """The kind of task that words from home call for: to ring, to answer, or none."""
    words = REFUSES_CALL.sub("", " ".join(folded_words(text))).split()
    if wants_call or any(map(ASKS_FOR_CALL.fullmatch, words)):
        return TaskKind.RING
    return TaskKind.MESSAGE if text else ""


def may_answer(actor: User, message: Message) -> bool:
    is_waiting = message.is_from_home and message.answered_by_id is None
    return is_waiting and answers_for(actor, message.episode)


def may_write(held: Pass) -> bool:
    return held.patient.is_watched and held.follows_now


def message_receive(held: Pass, *, text: str, wants_call: bool, phone: str) -> Message:
    """Store a message from a patient or carer, which gives staff a task to answer or ring.

    It is refused if nobody watches the patient, if the carer does not follow the current episode,
    or if `MOST_UNANSWERED` messages are already waiting.
    """
    with in_current_episode(held, held.holder) as change:
        if not may_write(held):
            raise Conflict(_("Nobody is reading messages here now. Please phone."))
        if Message.unanswered().filter(episode=change.episode).count() >= MOST_UNANSWERED:
            raise ValidationError(_("Many of your messages are still waiting. Please phone."))
        message = change.episode.messages.create(
            author=held.holder,
            text=text,
            task_kind=task_for(text, wants_call),
            ticked_call=wants_call,
            carer_name=held.carer_name,
            relation=held.relation,
            phone=phone,
        )
        change.happened(MessageReceived(message))
    return message


def message_send(actor: User, episode: Episode, *, text: str, video_url: str) -> Message:
    """Write to the patient and their carers. For those who may write on the chart.

    A `video_url` must be on the video service of the sender's or the patient's facility.
    """
    with changing(episode, actor) as change:
        require_writable(actor, episode)
        return _send(change, actor, text, video_url)


def message_answer(
    actor: User, message: Message, *, text: str, video_url: str, reached: bool = True
) -> Message:
    """Reply to a message from home. For whoever is responsible, unless it has been answered.

    The reply is always sent. If they asked to be rung and were not `reached`, the task stays open.
    """
    with changing(message, actor) as change:
        if message.answered_by:
            raise Conflict(_("%(name)s has already answered this.") % {"name": message.answered_by})
        require(may_answer(actor, message))
        if reached or not message.wants_call:
            message.update(answered_by=actor)
        else:
            for task in Task.open().filter(message=message):
                try_again_later(change, task, "")
        # The reply goes in the current episode, even if the question was in an earlier one.
        return _send(change.of(Episode.current_of(message.patient)), actor, text, video_url)


def video_services(actor: User, episode: Episode) -> list[str]:
    own = (actor.facility, episode.patient.facility)
    return [facility.video_url for facility in own if facility and facility.video_url]


def _send(change: Change, actor: User, text: str, video_url: str) -> Message:
    allowed = video_services(actor, change.episode) if video_url else []
    if video_url and _site(video_url) not in map(_site, allowed):
        problem = _("This is not a link to the hospital's own video service.")
        raise ValidationError({"video_url": problem})
    message = change.episode.messages.create(author=actor, text=text, video_url=video_url)
    change.happened(MessageSent(message))
    return message


def _site(url: str) -> tuple[str, str]:
    parts = urlsplit(url.lower())
    return parts.scheme, parts.netloc
