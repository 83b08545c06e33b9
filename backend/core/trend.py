"""Lay out values over time as small line charts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

LEFT, RIGHT, TOP, BOTTOM = 16, 284, 20, 62  # In the chart's own 300 x 70 units


@dataclass(frozen=True)
class Point:
    x: int
    y: int
    value: float
    is_labelled: bool


@dataclass(frozen=True)
class Trend:
    name: str
    points: list[Point]
    start: datetime
    end: datetime

    @property
    def values(self) -> list[float]:
        return [point.value for point in self.points]

    @property
    def time_format(self) -> str:
        """The short format has no year, so it is used only if the chart starts in this year."""
        is_this_year = timezone.localdate(self.start).year == timezone.localdate().year
        return "SHORT_DATETIME_FORMAT" if is_this_year else "DATETIME_FORMAT"

    @property
    def line(self) -> str:
        return " ".join(f"{point.x},{point.y}" for point in self.points)


def trends(
    times: list[datetime], series: Mapping[str, Sequence[float | None]], least_spread: float = 4
) -> list[Trend]:
    """A chart for each series with two or more values. `times` are oldest first.

    A change of less than `least_spread` does not fill the chart's height.
    """
    charts = []
    for name, values in series.items():
        known = [(at, v) for at, v in zip(times, values, strict=True) if v is not None]
        if len(known) > 1:
            charts.append(Trend(name, _points(known, least_spread), known[0][0], known[-1][0]))
    return charts


def _points(known: list[tuple[datetime, float]], least_spread: float) -> list[Point]:
    start, seconds = known[0][0], (known[-1][0] - known[0][0]).total_seconds() or 1
    values = [value for _at, value in known]
    low, spread = min(values), max(max(values) - min(values), least_spread)
    points, free_up_to = [], RIGHT
    for at, value in reversed(known):  # The newest value always gets its label.
        x = round(LEFT + (RIGHT - LEFT) * (at - start).total_seconds() / seconds)
        y = round(BOTTOM - (BOTTOM - TOP) * (value - low) / spread)
        points.append(Point(x, y, value, is_labelled=x <= free_up_to))
        free_up_to = x - 22 if x <= free_up_to else free_up_to
    return points[::-1]
