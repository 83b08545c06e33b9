"""Where two charts differ in a clinician's decision, whoever merges them sees both and chooses."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

from django.utils import timezone
from django.utils.formats import localize
from django.utils.translation import gettext as _

from backend.home.models import MonitoringPlan
from backend.patients.episode_states import Ceiling, Isolation
from backend.patients.models import Episode, Observation, Patient
from backend.patients.severity import RANKS, assess

KEPT, DUPLICATE, SAFEST = SIDES = ("kept", "duplicate", "safest")
# From the most care to the least. A blank ceiling is full escalation.
CEILINGS = (
    Ceiling.FULL,
    Ceiling.UNDECIDED,
    "",
    Ceiling.NO_INTUBATION,
    Ceiling.WARD,
    Ceiling.COMFORT,
)
ISOLATIONS = ("", *Isolation.values)  # From the least to the most
LIMITS = ("home_seek_help_spo2", "home_emergency_spo2")


@dataclass(frozen=True)
class Choice:
    kept: Any  # Each chart's value
    duplicate: Any
    safest: Any  # What gives the higher urgency, or the more care. It is nearly always one of them.
    worded: Callable[[Any], str]

    def options(self) -> dict[str, str]:
        """By side, each distinct value in words. With only one, there is nothing to ask."""
        sides: dict[Any, str] = {}
        for side in SIDES:
            sides.setdefault(getattr(self, side), side)
        return {side: self.worded(value) for value, side in sides.items()}

    @property
    def preselected(self) -> str:
        return next(side for side in SIDES if getattr(self, side) == self.safest)

    def value(self, side: str | None) -> Any:
        return getattr(self, side or SAFEST)


def choices_between(kept: Patient, duplicate: Patient) -> dict[str, Choice]:
    """Each decision on which the two charts may differ, by the name of its field on the form."""
    ours, theirs = Episode.current_of(kept), Episode.current_of(duplicate)
    plans = list(MonitoringPlan.running().filter(patient__in=(kept, duplicate)))
    plans.sort(key=lambda plan: plan.patient_id != kept.pk)
    choices = {"home_limits": _limits(ours, theirs, plans)}
    if len(plans) == 2:
        closest = max(plans, key=attrgetter("times_a_day", "until"))
        choices["plan"] = Choice(plans[0], plans[1], closest, _plan_in_words)
    if ours.closed_at is None and theirs.closed_at is None:
        rivals = list(Episode.with_place().filter(patient__in=(kept, duplicate), closed_at=None))
        ceiling = min((one.ceiling for one in rivals), key=CEILINGS.index)
        isolation = max((one.isolation for one in rivals), key=ISOLATIONS.index)
        choices |= {
            "spo2_scale": Choice(
                ours.spo2_scale_2, theirs.spo2_scale_2, _safest_scale(ours, rivals), _scale_in_words
            ),
            "ceiling": Choice(ours.ceiling, theirs.ceiling, ceiling, _ceiling_in_words),
            "isolation": Choice(ours.isolation, theirs.isolation, isolation, _isolation_in_words),
        }
    return choices


def _limits(ours: Episode, theirs: Episode, plans: list[MonitoringPlan]) -> Choice:
    """The limits at home. If only one chart is open or monitored, only its limits are offered."""
    watched = {plan.patient_id for plan in plans}
    live = [one for one in (ours, theirs) if one.closed_at is None or one.patient_id in watched]
    values = [attrgetter(*LIMITS)(one) for one in live or (ours, theirs)]
    return Choice(
        values[0], values[-1], tuple(map(max, zip(*values, strict=True))), _limits_in_words
    )


def _safest_scale(episode: Episode, rivals: list[Episode]) -> bool:
    """The scale on which both charts' observations score higher. In a tie, 2 if one had it."""
    sets = list(Observation.standing().filter(episode__in=rivals))

    def gravity(is_scale_2: bool) -> tuple[int, int, bool]:
        known = replace(episode.judgements, scale_2=is_scale_2)
        severity = assess(sets, known, since=episode.created_at, now=timezone.now())
        return RANKS[severity.urgency], severity.news2.total if severity.news2 else 0, is_scale_2

    return max({one.spo2_scale_2 for one in rivals}, key=gravity)


def _limits_in_words(limits: tuple[int, int]) -> str:
    words = _("Seek help at %(seek)s%% or less, emergency at %(emergency)s%% or less")
    return words % {"seek": limits[0], "emergency": limits[1]}


def _plan_in_words(plan: MonitoringPlan) -> str:
    words = _("%(team)s, readings at %(hours)s, until %(day)s")
    return words % {"team": plan.team, "hours": plan.hours, "day": localize(plan.until)}


def _scale_in_words(is_scale_2: bool) -> str:
    return _("Scale 2, for a target of 88 to 92%") if is_scale_2 else _("Scale 1")


def _ceiling_in_words(ceiling: str) -> str:
    return str(Ceiling(ceiling).label) if ceiling else _("Not set, which means full escalation")


def _isolation_in_words(isolation: str) -> str:
    return str(Isolation(isolation).label) if isolation else _("not set")
