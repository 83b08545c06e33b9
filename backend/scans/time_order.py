"""The one order in time of a patient's scans. It imports no Django.

Scans go by when they were taken. One with no date goes by when it was uploaded, unless a dated
scan was then the latest of its episode and modality. In that case it has no place until someone
dates it: it is listed as the oldest, and is left out of comparisons and trends.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Protocol, TypeVar

from backend.scans.validity import Validity, counts


class ScanFacts(Validity, Protocol):
    """Stored columns of a `Scan`."""

    @property
    def episode_id(self) -> object: ...
    @property
    def modality(self) -> str: ...
    @property
    def created_at(self) -> datetime: ...
    @property
    def acquired_at(self) -> datetime | None: ...


S = TypeVar("S", bound=ScanFacts)


def taken_at(scan: ScanFacts) -> datetime:
    """When it was taken or, failing that, uploaded."""
    return scan.acquired_at or scan.created_at


def in_time_order(scans: Iterable[S]) -> list[S]:
    """All of them, oldest first."""
    unplaced, placed = _unplaced_and_placed(scans)
    return [*unplaced, *placed]


def placed_in_time(scans: Iterable[S]) -> list[S]:
    """Oldest first, without those that have no place."""
    return _unplaced_and_placed(scans)[1]


def later_of(one: S, other: S) -> S:
    """Which would be the latest, if both counted and there were no others."""
    first, second = sorted((one, other), key=lambda scan: scan.created_at)
    return second if _displaces(second, first) else first


def _unplaced_and_placed(scans: Iterable[S]) -> tuple[list[S], list[S]]:
    """Part the scans by whether they have a place in time. Only those that count can lack one."""
    unplaced: list[S] = []
    placed: list[S] = []
    latest: dict[object, S] = {}
    for scan in sorted(scans, key=lambda one: one.created_at):
        rival = latest.get(line := (scan.episode_id, scan.modality))
        if counts(scan) and (rival is None or _displaces(scan, rival)):
            latest[line] = scan
        elif counts(scan) and scan.acquired_at is None:
            unplaced.append(scan)
            continue
        placed.append(scan)
    return unplaced, sorted(placed, key=taken_at)


def _displaces(newcomer: ScanFacts, latest: ScanFacts) -> bool:
    is_in_doubt = latest.acquired_at is not None and newcomer.acquired_at is None
    return not is_in_doubt and taken_at(newcomer) >= taken_at(latest)
