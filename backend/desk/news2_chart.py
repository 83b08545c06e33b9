"""The observation chart: signs down the side, time across, and each cell with its points."""

from dataclasses import dataclass
from typing import Any

from django.utils.formats import localize
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from backend.patients.models import Episode, Observation
from backend.patients.news2 import SIGNS, Consciousness
from backend.patients.oxygen import oxygen_in_words

MOST_SETS = 10
NAMES = {
    "respiration": _("Breaths"),
    "spo2": "SpO₂",
    "on_oxygen": _("Oxygen"),
    "systolic": _("Pressure"),
    "pulse": _("Pulse"),
    "consciousness": _("Awareness"),
    "temperature": "°C",
}
ALERTNESS = {
    Consciousness.ALERT: _("Alert"),
    Consciousness.CONFUSED: pgettext_lazy("short", "Confused"),
    Consciousness.VOICE: pgettext_lazy("short", "Voice"),
    Consciousness.PAIN: pgettext_lazy("short", "Pain"),
    Consciousness.UNRESPONSIVE: pgettext_lazy("short", "None"),
}


@dataclass(frozen=True)
class Cell:
    value: str
    points: int | None


@dataclass(frozen=True)
class News2Chart:
    sets: list[Observation]  # Oldest first
    rows: list[tuple[Any, list[Cell]]]
    totals: list[Cell]  # Empty if NEWS2 applied to none. The points are a tint, from 0 to 3.


def news2_chart(episode: Episode) -> News2Chart:
    """The last sets of observations. Each is scored alone, with no value from an earlier set."""
    sets = list(episode.observations.filter(struck_out_at=None)[:MOST_SETS])[::-1]
    scores = [one.news2 for one in sets]
    rows = [
        (
            NAMES[sign],
            [
                Cell(_shown(one, sign), score.points[sign] if score else None)
                for one, score in zip(sets, scores, strict=True)
            ],
        )
        for sign in SIGNS
    ]
    totals = [
        Cell(f"{'' if score.complete else '≥'}{score.total}", score.tint)
        if score
        else Cell("", None)
        for score in scores
    ]
    return News2Chart(sets, rows, totals if any(scores) else [])


def _shown(one: Observation, sign: str) -> str:
    if (value := getattr(one, sign)) in (None, ""):
        return ""
    if sign == "on_oxygen":
        return oxygen_in_words(one)
    if sign == "systolic" and one.diastolic:
        return f"{value}/{one.diastolic}"
    return str(ALERTNESS[value] if sign == "consciousness" else localize(value))
