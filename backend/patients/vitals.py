"""Which vital signs stand, out of all the sets that were taken."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Protocol, TypeVar

from backend.patients import news2
from backend.patients.news2 import Consciousness
from backend.patients.support import Breathing

NORMAL_LASTS = timedelta(hours=12)
# What is read from the same set as a sign.
GOES_WITH = {
    "spo2": ("spo2_on_oxygen",),
    "systolic": ("diastolic",),
}
OF_THE_OXYGEN = ("oxygen_device", "oxygen_flow", "fio2")


class VitalSet(news2.Vitals, Breathing, Protocol):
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


def behind_the_oxygen(newest_first: Iterable[S]) -> list[S]:
    """The sets that decide the present oxygen. The device and dose are those of the first.

    If the latest says "on oxygen" with no dose, the last dose by the same device still counts. A
    second set, if there is one, shows why no earlier dose counts.
    """
    said: list[S] = []
    for one in (one for one in newest_first if one.on_oxygen is not None):
        if said and not (one.on_oxygen and said[0].oxygen_device in ("", one.oxygen_device)):
            return [*said, one]
        has_dose = one.oxygen_flow is not None or one.fio2 is not None
        if has_dose or not one.on_oxygen:
            return [one]
        said = said if said and said[0].oxygen_device else [one]
    return said


def sets_that_stand(newest_first: Sequence[S]) -> list[S]:
    """All that `standing_vitals` reads anything from."""
    read = [*latest_by_sign(newest_first).values(), *behind_the_oxygen(newest_first)]
    return [one for one in newest_first if one in read]


def standing_vitals(newest_first: Sequence[S], *, scale_2: bool, now: datetime) -> StandingVitals:
    """The latest value of each sign.

    One that scores NEWS2 points counts until it is measured again. One that scores none counts as
    missing after 12 hours.
    """
    latest = latest_by_sign(newest_first)
    points = news2.score(_gathered(latest), scale_2=scale_2).points
    lapses = {
        sign: one.counts_from + NORMAL_LASTS for sign, one in latest.items() if not points[sign]
    }
    standing = {
        sign: one for sign, one in latest.items() if sign not in lapses or lapses[sign] > now
    }
    next_lapse = min((at for at in lapses.values() if at > now), default=None)
    given = behind_the_oxygen(newest_first)[:1] if "on_oxygen" in standing else []
    oxygen = {name: getattr(one, name) for one in given for name in OF_THE_OXYGEN}
    return replace(_gathered(standing), lapses_at=next_lapse, **oxygen)


def _gathered(sets: dict[str, S]) -> StandingVitals:
    values = {
        name: getattr(one, name)
        for sign, one in sets.items()
        for name in (sign, *GOES_WITH.get(sign, ()))
    }
    return StandingVitals(**values, taken={sign: one.taken_at for sign, one in sets.items()})
