"""Whose patient this is, who reads their scans, and who can see them."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from backend.accounts.roster import Colleague, Party, Radiology
from backend.pathway.rules.snapshot import Episode, Grant, Snapshot


class Responsible(NamedTuple):
    party: Party
    lead_id: UUID | None
    meant: Party  # The party itself, unless it stands in for a team with nobody left


def responsible_for(state: Snapshot, episode: Episode) -> Responsible:
    """The same answer as `patients.responsibility.responsible_for`, where the rule is explained."""
    own_triage, lead_id = Party(state.patient.facility_id), None
    if current := state.open_episode if episode.closed_at else episode:
        stay = state.stay_of(current)
        parties, lead_id = [stay.party, Party(stay.facility_id), own_triage], stay.lead_id
    elif plan := state.plan:
        parties = [Party(plan.facility_id, plan.team_id), own_triage]
    else:
        parties = [own_triage]
    return Responsible(state.roster.first_staffed(*parties), lead_id, meant=parties[0])


def at_work_for(state: Snapshot, episode: Episode) -> list[Colleague]:
    """Those who are responsible, in the order in which they are called on."""
    party, lead_id, _meant = responsible_for(state, episode)
    return state.roster.at_work(party, lead_id)


def radiology_of(state: Snapshot, episode: Episode, taken_at: UUID | None = None) -> Radiology:
    """The radiologists of the patient's own facility and of the one where they are now.

    The work is counted for the facility where the scan was taken.
    """
    own, there = state.patient.facility_id, state.stay_of(episode).facility_id
    return Radiology(
        taken_at or there,
        desk_ids=frozenset({own} if episode.closed_at else {own, there}),
        group_ids=state.roster.groups_for(own, there),
    )


def is_current(grant: Grant, now: datetime) -> bool:
    return grant.expires_at is None or grant.expires_at > now


def sees_patient(state: Snapshot, person: Colleague, now: datetime) -> bool:
    """Whether they see the patient in their ordinary work. Emergency access does not count."""
    return state.patient.facility_id in person.desk_ids or any(
        grant.team_id in person.team_ids or grant.facility_id in person.desk_ids
        for grant in state.grants
        if is_current(grant, now)
    )


def relief_of(state: Snapshot, user_id: UUID | None) -> Colleague | None:
    """Whoever took over from this person, if they are off duty."""
    person = state.roster.people.get(user_id) if user_id else None
    if person is None or person.is_on_duty or person.relieved_by is None:
        return None
    return state.roster.people.get(person.relieved_by)


def first_among(people: list[Colleague], *preferred: UUID | Colleague | None) -> UUID | None:
    """The first of `preferred` who is one of `people`, or else the first of them."""
    ids = [person.id for person in people]
    wanted = (one.id if isinstance(one, Colleague) else one for one in preferred)
    return next((one for one in (*wanted, *ids) if one in ids), None)
