"""File an upload as a scan, and each earlier visit in it as a scan of its own."""

from backend.accounts.models import Facility
from backend.core.dispatching import dispatch
from backend.patients.changes import Change
from backend.scans import events
from backend.scans.models import Analysis, IdentityCheck, Scan, Upload


def scan_file(
    change: Change,
    upload: Upload,
    *,
    replaces: Scan | None = None,
    series: int | None = None,
    visit: int | None = None,
    facility: Facility | None = None,
) -> Scan:
    """Make a scan of a complete upload, and queue its analysis. The caller checks the rights.

    With `replaces`, it joins that scan's family. `facility` is where it was taken. By default that
    is the replaced scan's, or else where the patient is.
    """
    facility = facility or (replaces or change.episode).facility
    scan = Scan(episode=change.episode, facility=facility, upload=upload, filed_by=change.actor)
    scan.modality = (replaces or upload).modality
    if replaces:
        scan.family, scan.acquired_at = replaces.family, replaces.acquired_at
        if replaces.identity_check == IdentityCheck.CONFIRMED:
            scan.identity_check = IdentityCheck.CONFIRMED
    scan.save()
    dispatch(Analysis.objects.create(scan=scan, series=series, visit=visit))
    change.happened(events.ScanFiled(scan))
    return scan


def scan_file_again(change: Change, scan: Scan) -> Scan:
    """Analyse the same series again, as a new scan. `scan` stands until that has a result."""
    series = scan.series
    return scan_file(
        change, scan.upload, replaces=scan, series=series["number"], visit=series["visit"]
    )


def file_earlier_visits(change: Change, scan: Scan) -> None:
    """File a scan for each earlier visit that the upload's first analysis found in it."""
    if scan.is_withdrawn or scan.analysis.series or scan.analysis.visit:
        return
    series = scan.series
    for visit in sorted(
        {one["visit"] for one in series["others"] if one["visit"] > series["visit"]}
    ):
        earlier = Scan.objects.create(
            episode=scan.episode,
            facility=scan.facility,
            upload=scan.upload,
            filed_by=scan.filed_by,
            modality=scan.modality,
        )
        dispatch(Analysis.objects.create(scan=earlier, visit=visit))
        change.happened(events.ScanFiled(earlier))
