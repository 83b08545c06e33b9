"""Who has a patient, a referral or a scan in hand. Each is someone who is at work."""

from dataclasses import replace
from datetime import datetime
from uuid import UUID

from backend.inbox.wording import Notice
from backend.pathway.rules.parties import (
    at_work_for,
    first_among,
    radiology_of,
    relief_of,
    responsible_for,
)
from backend.pathway.rules.snapshot import Referral, Scan, Snapshot, Subject
from backend.pathway.rules.telling import note_handover, part_with
from backend.pathway.rules.wanted import Line, News, Occurrence, Page, Shortfall
from backend.referrals.states import UNDER_WAY, State


def keep_leads(before: Snapshot, state: Snapshot, news: News) -> Snapshot:
    """Each current stay has a lead clinician. A team that has nobody left is reported at once."""
    stays = {stay.id: stay for stay in state.stays}
    for episode in state.episodes:
        desk_id = state.standing_of(episode).desk_id
        if desk_id and not before.standing_of(episode).desk_id:
            party, _lead_id, meant = responsible_for(state, episode)
            if party != meant:
                news.shortfalls.append(Shortfall(Notice.NOBODY_LEFT, meant))
        if episode.closed_at is None:
            stay = stays[episode.stay_id]
            relief = relief_of(state, stay.lead_id)
            lead_id = first_among(at_work_for(state, episode), stay.lead_id, relief)
            if lead_id != stay.lead_id:
                note_handover(state, episode.id, stay.lead_id, lead_id, news)
                stays[stay.id] = replace(stay, lead_id=lead_id)
    return replace(state, stays=tuple(stays.values()))


def drop_void_claims(state: Snapshot, now: datetime) -> Snapshot:
    """End each claim on a scan that has lapsed, or whose radiologist can no longer read it."""

    def kept(scan: Scan) -> Scan:
        readers = state.roster.at_work(radiology_of(state, state.episode(scan.episode_id)))
        is_reader = any(reader.id == scan.claimed_by_id and reader.is_on_duty for reader in readers)
        if is_reader and scan.claimed_until and scan.claimed_until > now:
            return scan
        return replace(scan, claimed_by_id=None, claimed_until=None)

    scans = (kept(one) if one.claimed_by_id and not one.is_signed else one for one in state.scans)
    return replace(state, scans=tuple(scans))


def keep_referrals_owned(state: Snapshot, news: News) -> Snapshot:
    return replace(state, referrals=tuple(_owned(state, one, news) for one in state.referrals))


def _owned(state: Snapshot, referral: Referral, news: News) -> Referral:
    """The referral with its owner: the owner of its task while it has one, and after arrival the
    patient's lead clinician.
    """
    subject = Subject("referral", referral.id)
    task = next((task for task in state.open_tasks if task.subject == subject), None)
    due_at, overdue = (task.due_at, task.times_missed > 0) if task else (None, False)
    referral = replace(referral, due_at=due_at, overdue=overdue)
    episode, former = state.episode(referral.episode_id), referral.owner_id
    is_here = referral.state == State.ARRIVED and referral.stay_id == episode.stay_id
    if referral.receivers is None or not (referral.state in UNDER_WAY or is_here):
        return referral
    people = state.roster.at_work(referral.receivers)
    if is_here:
        owner_id = (
            former if episode.closed_at else first_among(people, state.stay_of(episode).lead_id)
        )
        return replace(referral, owner_id=owner_id)
    owner_id = first_among(
        people, task.owner_id if task else None, former, relief_of(state, former)
    )
    if owner_id != former:
        name = state.roster.people[owner_id].name if owner_id else "—"
        news.occurrences.append(Occurrence("referral_hand_on", episode.id, subject, {"name": name}))
        if task is None:  # Otherwise the task's own notices tell them.
            _tell_of_new_owner(state, referral, owner_id, news)
    return replace(referral, owner_id=owner_id)


def _tell_of_new_owner(
    state: Snapshot, referral: Referral, owner_id: UUID | None, news: News
) -> None:
    assert referral.receivers is not None
    if note_handover(state, referral.episode_id, referral.owner_id, owner_id, news):
        return
    part_with(state, referral.episode_id, referral.owner_id, Notice.LOST_TO_POST, news)
    if owner_id is None:
        news.shortfalls.append(Shortfall(Notice.NOBODY_LEFT, referral.receivers))
    elif owner_id != state.cause.actor_id:
        page = Page("referral", referral.id)
        news.lines.append(Line(owner_id, Notice.REFERRAL_YOURS, referral.episode_id, page))
