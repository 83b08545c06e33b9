"""The moment that a typed time means, also in the hour that a clock repeats or skips.

Every moment that is given back is in UTC. Python compares two times of one zone by what the clock
shows, which is wrong in the repeated hour.
"""

from collections.abc import Iterable
from datetime import UTC, datetime, time, timedelta

CLOCKS_DIFFER_BY = timedelta(minutes=15)  # How far a device's or scanner's clock may be from ours


def past_moment(typed: time | datetime, now: datetime) -> datetime:
    """The latest such moment that is not in the future. `now` is in the typist's zone.

    A time with no date may come out up to `CLOCKS_DIFFER_BY` ahead, rather than a day back.
    A time with a date keeps that date, so the caller must check that it is not in the future.
    """
    for shown in _on_days(typed, now, offsets=(1, 0, -1, -2)):
        moments = _moments(shown, now)
        if past := [moment for moment in moments if moment <= now]:
            return past[-1]
        if moments[0] <= now.astimezone(UTC) + CLOCKS_DIFFER_BY:
            break
    return moments[0]


def future_moment(typed: time | datetime, now: datetime) -> datetime:
    """The earliest such moment that has not passed. Otherwise it mirrors `past_moment`."""
    for shown in _on_days(typed, now, offsets=(-1, 0, 1, 2)):
        moments = _moments(shown, now)
        if coming := [moment for moment in moments if moment >= now]:
            return coming[0]
        if moments[-1] >= now.astimezone(UTC) - CLOCKS_DIFFER_BY:
            break
    return moments[-1]


def _on_days(typed: time | datetime, now: datetime, offsets: Iterable[int]) -> list[datetime]:
    if isinstance(typed, datetime):
        return [typed]
    return [datetime.combine(now.date() + timedelta(days=days), typed) for days in offsets]


def _moments(shown: datetime, now: datetime) -> list[datetime]:
    """When a clock in the zone of `now` shows this: once, or twice in the repeated hour.

    A time in the skipped hour is read from a clock that was not put forward, so 02:30 means 03:30.
    Between 03:00 and 03:30 that is still in the future, so 01:30 is given too.
    """
    if shown.tzinfo:
        return [shown.astimezone(UTC)]
    first, second = (shown.replace(tzinfo=now.tzinfo, fold=fold).astimezone(UTC) for fold in (0, 1))
    is_skipped = second < first
    if is_skipped and not (shown <= now.replace(tzinfo=None) and now < first):
        return [first]
    return sorted({first, second})
