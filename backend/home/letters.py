"""Discharge a patient with a letter, and correct or withdraw that letter."""

from collections.abc import Iterable
from datetime import date
from typing import Unpack

from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import Team, User
from backend.core.errors import Conflict, require
from backend.home import plans
from backend.home.events import LetterCorrected, LetterWithdrawn, LetterWritten
from backend.home.models import Letter
from backend.patients.access import looks_after
from backend.patients.changes import changing
from backend.patients.episode_states import Outcome
from backend.patients.episodes import close
from backend.patients.models import Episode, Task


def looks_after_patient(actor: User, letter: Letter) -> bool:
    return looks_after(actor, letter.episode)


def may_correct(actor: User, letter: Letter) -> bool:
    """Only the last version. Correcting a withdrawn letter gives it to the patient again."""
    return looks_after_patient(actor, letter) and letter.is_last_version


def may_withdraw(actor: User, letter: Letter) -> bool:
    return letter.withdrawn_at is None and may_correct(actor, letter)


def discharge(
    actor: User,
    episode: Episode,
    *,
    summary: str,
    medicines: str,
    instructions: str,
    team: Team | None,
    times_a_day: int,
    until: date | None,
    for_doctor: str = "",
    end_tasks: Iterable[Task] = (),
    **limits: Unpack[plans.PlanLimits],
) -> Letter:
    """End the episode as gone home, and write its letter. Any earlier plan ends.

    With a `team`, that team watches the patient at home until `until`. It is for those who may
    close the episode, and is refused if the episode has already ended.
    """
    with changing(episode, actor) as change:
        close(change, Outcome.HOME, end_tasks)
        letter = episode.letters.create(
            author=actor,
            summary=summary,
            medicines=medicines,
            instructions=instructions,
            for_doctor=for_doctor,
        )
        change.happened(LetterWritten(letter))
        plan = plans.start(change, actor, team, times_a_day, until) if team else None
        plans.set_limits(change, plan, limits)
    return letter


def letter_correct(
    actor: User, letter: Letter, *, summary: str, medicines: str, instructions: str, for_doctor: str
) -> Letter:
    """Store and return the next version. The old one is kept, and the patient is told.

    For those who look after the patient. It is refused unless `letter` is the last version.
    """
    with changing(letter, actor) as change:
        _require_last(actor, letter)
        corrected = change.episode.letters.create(
            author=actor,
            summary=summary,
            medicines=medicines,
            instructions=instructions,
            for_doctor=for_doctor,
            version=letter.version + 1,
        )
        change.happened(LetterCorrected(corrected))
    return corrected


def letter_withdraw(actor: User, letter: Letter, *, reason: str) -> Letter:
    """Take the letter off the patient's page, and tell them not to follow it.

    For those who look after the patient. It is refused unless `letter` is the last version.
    """
    with changing(letter, actor) as change:
        _require_last(actor, letter)
        if letter.withdrawn_at is None:
            letter.update(withdrawn_at=timezone.now(), withdrawal_reason=reason)
            change.happened(LetterWithdrawn(letter))
    return letter


def _require_last(actor: User, letter: Letter) -> None:
    require(looks_after_patient(actor, letter))
    if not letter.is_last_version:
        raise Conflict(_("Someone else has corrected this letter. Read the new version first."))
