"""The chart's laboratory results: each test's latest, and how it got there."""

from dataclasses import dataclass

from django.db.models import Q

from backend.core.trend import Trend, trends
from backend.patients.laboratory.catalogue import TESTS
from backend.patients.laboratory.series import by_test, that_stand
from backend.patients.models import Episode, LabResult

RESULTS_READ = 300  # Besides each test's latest. Older ones are on the timeline.
SHOWN_OF_A_TEST = 8


@dataclass(frozen=True)
class Series:
    standing: list[LabResult]
    earlier: list[LabResult]
    direction: str  # From its last number but one to its last: up, down or level
    trend: Trend | None


def laboratory(episode: Episode) -> list[Series]:
    results = episode.labresults.filter(struck_out_at=None)
    read = results.filter(Q(is_outdated=False) | Q(pk__in=results.values("pk")[:RESULTS_READ]))
    return list(map(_series, by_test(read)))


def _series(newest_first: list[LabResult]) -> Series:
    """One test's results. The trend is in the unit of the latest."""
    standing, shown = that_stand(newest_first), newest_first[:SHOWN_OF_A_TEST]
    latest = standing[-1]
    numbers = [(one, _in_unit_of(latest, one)) for one in reversed(shown)]
    known = [(one.taken_at, number) for one, number in numbers if number is not None]
    direction = ""
    if len(known) > 1 and _in_unit_of(latest, latest) is not None:
        before, now = known[-2][1], known[-1][1]
        direction = "up" if now > before else "down" if now < before else "level"
    values = [number for _at, number in known]
    name = f"{latest.label} {latest.unit}".strip()
    least_spread = max(map(abs, values), default=0) / 50 or 1
    charts = trends([at for at, _number in known], {name: values}, least_spread)
    earlier = [one for one in shown if one not in standing]
    return Series(standing, earlier, direction, next(iter(charts), None))


def _in_unit_of(latest: LabResult, result: LabResult) -> float | None:
    """None if it cannot be converted, or is a bound such as "<5", which cannot be plotted."""
    value = result.value
    if result.unit != latest.unit:
        unit = TESTS[latest.code].unit(latest.unit) if latest.code else None
        standard = result.standard_value
        value = unit.from_standard(standard) if unit and standard is not None else None
    if value is None or result.comparator:
        return None
    return int(value) if value == int(value) else float(value)
