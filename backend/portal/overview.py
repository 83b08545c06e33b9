"""What the patient is told. Everything that the page or the API shows a patient comes from here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from backend.home.advice import StandingAdvice, bearing_on_advice, standing_advice
from backend.home.models import Letter, MonitoringPlan, Pass
from backend.patients.episode_states import Outcome
from backend.patients.models import Episode
from backend.patients.responsibility import responsible_for
from backend.portal.results import Result, result_of
from backend.portal.wording import (
    AT_HOME,
    BACK_IN_TRIAGE,
    MOVED_ON,
    NO_LONGER_WATCHED,
    NOT_FOLLOWED,
    REFERRAL_STEPS,
    REGISTERED,
    RESULT_READY,
    RING_US,
    SCAN_STEPS,
    WATCHED,
    Said,
)
from backend.referrals.states import State
from backend.reports.models import Report
from backend.reports.recalls import dates_for_patient
from backend.reports.selectors import released_ct, standing_ct
from backend.scans.models import Status
from backend.ward.models import Note

UPDATES_SHOWN, EARLIER_SHOWN = 5, 5


@dataclass(frozen=True)
class Step:
    title: str
    next: str


@dataclass(frozen=True)
class Earlier:
    """An episode that is over. Its medicines and instructions are never shown."""

    began_at: datetime
    ended_at: datetime | None
    summary: str  # From its letter
    result: Result | None


@dataclass(frozen=True)
class Overview:
    cared_for: str  # The patient's name, if the reader is a carer
    steps: list[Step]  # The last is where things stand.
    phone: str
    emergency_number: str
    says_only_to_ring: bool = False  # After a death. Then nothing below is filled in.
    place: str = ""  # Empty once the episode has ended
    updates: Sequence[Note] = ()  # For the family, newest first
    result: Result | None = None
    result_withdrawn: bool = False
    earlier_result: Result | None = None  # In place of `result`, when a later one was withdrawn
    follow_ups: Sequence[date] = ()
    letter: Letter | None = None  # Only while it is in force
    letter_withdrawn: bool = False
    plan: MonitoringPlan | None = None  # While it runs
    advice: StandingAdvice | None = None
    is_watched: bool = False  # Whether anyone will be told of a reading
    emergency_spo2: int | None = None
    earlier: Sequence[Earlier] = ()  # Newest first
    episode: Episode | None = None  # The current one, if the reader follows it


def overview_of(held: Pass) -> Overview:
    """All of it is of the patient's current episode, except what is `earlier`."""
    name, patient = held.cared_for, held.patient
    episode = Episode.current_of(patient)
    phone, emergency_number = phone_for(held, episode), episode.facility.emergency_number
    if patient.died_at:
        return Overview(
            name, _steps([RING_US], name), phone, emergency_number, says_only_to_ring=True
        )
    past = held.episodes_followed().exclude(pk=episode.pk)[:EARLIER_SHOWN]
    for_anyone = Overview(
        name,
        _steps([NOT_FOLLOWED], name),
        phone,
        emergency_number,
        is_watched=patient.is_watched,
        emergency_spo2=episode.home_emergency_spo2,
        earlier=[_earlier(one, name) for one in past],
    )
    if not held.follows_now:
        own = bearing_on_advice().filter(patient=patient, sent_by=held.holder_id)
        return replace(for_anyone, advice=standing_advice(episode, own))

    report, is_withdrawn = released_ct(episode)
    result = result_of(report, name) if report else None
    letter = Letter.last_of(episode) if episode.closed_at else None
    plan = MonitoringPlan.running().filter(patient=patient).first() if episode.closed_at else None
    pairs = [REGISTERED, *_scan_steps(episode, None if is_withdrawn else report)]
    pairs += _steps_since_the_end(episode, plan) if episode.closed_at else _referral_steps(episode)
    updates = episode.notes.filter(is_for_family=True, struck_out_at=None).select_related("author")
    return replace(
        for_anyone,
        episode=episode,
        steps=_steps(pairs, name),
        place="" if episode.closed_at else episode.stay.place.name,
        updates=list(updates[:UPDATES_SHOWN]),
        result=None if is_withdrawn else result,
        result_withdrawn=is_withdrawn,
        earlier_result=result if is_withdrawn else None,
        follow_ups=dates_for_patient(patient),
        letter=letter if letter and not letter.withdrawn_at else None,
        letter_withdrawn=bool(letter and letter.withdrawn_at),
        plan=plan,
        advice=standing_advice(episode),
    )


def phone_for(held: Pass, episode: Episode) -> str:
    """Of whoever has the patient in their current episode or, after a death, last had them."""
    if not (held.follows_now or held.patient.died_at):  # A team's number would say where they are.
        return held.patient.facility.phone
    if not held.patient.died_at:
        return responsible_for(episode).phone
    plan = None if episode.outcome == Outcome.DIED else episode.monitoringplans.first()
    return plan.team.phone if plan else episode.stay.place.phone


def _steps(pairs: Iterable[tuple[Said, Said]], name: str) -> list[Step]:
    return [Step(title.of(name), then.of(name)) for title, then in pairs]


def _earlier(episode: Episode, name: str) -> Earlier:
    letter, (report, is_withdrawn) = Letter.last_of(episode), released_ct(episode)
    summary = letter.summary if letter and not letter.withdrawn_at else ""
    result = result_of(report, name) if report and not is_withdrawn else None
    return Earlier(episode.created_at, episode.closed_at, summary, result)


def _referral_steps(episode: Episode) -> list[tuple[Said, Said]]:
    if (referral := episode.referrals.filter(sent_at__isnull=False).first()) is None:
        return []
    is_back = referral.state == State.ARRIVED and episode.stay.team_id is None
    return [BACK_IN_TRIAGE if is_back else REFERRAL_STEPS[State(referral.state)]]


def _steps_since_the_end(episode: Episode, plan: MonitoringPlan | None) -> list[tuple[Said, Said]]:
    if plan:
        return [AT_HOME, WATCHED]
    if episode.outcome != Outcome.HOME:
        return [MOVED_ON]
    return [AT_HOME, NO_LONGER_WATCHED] if episode.monitoringplans.exists() else [AT_HOME]


def _scan_steps(episode: Episode, released: Report | None) -> list[tuple[Said, Said]]:
    """Of the CT that stands. One that has no result does not take its place."""
    ct, received = standing_ct(episode), SCAN_STEPS[Status.QUEUED]
    scan = None if ct.is_withdrawn else ct.scan
    is_coming = ct.pending and ct.pending.status in (Status.QUEUED, Status.RUNNING)
    if ct.pending and (is_coming or scan is None):
        step = SCAN_STEPS[ct.pending.status]
    elif scan:
        step = RESULT_READY if released and released.scan == scan else SCAN_STEPS[Status.READY]
    else:
        return []
    return [step] if step[0] == received[0] else [received, step]
