"""Who belongs to a party, who of them is at work, and in what order they are called on.

It needs no Django: `rosters.load_roster` reads one from the database.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Protocol
from uuid import UUID

from backend.accounts.roles import Role


class Staff(Protocol):
    """A `Colleague`, or a `User`."""

    @property
    def role(self) -> str: ...
    @property
    def desk_ids(self) -> Collection[UUID]: ...
    @property
    def team_ids(self) -> Collection[UUID]: ...


class Post(NamedTuple):
    """Someone's place in one team."""

    on_call: bool
    is_lead: bool
    since: datetime


@dataclass(frozen=True)
class Colleague:
    id: UUID
    name: str
    role: str
    desk_ids: frozenset[UUID] = frozenset()
    posts: Mapping[UUID, Post] = field(default_factory=dict)  # By team
    off_duty_since: datetime | None = None
    relieved_by: UUID | None = None

    @property
    def team_ids(self) -> Collection[UUID]:
        return self.posts.keys()

    @property
    def is_on_duty(self) -> bool:
        return self.off_duty_since is None


@dataclass(frozen=True)
class Party:
    """A care team at its facility or, with no team, that facility's triage."""

    facility_id: UUID
    team_id: UUID | None = None

    def includes(self, person: Staff) -> bool:
        if self.team_id:
            return self.team_id in person.team_ids
        return person.role == Role.TRIAGE and self.facility_id in person.desk_ids


@dataclass(frozen=True)
class Radiology(Party):
    """The radiologists of some facilities and reading groups, reading for `facility_id`."""

    desk_ids: frozenset[UUID] = frozenset()
    group_ids: frozenset[UUID] = frozenset()

    def includes(self, person: Staff) -> bool:
        is_local = not self.desk_ids.isdisjoint(person.desk_ids)
        is_in_group = not self.group_ids.isdisjoint(person.team_ids)
        return person.role == Role.RADIOLOGIST and (is_local or is_in_group)


@dataclass(frozen=True)
class Roster:
    people: Mapping[UUID, Colleague]  # Active staff only
    reads_for: Mapping[UUID, frozenset[UUID]] = field(default_factory=dict)  # By reading group

    def members(self, party: Party, lead_id: UUID | None = None) -> list[Colleague]:
        """In call order: those on call, then the leads, then the rest.

        In triage, the patient's own lead clinician comes before the desk's leads.
        """

        def call_rank(person: Colleague) -> tuple[object, ...]:
            if party.team_id:
                post = person.posts[party.team_id]
                return not post.on_call, not post.is_lead, post.since, person.id
            posts = person.posts.values()
            return (
                not any(post.on_call for post in posts),
                person.id != lead_id,
                party.facility_id not in person.desk_ids,
                not any(post.is_lead for post in posts),
                person.name,
                person.id,
            )

        return sorted(filter(party.includes, self.people.values()), key=call_rank)

    def at_work(self, party: Party, lead_id: UUID | None = None) -> list[Colleague]:
        """Whom to call on, in order. Those who are off duty count only if all of them are."""
        members = self.members(party, lead_id)
        return [person for person in members if person.is_on_duty] or members

    def is_staffed(self, party: Party) -> bool:
        return any(map(party.includes, self.people.values()))

    def first_staffed(self, *parties: Party) -> Party:
        """The first of these parties that has any members. If none has, the first of all."""
        return next(filter(self.is_staffed, parties), parties[0])

    def groups_for(self, *facility_ids: UUID) -> frozenset[UUID]:
        """The reading groups that read for any of these facilities."""
        return frozenset(
            group for group, places in self.reads_for.items() if not places.isdisjoint(facility_ids)
        )
