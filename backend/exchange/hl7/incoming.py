"""One patient's message, on its way to their chart."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from backend.accounts.models import Facility, User
from backend.core.errors import Overtaken
from backend.exchange import people
from backend.exchange.hl7.fields import person_in
from backend.exchange.hl7.findings import Finding, findings_in
from backend.exchange.hl7.reading import Message
from backend.exchange.models import Hl7Message, Hold, System
from backend.patients.changes import holding
from backend.patients.models import Patient


class Waits(Exception):  # noqa: N818 - says what becomes of the message
    """Nothing of the message can be filed yet, for the reason `hold`.

    It is tried again when a chart with its number is made, corrected or merged. That is `number` if
    given, or else the first in its PID.
    """

    def __init__(self, hold: Hold, number: str = "") -> None:
        super().__init__(hold.value)
        self.hold, self.number = hold, number


@dataclass
class Incoming:
    row: Hl7Message
    message: Message
    # Set when staff file it by hand. `placed_on` is the chart they chose, or None for a new one.
    is_confirmed: bool = False
    placed_on: Patient | None = None

    @classmethod
    def stored_as(cls, row: Hl7Message) -> "Incoming":
        return cls(row, Message(row.content, row.system.character_set))

    @property
    def system(self) -> System:
        return self.row.system

    @property
    def facility(self) -> Facility:
        return self.system.facility

    @property
    def actor(self) -> User:
        return self.system.actor

    @cached_property
    def person(self) -> people.Person:
        return person_in(self.message, self.system, self.row.created_at)

    @cached_property
    def findings(self) -> list[Finding]:
        if self.message.kind != "ORU":
            return []
        return findings_in(self.message, self.system, self.row.written_at, self.row.created_at)

    def chart(self) -> Patient | None:
        """The chart that it was placed on, or else the one that its numbers find, if any.

        Raises `Waits` if they find several.
        """
        if known := self.placed_on or self.row.patient:
            return known.kept
        charts = people.charts_of(self.facility, self.person, or_lately=not self.row.is_adt)
        if len(charts) > 1:
            raise Waits(Hold.SEVERAL)
        return next(iter(charts), None)

    @contextmanager
    def holding(self, chart: Patient) -> Iterator[None]:
        """Lock the chart. Raises `Overtaken` if it has meanwhile been merged away."""
        with holding(chart):
            if chart.merged_into_id:  # It was merged after it was looked up.
                raise Overtaken
            yield
