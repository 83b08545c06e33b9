"""What the rules answer: the records as they should be, and what is to be said about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from backend.accounts.roster import Party
from backend.inbox.wording import Notice
from backend.pathway.rules.snapshot import Snapshot, Subject


class Page(NamedTuple):
    route: str
    id: UUID


@dataclass(frozen=True)
class Occurrence:
    """An event that nobody did. One about a referral goes on that referral's timeline."""

    code: str
    episode_id: UUID
    subject: Subject  # Its name is the model's, for the audit trail.
    values: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Line:
    """For one person's inbox. With no page, it says why they have lost something."""

    recipient_id: UUID
    notice: Notice
    episode_id: UUID
    page: Page | None = None
    task_id: UUID | None = None
    is_urgent: bool = False
    is_pushed: bool = True
    values: Mapping[str, str] = field(default_factory=dict)
    is_renewal: bool = False  # It brings back their last line about the task.
    is_from_staffing: bool = False  # Many such lines can be summed up in one.


@dataclass(frozen=True)
class Answered:
    """The lines about a task that no longer ask for anything: all, or those of one person."""

    task_id: UUID
    recipient_id: UUID | None = None
    loses_link: bool = False


@dataclass(frozen=True)
class Shortfall:
    """A party has nobody left, or nobody who answers. Those who run its facility are told."""

    notice: Notice
    party: Party
    is_urgent: bool = True


@dataclass
class News:
    occurrences: list[Occurrence] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    answered: list[Answered] = field(default_factory=list)
    shortfalls: list[Shortfall] = field(default_factory=list)
    for_home: Notice | None = None  # For the patient and their carers


@dataclass(frozen=True)
class Wanted:
    snapshot: Snapshot
    news: News
