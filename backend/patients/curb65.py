"""CURB-65, for an adult with pneumonia (Lim et al., Thorax 2003). It advises, and sets nothing."""

from collections.abc import Iterable
from dataclasses import dataclass

from backend.patients.laboratory.judging import Result, is_over, standard_value
from backend.patients.news2 import Consciousness
from backend.patients.vitals import StandingVitals

UREA_OVER_MMOL_L = 7


@dataclass(frozen=True)
class Curb65:
    points: dict[str, bool | None]  # None where the value is missing, which is never 0

    @property
    def name(self) -> str:
        return "CURB-65" if "urea" in self.points else "CRB-65"

    @property
    def total(self) -> int:
        """If it is incomplete, the true score is at least this."""
        return sum(filter(None, self.points.values()))

    @property
    def complete(self) -> bool:
        return None not in self.points.values()


def curb65(vitals: StandingVitals, newest_first: Iterable[Result], age_years: int | None) -> Curb65:
    """CURB-65, or CRB-65 if there is no urea in a known unit.

    A point each for not being alert, urea over 7 mmol/L, 30 or more breaths a minute, systolic
    under 90 or diastolic of 60 mmHg or less, and age 65 or more.
    """
    ureas = (one for one in newest_first if one.code == "urea" and standard_value(one) is not None)
    urea, breaths, awareness = next(ureas, None), vitals.respiration, vitals.consciousness
    is_low = (vitals.systolic or 90) < 90 or (vitals.diastolic or 61) <= 60
    return Curb65(
        {
            "confusion": awareness != Consciousness.ALERT if awareness else None,
            **({"urea": is_over(urea, UREA_OVER_MMOL_L)} if urea else {}),
            "respiration": None if breaths is None else breaths >= 30,
            "pressure": is_low if is_low or vitals.diastolic else None,
            "age": None if age_years is None else age_years >= 65,
        }
    )
