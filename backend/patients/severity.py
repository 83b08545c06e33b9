"""How ill a patient is: NEWS2, the WHO class and the urgency. None depends on the CT stage."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from backend.core.choices import Choices
from backend.core.choices import gettext_noop as _
from backend.patients import support as oxygen
from backend.patients.news2 import FROM_AGE_YEARS, RESPIRATION, Consciousness, News2, score
from backend.patients.support import NO_SUPPORT, TARGETS, Support, Usual, support_of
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


class Concern(Choices):
    """What NEWS2 does not show. Each opens a review as it appears."""

    # On air, or on their usual support. It is no concern, but shows that later oxygen is a rise.
    ON_AIR = "on_air"
    OXYGEN = "oxygen", _("Needs more oxygen than usual")
    MUCH_OXYGEN = "much_oxygen", _("Needs 40 per cent oxygen, or 5 L/min, or more")
    HIGH_OXYGEN = "high_oxygen", _("Needs high flow, 60 per cent oxygen, or 10 L/min, or more")
    VENTILATED = "ventilated", _("Needs CPAP, NIV or a ventilator")
    OVER_TARGET = "over_target", _("Over the SpO₂ target, on oxygen")
    # The emergency signs, where NEWS2 does not apply
    LOW_SPO2 = "low_spo2", _("SpO₂ is under 92")
    LOW_PRESSURE = "low_pressure", _("Blood pressure is low for their age")
    NOT_ALERT = "not_alert", _("Not alert")
    DISTRESS = "distress", _("Severe respiratory distress")
    CRITICAL = "critical", _("ARDS, sepsis or septic shock")


class Limit(NamedTuple):
    """A sign from `low` to `high` makes a patient this urgent."""

    sign: str
    low: int
    high: int
    urgency: Urgency
    concern: Concern | None = None


# By `Support`. Each level has the concerns of those below it too.
RISES = (Concern.OXYGEN, Concern.MUCH_OXYGEN, Concern.HIGH_OXYGEN, Concern.VENTILATED)
URGENCY_OF_SUPPORT = ("", "", Urgency.URGENT, Urgency.EMERGENCY, Urgency.EMERGENCY)
CHILDS_URGENCY_OF_SUPPORT = ("", Urgency.URGENT, *URGENCY_OF_SUPPORT[2:])
# NICE NG51's high risk. Each row is: under this age, this many breaths or this pulse, or more.
CHILDS_RATES = (
    *((1, 60, 160), (3, 50, 150), (5, 40, 140)),
    *((6, 29, 130), (8, 27, 120), (12, 25, 115), (FROM_AGE_YEARS, 25, 131)),
)
SLOW_PULSE_UNDER, SLOW_PULSE_UNTIL_YEARS = 60, 12
NO_TOP = 999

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
    """The urgency of a request, raised to the patient's own if they are urgent or an emergency."""
    return most_urgent(urgency, by_patient) if is_urgent(by_patient) else urgency


@dataclass(frozen=True)
class Who:
    at_least: WhoClass
    certain: bool  # False when a missing value, or a reading on oxygen, leaves worse possible


@dataclass(frozen=True)
class Judgements:
    """What is known of the patient, besides their vital signs."""

    age_years: int | None = None
    pregnant: bool = False
    scale_2: bool = False
    pneumonia: bool | None = None
    distress: bool = False
    critical: bool = False
    chosen_urgency: str = ""
    urgency_at_merge: str = ""  # It stands until the patient is next charted.
    usual: Usual = NO_SUPPORT

    @property
    def is_child(self) -> bool:
        return self.age_years is not None and self.age_years < FROM_AGE_YEARS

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
    concerns: tuple[Concern, ...]

    @property
    def shown_concerns(self) -> list[Concern]:
        return worth_saying(self.concerns)


def worth_saying(codes: Collection[str]) -> list[Concern]:
    """Of the rises in support, only the highest."""
    unsaid = [Concern.ON_AIR, *[one for one in RISES if one in codes][:-1]]
    return [one for one in Concern if one in codes and one not in unsaid]


def assess(
    newest_first: Sequence[VitalSet], known: Judgements, *, since: datetime, now: datetime
) -> Severity:
    """The one answer to "how ill is this patient now?". `since` is when the episode began."""
    vitals = standing_vitals(newest_first, scale_2=known.scale_2, now=now)
    points, who = score(vitals, scale_2=known.scale_2), who_class(vitals, known)
    by_signs = _by_news2 if known.news2_applies else _without_news2
    urgency = most_urgent(
        by_signs(vitals, points, who, known),
        beyond_news2(vitals, known),
        known.chosen_urgency,
        known.urgency_at_merge,
    )
    is_well = urgency == Urgency.ROUTINE and known.news2_applies and points.total == 0
    last_at = min(newest_first[0].counts_from if newest_first else since, now)
    return Severity(
        vitals,
        points if known.news2_applies and newest_first else None,
        None if known.is_child and not known.critical else who,
        urgency,
        last_at + (OBSERVE_AT_NEWS2_OF_0 if is_well else OBSERVE_EVERY[urgency]),
        _concerns(vitals, known, any(one.on_oxygen is not None for one in newest_first)),
    )


def beyond_news2(vitals: StandingVitals, known: Judgements) -> str:
    """The urgency that a set calls for whatever it scores. It may be none."""
    urgencies = [
        _urgencies_of_support(known)[support_of(vitals, known.usual)],
        *(limit.urgency for limit in _limits_passed(vitals, known)),
        Urgency.EMERGENCY if vitals.consciousness in _not_alert(known) else "",
    ]
    return most_urgent(*urgencies) if any(urgencies) else ""


