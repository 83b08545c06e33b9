"""What the patient is told. Everything that the page or the API shows a patient comes from here."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from backend.home.advice import StandingAdvice, standing_advice
from backend.home.models import Letter, MonitoringPlan
from backend.patients.models import Episode, Note, Outcome
from backend.patients.responsibility import Party, responsible_for
from backend.portal.models import Pass
from backend.portal.wording import (
    AFTER_RESULT,
    AFTER_RESULT_AT_HOME,
    AFTER_WORSE_RESULT,
    AT_HOME,
    COURSES,
    IN_PLAIN_WORDS,
    MOVED_ON,
    NO_LONGER_WATCHED,
    REFERRAL_STEPS,
    REGISTERED,
    RESULT_READY,
    RING_US,
    SCAN_STEPS,
    WATCHED,
    Said,
)
from backend.referrals.states import State
from backend.reports.models import Course, Report
from backend.reports.recalls import released_dates
from backend.reports.selectors import released_ct, standing_ct
from backend.reports.stages import SignedStage
from backend.reports.wording import measured_scores
from backend.scans.models import Status

UPDATES_SHOWN = 5


@dataclass(frozen=True)
class Step:
    title: str
    next: str


@dataclass(frozen=True)
class Result:
    course: str  # Since the last scan, as the doctor signed it, or else empty
    headline: str  # That in words
    next_step: str
    explanation: str
    message: str
    doctor: str
    scan_made_at: datetime | None
    scan_when: str  # That or else its upload, in words
    released_at: datetime
    is_amended: bool
    # How much of each lung is affected, when that was measured and the doctor agreed with it.
    right_percent: int | None
    left_percent: int | None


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
    letter: Letter | None = None
    plan: MonitoringPlan | None = None  # While it runs
    advice: StandingAdvice | None = None
    is_watched: bool = False  # Whether anyone will be told of a reading
    emergency_spo2: int | None = None


def overview_of(held: Pass) -> Overview:
    episode, name, patient = held.episode, held.cared_for, held.patient
    emergency_number = patient.facility.emergency_number
    if fatal := patient.last_illness:
        last_plan = fatal.monitoringplans.first()
        phone = Party(fatal, last_plan.team if last_plan else fatal.responsible_team).phone
        step = Step(*(words.of(name) for words in RING_US))
        return Overview(name, [step], phone, emergency_number, says_only_to_ring=True)

    report, is_withdrawn = released_ct(episode)
    result, watched = _result(report, name) if report else None, patient.watched_episode
    party = responsible_for(episode)
    is_at_home = watched is not None and watched.closed_at is not None
    plan = MonitoringPlan.running().filter(episode=watched).first() if is_at_home else None
    pairs = [REGISTERED, *_scan_steps(episode, report if not is_withdrawn else None)]
    if episode.closed_at:
        pairs += _steps_since_the_end(episode, watched)
    elif referral := episode.referrals.filter(sent_at__isnull=False).first():
        pairs.append(REFERRAL_STEPS[State(referral.state)])
    updates = episode.notes.filter(is_for_family=True, struck_out_at=None).select_related("author")
    return Overview(
        cared_for=name,
        steps=[Step(title.of(name), then.of(name)) for title, then in pairs],
        phone=party.phone,
        emergency_number=emergency_number,
        place="" if episode.closed_at else party.name,
        updates=list(updates[:UPDATES_SHOWN]),
        result=None if is_withdrawn else result,
        result_withdrawn=is_withdrawn,
        earlier_result=result if is_withdrawn else None,
        follow_ups=released_dates(patient),
        letter=episode.letters.first() if episode.closed_at else None,
        plan=plan,
        advice=standing_advice(episode),
        is_watched=watched is not None,
        emergency_spo2=(watched or episode).home_emergency_spo2,
    )


def _steps_since_the_end(episode: Episode, watched: Episode | None) -> list[tuple[Said, Said]]:
    if watched and watched.closed_at:
        return [AT_HOME, WATCHED]
    if watched or episode.outcome != Outcome.HOME:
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


def _result(report: Report, name: str) -> Result:
    found = report.result
    # If the doctor chose another stage or other scores, they did not vouch for the shares.
    agrees = (found["stage"], measured_scores(found)) == (report.stage, report.lobe_scores)
    shares = [found["sides"][side]["opacity_percent"] for side in ("right", "left")]
    is_shown = agrees and found["whole_lungs"]
    right, left = (round(share) if is_shown and share is not None else None for share in shares)
    assert report.released_at is not None
    course = report.standing_course
    in_care = AFTER_WORSE_RESULT if course == Course.WORSE else AFTER_RESULT
    return Result(
        course=course,
        headline=str(COURSES[Course(course)]) if course else "",
        next_step=(AFTER_RESULT_AT_HOME if report.episode.closed_at else in_care).of(name),
        explanation=IN_PLAIN_WORDS[SignedStage(report.stage)].of(name),
        message=report.patient_message,
        doctor=report.signed_by.name,
        scan_made_at=report.scan.acquired_at,
        scan_when=report.scan.when,
        released_at=report.released_at,
        is_amended=report.version > 1,
        right_percent=right,
        left_percent=left,
    )
