"""What must be done for a patient as things stand. Each duty has one open task."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time
from uuid import UUID

from backend.accounts.roster import Party
from backend.home.states import Advice
from backend.pathway.rules.parties import is_current, radiology_of, responsible_for
from backend.pathway.rules.plans import has_missed_a_reading
from backend.pathway.rules.results import one_for_each_critical_sample
from backend.pathway.rules.snapshot import Episode, Scan, Snapshot, Subject, Waiting
from backend.pathway.rules.standing import sets_of
from backend.patients.episode_states import Outcome
from backend.patients.severity import Urgency, is_urgent, most_urgent, raised_urgency
from backend.patients.task_kinds import KINDS, Fate, TaskKind
from backend.referrals.states import UNDECIDED, State
from backend.scans.validity import counts

RECALLS_FALL_DUE_AT = time(10)


@dataclass(frozen=True)
class Duty:
    kind: str
    episode: Episode
    subject: Subject | None = None
    urgency: str = Urgency.ROUTINE
    party: Party | None = None  # Whose it is, if it does not move with the patient
    holder_id: UUID | None = None  # Who has taken it on
    first_id: UUID | None = None  # Who is tried before the party's own order
    due_at: datetime | None = None  # If it has a date of its own
    page_id: UUID | None = None  # Of the referral or the scan where it is done
    signer_id: UUID | None = None  # Of a critical finding


def duties_of(state: Snapshot, now: datetime) -> list[Duty]:
    """All that must be done now, less what a death or the end of an episode has made needless."""
    duties = [
        *(duty for episode in state.episodes for duty in _at_the_bedside(state, episode, now)),
        *filter(None, (_of_waiting(state, one) for one in state.waiting)),
        *_of_results(state),
        *_of_scans(state),
        *_of_referrals(state),
        *_of_the_plan(state, now),
        *_set_by_someone(state),
        *_after_death(state, now),
    ]
    return [duty for duty in duties if not has_ended(state, duty.kind, duty.episode)]


def has_ended(state: Snapshot, kind: str, episode: Episode) -> bool:
    """Whether a death, or the end of the episode, has done away with this kind of task."""
    if state.patient.died_at and KINDS[kind].on_death is Fate.ENDS:
        return True
    return episode.closed_at is not None and KINDS[kind].on_discharge is Fate.ENDS


def _at_the_bedside(state: Snapshot, episode: Episode, now: datetime) -> Iterator[Duty]:
    """A review while an alert is unanswered, and overdue observations of an urgent patient."""
    stands = state.standing_of(episode)
    alerts = (one for one in state.alerts if one.episode_id == episode.id)
    if any(not (alert.answered_at or alert.is_void) for alert in alerts):
        yield Duty(TaskKind.REVIEW, episode, urgency=stands.urgency)
    due_at = stands.observations_due_at
    if due_at and due_at <= now and is_urgent(stands.urgency):
        charter_id = next((one.recorded_by_id for one in sets_of(state, episode)), None)
        yield Duty(TaskKind.OBSERVATIONS, episode, urgency=stands.urgency, first_id=charter_id)


def _of_waiting(state: Snapshot, one: Waiting) -> Duty | None:
    episode, kind, subject = state.episode(one.episode_id), one.kind, one.subject
    if kind in (TaskKind.CRITICAL, TaskKind.TELL):
        return Duty(kind, episode, subject, page_id=one.scan_id, signer_id=one.person_id)
    if kind == TaskKind.TAKE_CT:
        urgency = raised_urgency(one.grade, state.standing_of(episode).urgency)
        return (
            None if one.scan_id else Duty(kind, episode, subject, urgency, first_id=one.person_id)
        )
    if one.due_on:
        due_at = datetime.combine(one.due_on, RECALLS_FALL_DUE_AT, state.patient.zone)
        return Duty(kind, episode, subject, due_at=due_at)
    if one.grade:
        urgency = Urgency.EMERGENCY if one.grade == Advice.EMERGENCY else Urgency.URGENT
        return Duty(kind, episode, subject, urgency)
    return Duty(kind, episode, subject)


def _of_results(state: Snapshot) -> Iterator[Duty]:
    for result in one_for_each_critical_sample(state):
        episode, subject = state.episode(result.episode_id), Subject("lab_result", result.id)
        yield Duty(TaskKind.CRITICAL_RESULT, episode, subject, Urgency.URGENT)


def _of_scans(state: Snapshot) -> Iterator[Duty]:
    for scan in state.scans:
        if counts(scan) and not scan.is_signed:
            episode = state.episode(scan.episode_id)
            yield Duty(
                TaskKind.READ,
                episode,
                Subject("scan", scan.id),
                _urgency_to_read(state, episode, scan),
                radiology_of(state, episode, scan.facility_id),
                holder_id=scan.claimed_by_id,
                page_id=scan.id,
            )


def _urgency_to_read(state: Snapshot, episode: Episode, scan: Scan) -> str:
    """The urgency of the scan's request or of its patient, and one level more for a large finding.

    If a later scan exists, only the request counts.
    """
    stands, urgency = state.standing_of(episode), Urgency.ROUTINE.value
    is_latest = scan.id in (stands.scan_id, stands.xray_id)
    is_earlier = not is_latest and scan.acquired_at is not None  # An undated one may be new.
    if episode.closed_at is None:
        requests = (one for one in state.waiting if one.kind == TaskKind.TAKE_CT)
        urgency = most_urgent(urgency, *(one.grade for one in requests if one.scan_id == scan.id))
        urgency = urgency if is_earlier else raised_urgency(urgency, stands.urgency)
    if scan.large_finding and not is_earlier:
        return Urgency.EMERGENCY if is_urgent(urgency) else Urgency.URGENT
    return urgency


def _of_referrals(state: Snapshot) -> Iterator[Duty]:
    for referral in state.referrals:
        if referral.state in UNDECIDED:
            yield Duty(
                TaskKind.ACKNOWLEDGE if referral.state == State.SENT else TaskKind.DECIDE,
                state.episode(referral.episode_id),
                Subject("referral", referral.id),
                referral.urgency,
                referral.receivers,
                holder_id=referral.owner_id,
                page_id=referral.id,
            )


def _of_the_plan(state: Snapshot, now: datetime) -> Iterator[Duty]:
    has_task = any(task.kind == TaskKind.MISSED_READING for task in state.open_tasks)
    if (plan := state.plan) and has_missed_a_reading(state, plan, now, has_task=has_task):
        yield Duty(
            TaskKind.MISSED_READING, state.episode(plan.episode_id), Subject("plan", plan.id)
        )


def _set_by_someone(state: Snapshot) -> Iterator[Duty]:
    for task in state.open_tasks:
        if task.kind == TaskKind.TODO:
            yield Duty(task.kind, state.episode(task.episode_id), task.subject, due_at=task.due_at)


def _after_death(state: Snapshot, now: datetime) -> Iterator[Duty]:
    """Those who last had the patient phone the family, for as long as they can see the chart."""
    calls = [one for one in state.open_tasks if one.kind == TaskKind.PHONE_FAMILY]
    task = min(calls, key=lambda one: (one.due_at, one.id), default=None)  # A merge can leave two.
    died_in = task.episode_id if task else state.cause.subjects.get("patient_death")
    if not (state.patient.died_at and died_in):
        return
    episode = state.episode(died_in)
    party = state.stay_of(episode).party
    if episode.outcome != Outcome.DIED and state.plans:
        party = Party(state.plans[0].facility_id, state.plans[0].team_id)
    teams = {grant.team_id for grant in state.grants if is_current(grant, now)}
    if party.team_id is None or party.team_id not in teams:
        party = responsible_for(state, episode).party
    holder_id = None if task else state.cause.actor_id
    yield Duty(TaskKind.PHONE_FAMILY, episode, party=party, holder_id=holder_id)
