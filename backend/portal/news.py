"""What a patient or carer has not yet opened.

It is worked out from the current records, so a withdrawn result or an old letter is never offered.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.urls import reverse
from django.utils.translation import gettext as _

from backend.home.events import OF_A_PLAN, LetterWithdrawn, PlanChanged, PlanEnded, PlanStarted
from backend.home.models import Message, Pass
from backend.home.sightings import note_seen, seen_by
from backend.patients.models import Episode
from backend.portal.overview import Overview, overview_of
from backend.portal.situation import Situation


class Piece(NamedTuple):
    id: UUID
    at: datetime
    author: str = ""
    text: str = ""  # What the author wrote


@dataclass(frozen=True)
class News:
    kind: str
    title: str
    url: str  # Where it is shown in full
    pieces: Sequence[Piece]  # Newest first. Only messages and updates have more than one.

    @property
    def id(self) -> UUID:
        return self.pieces[0].id


def news_for(held: Pass, overview: Overview) -> list[News]:
    """What this person has not opened, with the team's messages first."""
    if (episode := overview.episode) is None:
        return []
    seen = seen_by(held)
    return [
        News(kind, title, _url(kind, unseen[-1]), unseen)
        for kind, title, pieces in _all_news(held, overview, episode)
        if (unseen := [piece for piece in pieces if piece.id not in seen])
    ]


def news_open(situation: Situation, piece_id: UUID) -> str | None:
    """Mark a piece of news as seen, with the older ones of its kind, and return its address.

    A newer piece stays unseen. It returns None if the piece is no longer news.
    """
    held = situation.held
    for news in news_for(held, overview_of(situation)):
        if piece_id in (ids := [piece.id for piece in news.pieces]):
            note_seen(held, ids[ids.index(piece_id) :])
            return news.url
    return None


def _url(kind: str, oldest: Piece) -> str:
    if kind == "messages":
        return f"{reverse('portal-messages')}#message-{oldest.id}"
    return reverse("portal") + (f"#result-{oldest.id}" if kind == "result" else f"#{kind}")


def _all_news(
    held: Pass, overview: Overview, episode: Episode
) -> Iterator[tuple[str, str, list[Piece]]]:
    # What was written in an earlier illness may no longer be right, so it is never news.
    sent = Message.visible_to(held.holder).filter(episode=episode, task_kind="")
    yield (
        "messages",
        _("From the team"),
        [Piece(m.pk, m.created_at, m.author.name, m.text) for m in sent],
    )

    events = episode.events.order_by("-created_at")
    if letter := overview.letter:
        corrected = _("The discharge letter has been corrected. Read the new one.")
        title = corrected if letter.version > 1 else _("The discharge letter is ready")
        yield "letter", title, [Piece(letter.pk, letter.created_at)]
    elif overview.letter_withdrawn and (event := events.filter(code=LetterWithdrawn.code).first()):
        title = _("The discharge letter has been withdrawn. Do not follow it.")
        yield "letter", title, [Piece(event.pk, event.created_at)]

    for result in overview.results:
        title = (
            _("A result was corrected: %(scan)s")
            if result.is_amended
            else _("A result is ready: %(scan)s")
        )
        piece = Piece(result.report_id, result.released_at, result.doctor)
        yield "result", title % {"scan": result.scan_title}, [piece]

    if episode.closed_at and (event := events.filter(code__in=OF_A_PLAN).first()):
        titles = {
            PlanStarted.code: _("When to send readings from home"),
            PlanChanged.code: _("Monitoring at home has changed"),
            PlanEnded.code: _("Monitoring at home has ended"),
        }
        kind = "plan" if overview.plan else "today"
        yield kind, titles[event.code], [Piece(event.pk, event.created_at)]

    # What the ward said is no longer news to someone who has left it.
    notes = [
        n for n in overview.updates if not episode.closed_at or n.created_at > episode.closed_at
    ]
    yield (
        "updates",
        _("From the ward"),
        [Piece(n.pk, n.created_at, n.author.name, n.text) for n in notes],
    )
