"""For how long others may see the patient: teams, the desk where they lie, and their carers.

A referral, a second opinion and emergency access make and end their own grants.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from backend.home.schedule import end_of_day
from backend.pathway.rules.parties import is_current, radiology_of
from backend.pathway.rules.snapshot import Episode, Follower, Grant, Snapshot
from backend.scans.validity import Status, is_withdrawn

AFTER_CARE = timedelta(days=3)  # For the questions that follow a stay or a plan
AFTER_READING = timedelta(days=30)  # For an amendment
FOLLOWED_FOR = timedelta(days=30)  # By the patient and their carers, once their care has ended
RENEWED_WITH = timedelta(days=7)  # Still to run, while the episode is open


class Reason(NamedTuple):
    episode_id: UUID
    source_id: UUID | None
    team_id: UUID | None = None
    facility_id: UUID | None = None


def keep_grants(state: Snapshot, now: datetime) -> Snapshot:
    """Each reason has a grant of its own, so access lasts for as long as any reason does."""
    lasting = dict(_reasons(state, now))
    plan_ids, grants = {plan.id for plan in state.plans}, []
    for grant in state.grants:
        reason = Reason(grant.episode_id, grant.source_id, grant.team_id, grant.facility_id)
        is_readers = grant.team_id is not None and grant.source_id == grant.team_id
        expires_at = grant.expires_at
        if is_current(grant, now):
            if reason in lasting:
                expires_at = lasting.pop(reason)
            elif is_readers:
                expires_at = now
            elif expires_at is None and (grant.facility_id or grant.source_id in plan_ids):
                expires_at = now + AFTER_CARE
        has_lapsed = expires_at is not None and expires_at <= now
        grants.append(replace(grant, expires_at=expires_at, has_lapsed=has_lapsed))
    grants += (
        Grant(state.new_id(*reason), *reason, expires_at=until) for reason, until in lasting.items()
    )
    return replace(state, grants=tuple(grants))


def keep_followers(state: Snapshot, now: datetime) -> Snapshot:
    """The passes of the patient and their carers work until 30 days after the care ends."""
    followers = (
        replace(one, expires_at=_follows_until(state, one, now)) for one in state.followers
    )
    return replace(state, followers=tuple(followers))


def follows_now(state: Snapshot, follower: Follower) -> bool:
    """A carer follows a later episode only once someone has confirmed it."""
    return not follower.carer_name or follower.episode_id == state.current_episode.id


def _reasons(state: Snapshot, now: datetime) -> Iterator[tuple[Reason, datetime | None]]:
    """Each reason for access that holds now, with its end if that is known."""
    if plan := state.plan:
        yield Reason(plan.episode_id, plan.id, plan.team_id), None
    for episode in state.episodes:
        stay = state.stay_of(episode)
        if episode.closed_at is None and stay.facility_id != state.patient.facility_id:
            yield Reason(episode.id, stay.id, facility_id=stay.facility_id), None
        if (until := _read_until(state, episode, now)) is None or until > now:
            for group_id in sorted(radiology_of(state, episode).group_ids):
                yield Reason(episode.id, group_id, group_id), until


def _read_until(state: Snapshot, episode: Episode, now: datetime) -> datetime | None:
    """Until when reading groups see the patient: not at all with no scan, and with no end (None)
    while the episode is open or a scan is unread.
    """
    scans = [s for s in state.scans if s.episode_id == episode.id and not is_withdrawn(s)]
    if not scans:
        return now
    has_no_result = (Status.REFUSED, Status.FAILED)
    is_unread = any(not (scan.is_signed or scan.status in has_no_result) for scan in scans)
    if episode.closed_at is None or is_unread:
        return None
    return max([episode.closed_at, *(s.signed_at for s in scans if s.signed_at)]) + AFTER_READING


def _follows_until(state: Snapshot, follower: Follower, now: datetime) -> datetime:
    episode = state.episode(follower.episode_id) if follower.carer_name else state.current_episode
    if episode.closed_at is None:
        is_running_out = follower.expires_at - RENEWED_WITH <= now
        return now + FOLLOWED_FOR if is_running_out else follower.expires_at
    plans = (plan for plan in state.plans if plan.episode_id == episode.id)
    ends = (plan.ended_at or end_of_day(plan.until, state.patient.zone) for plan in plans)
    until = max([episode.closed_at, *ends]) + FOLLOWED_FOR
    # A slip that is printed later lasts 30 days from then. A carer's gets those days only if it
    # was printed after `until`, and so would never work.
    if follower.carer_name and follower.created_at < until:
        return until
    return max(until, follower.created_at + FOLLOWED_FOR)
