"""When time alone will next change something for a patient, and how pressing that then is."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from backend.home.schedule import MISSED_AFTER, end_of_day, in_daytime
from backend.pathway.rules.access import RENEWED_WITH
from backend.pathway.rules.snapshot import Snapshot
from backend.pathway.rules.standing import is_child, severity_of
from backend.patients.severity import RANKS, Urgency
from backend.patients.task_kinds import KINDS, Loudness


def set_next_look(state: Snapshot, now: datetime) -> Snapshot:
    """Store that time and its priority on the current episode's standing, which the timer reads."""
    look_at = min((at for at in _moments(state, now) if at and at > now), default=None)
    urgencies = [one.urgency for one in state.standings if one.is_observed]
    for task in state.open_tasks:
        is_loud = KINDS[task.kind].loudness is Loudness.ALWAYS
        urgencies += [task.urgency, Urgency.URGENT if is_loud else Urgency.ROUTINE]
    priority = max((RANKS[urgency] for urgency in urgencies), default=0)
    current_id = state.current_episode.id
    standings = (
        replace(one, look_at=look_at, priority=priority) if one.id == current_id else one
        for one in state.standings
    )
    return replace(state, standings=tuple(standings))


def _moments(state: Snapshot, now: datetime) -> Iterator[datetime | None]:
    zone = state.patient.zone
    yield from (task.escalates_at for task in state.open_tasks)
    yield from (grant.expires_at for grant in state.grants)
    yield from (scan.claimed_until for scan in state.scans if not scan.is_signed)
    if plan := state.plan:
        yield end_of_day(plan.until, zone)
        if due_at := plan.reading_due_at:
            yield from (due_at, due_at + MISSED_AFTER)
            yield from (in_daytime(max(at, now), zone) for at in (due_at, due_at + MISSED_AFTER))
    for episode in state.episodes:
        if episode.closed_at is None:
            severity = severity_of(state, episode, now)
            yield from (severity.vitals.lapses_at, severity.observations_due_at)
            yield from (one.expires_at - RENEWED_WITH for one in state.followers)
            if is_child(state, now):  # A child's limits can change at midnight, on a birthday.
                yield end_of_day(now.astimezone(zone).date(), zone)
