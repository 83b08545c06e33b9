"""How ill a patient is: NEWS2, the WHO class and the urgency. None depends on the CT stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from backend.core.choices import Choices
from backend.core.choices import gettext_noop as _
from backend.patients.news2 import Consciousness, News2, score
from backend.patients.vitals import StandingVitals, VitalSet, standing_vitals


class WhoClass(Choices):
    MILD = "mild", _("Mild")
    MODERATE = "moderate", _("Moderate")
    SEVERE = "severe", _("Severe")
    CRITICAL = "critical", _("Critical")


class Urgency(Choices):
    """From least to most. A patient not yet assessed comes before those known to be stable."""

    ROUTINE = "routine", _("Routine")
    UNASSESSED = "unassessed", _("Not yet assessed")
    URGENT = "urgent", _("Urgent")
    EMERGENCY = "emergency", _("Emergency")


OBSERVE_EVERY = {
    Urgency.EMERGENCY: timedelta(minutes=30),
    Urgency.URGENT: timedelta(hours=1),
    Urgency.UNASSESSED: timedelta(hours=1),
    Urgency.ROUTINE: timedelta(hours=4),
}
OBSERVE_AT_NEWS2_OF_0 = timedelta(hours=12)
RANKS = {urgency.value: rank for rank, urgency in enumerate(Urgency)}


def most_urgent(*urgencies: str) -> Urgency:
    return Urgency(max(filter(None, urgencies), key=RANKS.__getitem__))


def outranks(urgency: str, other: str) -> bool:
    return most_urgent(urgency, other) != other


def is_urgent(urgency: str) -> bool:
    return urgency in (Urgency.URGENT, Urgency.EMERGENCY)


def raised_urgency(urgency: str, by_patient: str) -> str:
    """What is asked for a patient is never less urgent than they are."""
    return most_urgent(urgency, by_patient) if is_urgent(by_patient) else urgency


@dataclass(frozen=True)
class Who:
    at_least: WhoClass
    certain: bool  # False when a missing value, or a reading on oxygen, leaves worse possible


@dataclass(frozen=True)
class Judgements:
    """What is known of the patient, besides their vital signs."""

    is_child: bool = False
    pregnant: bool = False
    scale_2: bool = False
    pneumonia: bool | None = None
    distress: bool = False
    critical: bool = False
    chosen_urgency: str = ""
    urgency_at_merge: str = ""  # It stands until the patient is next charted.

    @property
    def news2_applies(self) -> bool:
        return not (self.is_child or self.pregnant)


@dataclass(frozen=True)
class Severity:
    vitals: StandingVitals
    news2: News2 | None  # None where it does not apply, and before the first set
    who: Who | None  # None for a child
    urgency: Urgency
    observations_due_at: datetime


def assess(
    newest_first: Sequence[VitalSet], known: Judgements, *, since: datetime, now: datetime
) -> Severity:
    """The one answer to "how ill is this patient now?". `since` is when the episode began."""
    vitals = standing_vitals(newest_first, scale_2=known.scale_2, now=now)
    points, who = score(vitals, scale_2=known.scale_2), who_class(vitals, known)
    by_signs = _by_news2 if known.news2_applies else _without_news2
    urgency = most_urgent(
        by_signs(vitals, points, who, known), known.chosen_urgency, known.urgency_at_merge
    )
    is_well = urgency == Urgency.ROUTINE and known.news2_applies and points.total == 0
    last_at = min(newest_first[0].counts_from if newest_first else since, now)
    return Severity(
        vitals,
        points if known.news2_applies and newest_first else None,
        None if known.is_child and not known.critical else who,
        urgency,
        last_at + (OBSERVE_AT_NEWS2_OF_0 if is_well else OBSERVE_EVERY[urgency]),
    )


def who_class(vitals: StandingVitals, known: Judgements) -> Who:
    """For adults. Hypoxia and distress are severe whatever is thought of pneumonia."""
    if known.critical:
        return Who(WhoClass.CRITICAL, certain=True)
    is_hypoxic = vitals.spo2 is not None and vitals.spo2 < (88 if known.scale_2 else 90)
    is_fast = (vitals.respiration or 0) > 30 and known.pneumonia is not False
    if known.distress or is_hypoxic or is_fast:
        return Who(WhoClass.SEVERE, certain=True)
    if not known.pneumonia:
        return Who(WhoClass.MILD, certain=known.pneumonia is False)
    is_on_air = vitals.spo2_on_oxygen is False
    return Who(WhoClass.MODERATE, certain=is_on_air and vitals.respiration is not None)


def _by_news2(vitals: StandingVitals, points: News2, who: Who, known: Judgements) -> Urgency:
    is_comatose = vitals.consciousness in (Consciousness.PAIN, Consciousness.UNRESPONSIVE)
    if points.total >= 7 or known.critical or is_comatose:
        return Urgency.EMERGENCY
    if points.total >= 5 or points.has_single_3 or who.at_least == WhoClass.SEVERE:
        return Urgency.URGENT
    return Urgency.ROUTINE if points.complete else Urgency.UNASSESSED


def _without_news2(vitals: StandingVitals, points: News2, who: Who, known: Judgements) -> Urgency:
    spo2 = 100 if vitals.spo2 is None else vitals.spo2
    if spo2 < 92 or known.distress or known.critical or points.points["consciousness"]:
        return Urgency.EMERGENCY
    is_ill_as_adult = who.at_least == WhoClass.SEVERE or points.has_single_3
    if spo2 <= 94 or (known.pregnant and is_ill_as_adult):
        return Urgency.URGENT
    return Urgency.ROUTINE if known.chosen_urgency else Urgency.UNASSESSED
