"""What the patient is told. Everything that the page or the API shows a patient comes from here."""

from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext_lazy as _

from backend.home.advice import StandingAdvice, standing_advice
from backend.patients.models import Episode, Outcome
from backend.patients.responsibility import responsible_for
from backend.referrals.states import State
from backend.reports.models import Report
from backend.reports.selectors import released_ct, standing_ct
from backend.reports.stages import SignedStage
from backend.reports.wording import measured_scores
from backend.scans.models import Status

# No stage word stands alone: "early" sounds safe, and "peak" sounds over.
IN_PLAIN_WORDS = {
    SignedStage.NONE: _(
        "Your scan shows little or no sign of pneumonia. That does not rule out an infection, "
        "because a scan can look clear in the first days."
    ),
    SignedStage.EARLY: _(
        "Your scan shows some patches of inflammation in your lungs, as seen at the start of "
        "pneumonia. It can still get worse, so watch for the danger signs."
    ),
    SignedStage.PROGRESSION: _(
        "Your scan shows pneumonia that has spread within your lungs. "
        "You need to be watched closely over the next days."
    ),
    SignedStage.PEAK: _(
        "Your scan shows pneumonia that has made parts of your lungs dense. This does not mean "
        "that the worst is over. You need to be watched closely."
    ),
    SignedStage.ABSORPTION: _(
        "Your scan shows pneumonia that looks to be clearing. Recovery can take weeks, "
        "so keep watching for the danger signs."
    ),
    SignedStage.OTHER: _(
        "Your scan shows something other than the usual pattern of this pneumonia. "
        "Your doctor will talk it through with you."
    ),
}

# What has happened, and what comes next.
REGISTERED = (_("You are registered"), _("Staff will assess you, and may ask for a chest scan."))
SCAN_STEPS = {
    Status.QUEUED: (_("Scan received"), _("It is being prepared for a doctor to read.")),
    Status.RUNNING: (_("Scan received"), _("It is being prepared for a doctor to read.")),
    Status.HELD: (_("Scan received"), _("Staff are checking it before a doctor reads it.")),
    Status.READY: (_("A doctor is reviewing your scan"), _("The result will appear on this page.")),
    Status.REFUSED: (_("Your scan could not be read here"), _("Staff will tell you what is next.")),
    Status.FAILED: (_("Your scan could not be read here"), _("Staff will tell you what is next.")),
}
RESULT_READY = (_("Your result is ready"), _("Staff will talk to you about your care."))
AT_HOME = (_("You have gone home"), _("Keep watching for the danger signs."))
MOVED_ON = (
    _("Your care goes on elsewhere"),
    _("This page no longer follows it. Ask the staff who are with you now."),
)
ASKED = (_("A specialist team has been asked"), _("They will decide on your care with our staff."))
REFERRAL_STEPS = {
    State.SENT: ASKED,
    State.ACKNOWLEDGED: (_("A specialist is looking at your case"), ASKED[1]),
    State.ACCEPTED: (_("A specialist team will care for you"), _("Staff are arranging your move.")),
    State.ADVISED: (
        _("The specialists have given advice"),
        _("You do not need to move. Staff will explain."),
    ),
    State.DECLINED: (_("Staff are arranging your care"), _("Staff will tell you what is next.")),
    State.CANCELLED: (
        _("The referral to a specialist team was called off"),
        _("Staff will tell you what is next."),
    ),
    State.IN_TRANSIT: (_("You are on your way"), _("The team knows that you are coming.")),
    State.ARRIVED: (_("You are with your care team"), _("They will tell you what is next.")),
}


@dataclass(frozen=True)
class Step:
    title: str
    next: str


@dataclass(frozen=True)
class Result:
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
    steps: list[Step]  # The last is where things stand.
    result: Result | None
    result_withdrawn: bool
    earlier_result: Result | None  # In place of `result`, when a later one was withdrawn
    advice: StandingAdvice | None
    is_watched: bool  # Whether anyone will be told of a reading
    phone: str
    emergency_number: str
    emergency_spo2: int


def overview_of(episode: Episode) -> Overview:
    report, is_withdrawn = released_ct(episode)
    result, current = _result(report) if report else None, episode.patient.open_episode
    pairs = [REGISTERED, *_scan_steps(episode, report if not is_withdrawn else None)]
    if episode.closed_at:
        pairs.append(AT_HOME if episode.outcome == Outcome.HOME and not current else MOVED_ON)
    elif referral := episode.referrals.filter(sent_at__isnull=False).first():
        pairs.append(REFERRAL_STEPS[State(referral.state)])
    return Overview(
        steps=[Step(str(title), str(then)) for title, then in pairs],
        result=None if is_withdrawn else result,
        result_withdrawn=is_withdrawn,
        earlier_result=result if is_withdrawn else None,
        advice=standing_advice(episode),
        is_watched=current is not None,
        phone=responsible_for(episode).phone,
        emergency_number=episode.patient.facility.emergency_number,
        emergency_spo2=(current or episode).home_emergency_spo2,
    )


def _scan_steps(episode: Episode, released: Report | None) -> list[tuple[object, object]]:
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


def _result(report: Report) -> Result:
    found = report.result
    # If the doctor chose another stage or other scores, they did not vouch for the shares.
    agrees = (found["stage"], measured_scores(found)) == (report.stage, report.lobe_scores)
    shares = [found["sides"][side]["opacity_percent"] for side in ("right", "left")]
    is_shown = agrees and found["whole_lungs"]
    right, left = (round(share) if is_shown and share is not None else None for share in shares)
    assert report.released_at is not None
    return Result(
        explanation=str(IN_PLAIN_WORDS[SignedStage(report.stage)]),
        message=report.patient_message,
        doctor=report.signed_by.name,
        scan_made_at=report.scan.acquired_at,
        scan_when=report.scan.when,
        released_at=report.released_at,
        is_amended=report.version > 1,
        right_percent=right,
        left_percent=left,
    )
