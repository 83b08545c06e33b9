"""Which vital signs stand, out of all the sets that were taken."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Protocol, TypeVar

from backend.patients import news2
from backend.patients.news2 import Consciousness

NORMAL_LASTS = timedelta(hours=12)
# What is read from the same set as a sign.
GOES_WITH = {
    "spo2": ("spo2_on_oxygen",),
    "on_oxygen": ("oxygen_device", "oxygen_flow", "fio2"),
    "systolic": ("diastolic",),
}


class VitalSet(news2.Vitals, Protocol):
    @property
    def taken_at(self) -> datetime: ...
    @property
    def counts_from(self) -> datetime: ...


S = TypeVar("S", bound=VitalSet)


@dataclass(frozen=True)
class StandingVitals:
    respiration: int | None = None
    spo2: int | None = None
    spo2_on_oxygen: bool | None = None
    on_oxygen: bool | None = None
    oxygen_device: str = ""
    oxygen_flow: Decimal | None = None
    fio2: int | None = None
    systolic: int | None = None
    diastolic: int | None = None
    pulse: int | None = None
    consciousness: str = ""
    temperature: Decimal | None = None
    taken: dict[str, datetime] = field(default_factory=dict)  # By sign
    lapses_at: datetime | None = None  # When the first normal value will count as missing

    def get_consciousness_display(self) -> str:
        return str(Consciousness(self.consciousness).label) if self.consciousness else ""

    @property
    def oldest_at(self) -> datetime | None:
        return min(self.taken.values(), default=None)

    @property
    def newest_at(self) -> datetime | None:
        return max(self.taken.values(), default=None)


def latest_by_sign(newest_first: Iterable[S]) -> dict[str, S]:
    """For each sign, the latest set that measured it. It reads no further than it must."""
    latest: dict[str, S] = {}
    for one in newest_first:
        for sign in news2.SIGNS:
            if getattr(one, sign) not in (None, ""):
                latest.setdefault(sign, one)
        if len(latest) == len(news2.SIGNS):
            break
    return latest


def standing_vitals(newest_first: Iterable[S], *, scale_2: bool, now: datetime) -> StandingVitals:
    """A value that scores stands until it is measured again. One that does not soon lapses."""
    latest = latest_by_sign(newest_first)
    points = news2.score(_gathered(latest), scale_2=scale_2).points
    lapses = {
        sign: one.counts_from + NORMAL_LASTS for sign, one in latest.items() if not points[sign]
    }
    standing = {
        sign: one for sign, one in latest.items() if sign not in lapses or lapses[sign] > now
    }
    next_lapse = min((at for at in lapses.values() if at > now), default=None)
    return replace(_gathered(standing), lapses_at=next_lapse)


def _gathered(sets: dict[str, S]) -> StandingVitals:
    values = {
        name: getattr(one, name)
        for sign, one in sets.items()
        for name in (sign, *GOES_WITH.get(sign, ()))
    }
    return StandingVitals(**values, taken={sign: one.taken_at for sign, one in sets.items()})
