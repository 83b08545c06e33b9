"""Which of an episode's scans of one modality stands. It imports no Django."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Generic, TypeVar

from backend.scans.time_order import ScanFacts, in_time_order, later_of, taken_at
from backend.scans.validity import counts, has_stopped_counting, is_withdrawn

# Two patients' scans are mixed up on one day, and the right one may be the earlier of the two.
MIX_UP_WITHIN = timedelta(days=1)

S = TypeVar("S", bound=ScanFacts)


@dataclass(frozen=True)
class ScansThatStand(Generic[S]):
    scan: S | None  # The latest that counts
    signed: S | None  # The latest signed one that counts. It is older while `scan` is unsigned.
    pending: S | None  # The last that was sent since `scan`, and has no result
    is_withdrawn: bool  # The one that stood is gone, so `scan` and `signed` are only "earlier".


def that_stands(scans: Iterable[S], modality: str) -> ScansThatStand[S]:
    """Find the scan that stands, among all of one episode's, in any state and any order."""
    latest_first = in_time_order(one for one in scans if one.modality == modality)[::-1]
    scan = next((one for one in latest_first if counts(one)), None)
    signed = next((one for one in latest_first if counts(one) and one.is_signed), None)
    waiting = (
        one
        for one in latest_first
        if not (counts(one) or is_withdrawn(one) or (scan and one.created_at < scan.created_at))
    )
    pending = max(waiting, key=lambda one: one.created_at, default=None)
    is_gone = any(outdates(one, scan) for one in latest_first if has_stopped_counting(one))
    return ScansThatStand(scan, signed, pending, is_gone)


def outdates(lost: ScanFacts, scan: ScanFacts | None) -> bool:
    """Whether `lost`, which no longer counts, was later than `scan`.

    It was not if `scan` was sent afterwards and taken within a day: that is the right scan, sent
    after a mix-up.
    """
    if scan is None:
        return True
    is_sent_after_mix_up = (
        scan.created_at > lost.created_at and taken_at(lost) - taken_at(scan) < MIX_UP_WITHIN
    )
    return later_of(lost, scan) is lost and not is_sent_after_mix_up
