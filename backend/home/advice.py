"""What a patient at home is told to do. The phone gets the same limits, for when it is offline."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from backend.home.models import MEASURED, Drinking, HomeReading, MonitoringPlan
from backend.home.states import Advice
from backend.patients.models import Episode

SYMPTOMS = ("danger_signs", "feels_worse")
SIGNS = (*MEASURED, "diastolic", *SYMPTOMS)
USUAL_SYSTOLIC = (90, 220)  # An adult's, where the plan sets none. NEWS2 gives these 3 points.
EMERGENCY_SYSTOLIC, HIGH_DIASTOLIC = 80, 120


@dataclass(frozen=True)
class Limit:
    """A sign from `low` to `high` calls for `advice`. A ticked box counts as 1."""

    sign: str
    low: float
    high: float
    advice: Advice


@dataclass(frozen=True)
class StandingAdvice:
    advice: Advice
    taken_at: datetime  # When the reading that calls for it was taken
    rests_on_symptoms: bool
    by_sign: dict[str, str]


def limits_for(episode: Episode | None) -> list[Limit]:
    """The limits that apply to this patient, the gravest advice first.

    With no episode they are an adult's usual ones. A child has no limits of pulse, and limits of
    pressure only if the plan sets them. Units: SpO2 in %, pulse a minute, °C, mmHg and kg.
    """
    spo2 = episode or Episode()
    limits = [
        Limit("danger_signs", 1, 1, Advice.EMERGENCY),
        Limit("spo2", 0, spo2.home_emergency_spo2, Advice.EMERGENCY),
        Limit("pulse", 0, 40, Advice.EMERGENCY),
        Limit("pulse", 131, 999, Advice.EMERGENCY),
        Limit("feels_worse", 1, 1, Advice.SEEK_HELP),
        Limit("spo2", 0, spo2.home_seek_help_spo2, Advice.SEEK_HELP),
        Limit("pulse", 111, 130, Advice.SEEK_HELP),
        Limit("temperature", 0, 35, Advice.SEEK_HELP),
        Limit("temperature", 39.1, 99, Advice.SEEK_HELP),
        Limit("drinking", Drinking.HARDLY, Drinking.HARDLY, Advice.SEEK_HELP),
    ]
    is_child = bool(episode and episode.is_child)
    limits = [one for one in limits if one.sign != "pulse" or not is_child]
    limits += _further_limits(MonitoringPlan.of(episode.patient) if episode else None, is_child)
    return sorted(limits, key=lambda one: -_rank(one.advice))


def _further_limits(plan: MonitoringPlan | None, is_child: bool) -> Iterator[Limit]:
    """The limits of blood pressure and weight."""
    asked = plan.further_signs if plan else {}
    if not is_child:
        low, high = asked.get("systolic", (None, None))
        low, high = low or USUAL_SYSTOLIC[0], high or USUAL_SYSTOLIC[1]
        asked = asked | {"systolic": (low, high)}
        # A clinician who sets a lower limit knows that this patient lives with a low pressure.
        yield Limit("systolic", 0, min(EMERGENCY_SYSTOLIC, low - 10), Advice.EMERGENCY)
        yield Limit("diastolic", HIGH_DIASTOLIC, 999, Advice.SEEK_HELP)
    for sign, (low, high) in asked.items():
        if low:
            yield Limit(sign, 0, float(low), Advice.SEEK_HELP)
        if high:
            yield Limit(sign, float(high), 999, Advice.SEEK_HELP)


def advise(limits: list[Limit], signs: Mapping[str, Any]) -> Advice:
    """The advice of the first limit that a sign falls within. A missing sign is skipped."""
    for limit in limits:
        if (value := signs.get(limit.sign)) is not None and limit.low <= float(value) <= limit.high:
            return limit.advice
    return Advice.CARRY_ON


def bearing_on_advice() -> QuerySet[HomeReading]:
    """The readings that `standing_advice` needs, newest first.

    They go back to each patient's oldest unanswered reading that told them to get help.
    """
    alarming = HomeReading.objects.filter(answered_by=None).exclude(advice=Advice.CARRY_ON)
    since = alarming.filter(patient=OuterRef("patient"), counts_from__lte=OuterRef("counts_from"))
    return HomeReading.objects.filter(Exists(since))


def standing_advice(
    episode: Episode, readings: Iterable[HomeReading] | None = None
) -> StandingAdvice | None:
    """The gravest advice that still applies, or None if the patient need do nothing.

    Advice stands until its sign is measured again or a clinician answers. Changing a limit can
    lower it, but never raises it. `episode` is the patient's current one. A caller that has already
    fetched `bearing_on_advice` passes those `readings`.
    """
    latest: dict[str, HomeReading] = {}
    for reading in (
        bearing_on_advice().filter(patient=episode.patient_id) if readings is None else readings
    ):
        for sign in SIGNS:
            if getattr(reading, sign) or (sign in SYMPTOMS and reading.feels_better):
                latest.setdefault(sign, reading)
    # A reading that nobody was told of stops counting once the patient starts a new episode.
    limits, came_at = limits_for(episode), episode.created_at
    standing = {
        sign: min(reading.advice, advise(limits, {sign: getattr(reading, sign)}), key=_rank)
        for sign, reading in latest.items()
        if reading.answered_by_id is None and (reading.task_kind or reading.created_at > came_at)
    }
    gravest = max(standing, key=lambda sign: _rank(standing[sign]), default=None)
    if gravest is None or standing[gravest] == Advice.CARRY_ON:
        return None
    has_symptoms = any(standing.get(sign, Advice.CARRY_ON) != Advice.CARRY_ON for sign in SYMPTOMS)
    return StandingAdvice(
        Advice(standing[gravest]), latest[gravest].taken_at, has_symptoms, standing
    )


def _rank(advice: str) -> int:
    return Advice.values.index(advice)
