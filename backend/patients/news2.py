"""The National Early Warning Score 2 (Royal College of Physicians, 2017)."""

from dataclasses import dataclass
from decimal import Decimal
from math import inf
from typing import Any, Protocol

from backend.core.choices import Choices
from backend.core.choices import gettext_noop as _

FROM_AGE_YEARS = 16
SIGNS = ("respiration", "spo2", "on_oxygen", "systolic", "pulse", "consciousness", "temperature")

# Each band is (its highest value, its points).
Bands = tuple[tuple[float | Decimal, int], ...]
RESPIRATION: Bands = ((8, 3), (11, 1), (20, 0), (24, 2), (inf, 3))
SPO2_SCALE_1: Bands = ((91, 3), (93, 2), (95, 1), (inf, 0))
SPO2_SCALE_2_ON_AIR: Bands = ((83, 3), (85, 2), (87, 1), (inf, 0))
SPO2_SCALE_2_ON_OXYGEN: Bands = ((83, 3), (85, 2), (87, 1), (92, 0), (94, 1), (96, 2), (inf, 3))
SYSTOLIC: Bands = ((90, 3), (100, 2), (110, 1), (219, 0), (inf, 3))
PULSE: Bands = ((40, 3), (50, 1), (90, 0), (110, 1), (130, 2), (inf, 3))
TEMPERATURE: Bands = ((35, 3), (36, 1), (38, 0), (39, 1), (inf, 2))
OXYGEN_POINTS = 2
TINTS = ((7, 3), (5, 2))  # From these totals, the chart has the colours of these points.


class Consciousness(Choices):
    ALERT = "alert", _("Alert")
    CONFUSED = "confused", _("Newly confused")
    VOICE = "voice", _("Responds to voice")
    PAIN = "pain", _("Responds to pain")
    UNRESPONSIVE = "unresponsive", _("Unresponsive")


CONSCIOUSNESS: dict[str, int] = {
    one: 0 if one is Consciousness.ALERT else 3 for one in Consciousness
}


class Vitals(Protocol):
    @property
    def respiration(self) -> int | None: ...
    @property
    def spo2(self) -> int | None: ...
    @property
    def spo2_on_oxygen(self) -> bool | None: ...  # When the SpO2 was read
    @property
    def on_oxygen(self) -> bool | None: ...
    @property
    def systolic(self) -> int | None: ...
    @property
    def pulse(self) -> int | None: ...
    @property
    def consciousness(self) -> str: ...
    @property
    def temperature(self) -> Decimal | None: ...


@dataclass(frozen=True)
class News2:
    points: dict[str, int | None]  # None where the value is missing, which is never 0

    @property
    def total(self) -> int:
        """If the set is incomplete, the true score is at least this."""
        return sum(points or 0 for points in self.points.values())

    @property
    def complete(self) -> bool:
        return None not in self.points.values()

    @property
    def has_single_3(self) -> bool:
        return 3 in self.points.values()

    @property
    def tint(self) -> int:
        """The chart's colour for the total, as that of so many points in one cell."""
        return next((tint for least, tint in TINTS if self.total >= least), int(self.has_single_3))


def score(vitals: Vitals, *, scale_2: bool) -> News2:
    """The points for each sign, by the RCP's chart. A sign that is missing gets None."""
    return News2(
        {
            "respiration": _points(vitals.respiration, RESPIRATION),
            "spo2": _on_scale_2(vitals) if scale_2 else _points(vitals.spo2, SPO2_SCALE_1),
            "on_oxygen": None if vitals.on_oxygen is None else OXYGEN_POINTS * vitals.on_oxygen,
            "systolic": _points(vitals.systolic, SYSTOLIC),
            "pulse": _points(vitals.pulse, PULSE),
            "consciousness": CONSCIOUSNESS.get(vitals.consciousness),
            "temperature": _points(vitals.temperature, TEMPERATURE),
        }
    )


def chart(*, scale_2: bool) -> dict[str, Any]:
    """The bands as JSON, in which the last of each has no top. SpO2's are by air and oxygen."""
    on_air, on_oxygen = (
        (SPO2_SCALE_2_ON_AIR, SPO2_SCALE_2_ON_OXYGEN) if scale_2 else (SPO2_SCALE_1, SPO2_SCALE_1)
    )
    bands = {"respiration": RESPIRATION, "spo2_on_air": on_air, "spo2_on_oxygen": on_oxygen}
    bands |= {"systolic": SYSTOLIC, "pulse": PULSE, "temperature": TEMPERATURE}
    return {
        "bands": {
            name: [(None if top == inf else top, points) for top, points in rows]
            for name, rows in bands.items()
        },
        "tints": TINTS,
        "oxygen": OXYGEN_POINTS,
        "consciousness": CONSCIOUSNESS,
    }


def _on_scale_2(vitals: Vitals) -> int | None:
    """A high reading scores only on oxygen, so with that unknown it cannot be scored."""
    on_air = _points(vitals.spo2, SPO2_SCALE_2_ON_AIR)
    on_oxygen = _points(vitals.spo2, SPO2_SCALE_2_ON_OXYGEN)
    if vitals.spo2_on_oxygen is None and on_air != on_oxygen:
        return None
    return on_oxygen if vitals.spo2_on_oxygen else on_air


def _points(value: int | Decimal | None, bands: Bands) -> int | None:
    return None if value is None else next(points for top, points in bands if value <= top)
