"""When a scan was taken, and whether two scans are one acquisition."""

import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from django.db.models import QuerySet

from backend.core.wall_clock import CLOCKS_DIFFER_BY
from backend.scans.models import Scan
from inference.image.slices import Slice

ACQUISITION_LASTS = timedelta(minutes=2)  # The times of its slices can differ by this much.


def digest_of(slices: Iterable[Slice]) -> str:
    """A hash of the voxels, which recognises the same images when their UIDs are new or missing."""
    digest = hashlib.sha256()
    for plane in slices:
        digest.update(plane.hu[::4, ::4].tobytes())
    return digest.hexdigest()


def acquired_at(scan: Scan) -> datetime | None:
    """When its files say that it was taken. None if they do not say, or give a future time.

    A time with no UTC offset is read in the zone of the scan's facility.
    """
    series = scan.series
    if not series["acquired_at"]:
        return None
    offset = series.get("utc_offset")
    zone = datetime.strptime(offset, "%z").tzinfo if offset else scan.facility.zone
    stated = datetime.fromisoformat(series["acquired_at"]).replace(tzinfo=zone)
    if stated > scan.created_at + CLOCKS_DIFFER_BY or stated.year < 1900:
        return None
    return min(stated.astimezone(UTC), scan.created_at)


def is_same_acquisition(one: Scan, other: Scan) -> bool:
    """Whether they have the same series UID or voxels, and their times do not disagree."""
    is_same_series = one.series_uid and one.series_uid == other.series_uid
    has_same_voxels = bool(one.digest) and one.digest == other.digest
    if not (is_same_series or has_same_voxels):
        return False
    first, second = (scan.series["acquired_at"] for scan in (one, other))
    if not (first and second):  # An export or an anonymiser can drop the date.
        return has_same_voxels or first == second
    return abs(datetime.fromisoformat(first) - datetime.fromisoformat(second)) <= ACQUISITION_LASTS


def adds_nothing(scan: Scan, to: Scan) -> bool:
    """For two scans of one acquisition: whether `scan` has no more slices, and the same models."""
    ours, theirs = scan.result_with(None), to.result_with(None)
    has_more = ours["series"]["slices"] > theirs["series"]["slices"]
    return not has_more and ours.get("models") == theirs.get("models")


def on_other_charts(scan: Scan, series_uid: str) -> QuerySet[Scan]:
    """The scans with this series UID on other charts of the patient's facility.

    Other facilities are left out, since one may rightly have its own chart for this patient.
    """
    if not series_uid:
        return Scan.objects.none()
    same = Scan.counted().filter(series_uid=series_uid).select_related("episode")
    nearby = same.filter(episode__patient__facility=scan.patient.facility_id)
    return nearby.exclude(episode__patient=scan.patient_pk)
