from dataclasses import dataclass
from uuid import UUID

from backend.accounts.models import Facility, Team, User
from backend.accounts.roster import Party
from backend.accounts.rosters import load_roster, users_of


@dataclass(frozen=True)
class Place:
    """A `Party` with its records, for pages and services: a care team, or a facility's triage."""

    facility: Facility
    team: Team | None = None
    lead_id: UUID | None = None  # The patient's lead clinician there

    @property
    def party(self) -> Party:
        return Party(self.facility.pk, self.team.pk if self.team else None)

    @property
    def name(self) -> str:
        return str(self.team or self.facility)

    @property
    def phone(self) -> str:
        return (self.team or self.facility).phone

    @property
    def is_staffed(self) -> bool:
        return bool(self.call_order())

    def includes(self, user: User) -> bool:
        return self.party.includes(user)

    def call_order(self) -> list[User]:
        """Those who are at work, in the order in which they are called on."""
        roster = load_roster((), [self.team.pk]) if self.team else load_roster([self.facility.pk])
        return users_of(roster.at_work(self.party, self.lead_id))
