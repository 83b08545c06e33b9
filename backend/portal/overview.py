"""What the patient is told. Everything that the page or the API shows a patient comes from here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from backend.home.advice import StandingAdvice
from backend.home.models import Letter, MonitoringPlan
from backend.patients.episode_states import Outcome
from backend.patients.models import Episode
from backend.portal.results import Result, result_of
from backend.portal.situation import Setting, Situation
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
from backend.reports.diagnoses import gravity_rank
from backend.reports.loose_ends import STILL_TO_BE_READ
from backend.reports.models import Report
from backend.reports.recalls import dates_for_patient
from backend.reports.selectors import released_among, released_reports, scans_with_reports
from backend.reports.standing import that_stands
from backend.scans.modality import Modality
from backend.scans.models import Scan, Status
from backend.ward.models import Note

UPDATES_SHOWN, EARLIER_SHOWN = 5, 5
AWAITED = [SCAN_STEPS[status] for status in STILL_TO_BE_READ]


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
    results: Sequence[Result]

    @property
    def result(self) -> Result | None:
        return _gravest(self.results)


@dataclass(frozen=True)
class Overview:
    cared_for: str  # The patient's name, if the reader is a carer
    steps: list[Step]  # The last is where things stand.
    phone: str
    emergency_number: str
    says_only_to_ring: bool = False  # After a death. Then nothing below is filled in.
    scan_step: Step | None = None  # Where the scan stands, if the last step is about something else
    setting: Setting = Setting.UNKNOWN
    place: str = ""  # Empty once the episode has ended
    updates: Sequence[Note] = ()  # For the family, newest first
    results: Sequence[Result] = ()  # The CT's and the X-ray's, the gravest first
    result_withdrawn: bool = False
    earlier_results: Sequence[Result] = ()  # Shown because a later result was withdrawn
    follow_ups: Sequence[date] = ()
    letter: Letter | None = None  # Only while it is in force
    letter_withdrawn: bool = False
    plan: MonitoringPlan | None = None  # While it runs
    advice: StandingAdvice | None = None
    is_watched: bool = False  # Whether anyone will be told of a reading
    emergency_spo2: int | None = None
    earlier: Sequence[Earlier] = ()  # Newest first
    episode: Episode | None = None  # The current one, if the reader follows it

    @property
    def result(self) -> Result | None:
        return _gravest(self.results)

    @property
    def earlier_result(self) -> Result | None:
        return _gravest(self.earlier_results)


def _gravest(results: Sequence[Result]) -> Result | None:
    """Of two that are equally grave, the CT's."""
    ct_first = sorted(results, key=lambda result: result.modality != Modality.CT)
    return min(ct_first, key=lambda result: gravity_rank(result.diagnoses), default=None)


def overview_of(situation: Situation) -> Overview:
    """Everything but `earlier` is about the patient's current episode."""
    held, patient, episode = situation.held, situation.patient, situation.episode
    name, phone = held.cared_for, situation.phone
    emergency_number = episode.facility.emergency_number
    if patient.died_at:
        return Overview(
            name, _steps([RING_US], name), phone, emergency_number, says_only_to_ring=True
        )
    past = held.episodes_followed().exclude(pk=episode.pk)[:EARLIER_SHOWN]
    basics = Overview(
        name,
        _steps([NOT_FOLLOWED], name),
        phone,
        emergency_number,
        advice=situation.advice,
        is_watched=situation.is_watched,
        emergency_spo2=episode.home_emergency_spo2,
        earlier=[_earlier(one, name) for one in past],
    )
    if not situation.is_followed:
        return basics

    scans = list(scans_with_reports(episode))
    released = released_among(scans)
    letter = Letter.last_of(episode) if episode.closed_at else None
    plan = situation.plan if episode.closed_at else None
    of_scan = _scan_steps(scans, released.current)
    since = _steps_since_the_end(episode, plan) if episode.closed_at else _referral_steps(episode)
    # The scan's step shows beside a later one. Once they have left, only if a result is awaited.
    beside = [one for one in of_scan[-1:] if since and (one in AWAITED or not episode.closed_at)]
    updates = episode.notes.filter(is_for_family=True, struck_out_at=None).select_related("author")
    return replace(
        basics,
        episode=episode,
        steps=_steps([REGISTERED, *of_scan, *since], name),
        scan_step=_steps(beside, name)[0] if beside else None,
        setting=situation.setting,
        place="" if episode.closed_at else episode.stay.place.name,
        updates=list(updates[:UPDATES_SHOWN]),
        results=[result_of(report, name) for report in released.current],
        result_withdrawn=released.is_any_withdrawn,
        earlier_results=[result_of(report, name) for report in released.earlier],
        follow_ups=dates_for_patient(patient),
        letter=letter if letter and not letter.withdrawn_at else None,
        letter_withdrawn=bool(letter and letter.withdrawn_at),
        plan=plan,
    )


def _steps(pairs: Iterable[tuple[Said, Said]], name: str) -> list[Step]:
    return [Step(title.of(name), then.of(name)) for title, then in pairs]


def _earlier(episode: Episode, name: str) -> Earlier:
    letter = Letter.last_of(episode)
    summary = letter.summary if letter and not letter.withdrawn_at else ""
    results = [result_of(report, name) for report in released_reports(episode).current]
    return Earlier(episode.created_at, episode.closed_at, summary, results)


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


def _scan_steps(scans: list[Scan], released: list[Report]) -> list[tuple[Said, Said]]:
    """The steps of one scan, CT or X-ray: one that awaits its result, or else the latest."""
    latest = filter(None, (_scan_to_tell_of(scans, modality) for modality in Modality))
    ready = [report.scan for report in released]

    def precedence(scan: Scan) -> tuple[bool, datetime]:
        return scan not in ready and scan.status in STILL_TO_BE_READ, scan.created_at

    if (scan := max(latest, key=precedence, default=None)) is None:
        return []
    received = SCAN_STEPS[Status.QUEUED]
    step = RESULT_READY if scan in ready else SCAN_STEPS[scan.status]
    return [step] if step[0] == received[0] else [received, step]


def _scan_to_tell_of(scans: list[Scan], modality: Modality) -> Scan | None:
    """A scan that is being analysed, or else the one that stands, or else one with no result."""
    stands = that_stands(scans, modality)
    scan, pending = None if stands.is_withdrawn else stands.scan, stands.pending
    is_coming = pending and pending.status in (Status.QUEUED, Status.RUNNING)
    return pending if is_coming or scan is None else scan