def table_beyond_news2(known: Judgements) -> dict[str, Any]:
    """All that `beyond_news2` goes by, as JSON."""
    return {
        "support": oxygen.table(known.usual),
        "by_support": _urgencies_of_support(known),
        "limits": [limit._asdict() for limit in _limits(known)],
        "by_consciousness": dict.fromkeys(_not_alert(known), Urgency.EMERGENCY),
        "levels": Urgency.values,
    }


def who_class(vitals: StandingVitals, known: Judgements) -> Who:
    """The WHO class of an adult. Critical is ARDS, sepsis, septic shock or ventilation.

    Severe is distress, SpO2 under 90% (88% on scale 2), 40% oxygen or 5 L/min or more, or over 30
    breaths a minute unless pneumonia is ruled out. Any other pneumonia is moderate.
    """
    support = support_of(vitals, known.usual)
    if known.critical or support is Support.VENTILATED:
        return Who(WhoClass.CRITICAL, certain=True)
    is_hypoxic = vitals.spo2 is not None and vitals.spo2 < (88 if known.scale_2 else 90)
    is_fast = (vitals.respiration or 0) > 30 and known.pneumonia is not False
    if known.distress or is_hypoxic or is_fast or support >= Support.MUCH:
        return Who(WhoClass.SEVERE, certain=True)
    if not known.pneumonia:
        return Who(WhoClass.MILD, certain=known.pneumonia is False)
    is_on_air = vitals.spo2_on_oxygen is False
    return Who(WhoClass.MODERATE, certain=is_on_air and vitals.respiration is not None)


def _by_news2(vitals: StandingVitals, points: News2, who: Who, known: Judgements) -> Urgency:
    if points.total >= 7 or known.critical:
        return Urgency.EMERGENCY
    if points.total >= 5 or points.has_single_3 or who.at_least == WhoClass.SEVERE:
        return Urgency.URGENT
    return Urgency.ROUTINE if points.complete else Urgency.UNASSESSED


def _without_news2(vitals: StandingVitals, points: News2, who: Who, known: Judgements) -> Urgency:
    if known.distress or known.critical:
        return Urgency.EMERGENCY
    if known.pregnant and (who.at_least == WhoClass.SEVERE or points.has_single_3):
        return Urgency.URGENT
    return Urgency.ROUTINE if known.chosen_urgency else Urgency.UNASSESSED


def _urgencies_of_support(known: Judgements) -> Sequence[str]:
    return CHILDS_URGENCY_OF_SUPPORT if known.is_child else URGENCY_OF_SUPPORT


def _not_alert(known: Judgements) -> list[Consciousness]:
    """The states that are an emergency, whatever the score."""
    if known.news2_applies:
        return [Consciousness.PAIN, Consciousness.UNRESPONSIVE]
    return [one for one in Consciousness if one is not Consciousness.ALERT]


def _limits(known: Judgements) -> list[Limit]:
    if known.news2_applies:
        return []
    limits = [
        Limit("spo2", 0, 91, Urgency.EMERGENCY, Concern.LOW_SPO2),
        Limit("spo2", 92, 94, Urgency.URGENT),
    ]
    if known.is_child and (age := known.age_years) is not None:
        breaths, pulse = next(rates for under, *rates in CHILDS_RATES if age < under)
        lowest_pressure = 70 + 2 * min(age, 10)
        limits += [
            Limit("systolic", 0, lowest_pressure - 1, Urgency.EMERGENCY, Concern.LOW_PRESSURE),
            Limit("respiration", breaths, NO_TOP, Urgency.URGENT),
            Limit("pulse", pulse, NO_TOP, Urgency.URGENT),
        ]
        if age < SLOW_PULSE_UNTIL_YEARS:
            limits.append(Limit("pulse", 0, SLOW_PULSE_UNDER - 1, Urgency.URGENT))
        # NG51 has apnoea as high risk. No child breathes as slowly as an adult's worst band.
        limits.append(Limit("respiration", 0, int(RESPIRATION[0][0]), Urgency.URGENT))
    return limits


def _limits_passed(vitals: StandingVitals, known: Judgements) -> list[Limit]:
    values = ((limit, getattr(vitals, limit.sign)) for limit in _limits(known))
    return [
        limit for limit, value in values if value is not None and limit.low <= value <= limit.high
    ]


def _concerns(vitals: StandingVitals, known: Judgements, was_said: bool) -> tuple[Concern, ...]:
    """`was_said` is whether any set says air or oxygen. "On air" counts here however old it is."""
    support = support_of(vitals, known.usual)
    is_given_oxygen = vitals.on_oxygen and vitals.spo2_on_oxygen and (support or known.usual.flow)
    is_over_target = known.scale_2 and (vitals.spo2 or 0) > TARGETS[True][1]
    found = {
        Concern.ON_AIR: was_said and not support,
        **dict.fromkeys(RISES[:support], True),
        Concern.OVER_TARGET: is_over_target and bool(is_given_oxygen),
    }
    if not known.news2_applies:
        found |= {one.concern: True for one in _limits_passed(vitals, known) if one.concern}
        found[Concern.NOT_ALERT] = vitals.consciousness in _not_alert(known)
        found |= {Concern.DISTRESS: known.distress, Concern.CRITICAL: known.critical}
    return tuple(one for one in Concern if found.get(one))
