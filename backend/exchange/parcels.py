"""Make each signed report, and each retraction, into DICOM objects for the PACS and for viewers."""

import zipfile
from typing import IO

import pydicom
from django.utils import timezone
from pydicom import uid

from backend.core.dispatching import dispatch
from backend.exchange.models import Delivery, Parcel, Peer
from backend.patients.changes import holding
from backend.reports.models import Report
from backend.reports.selectors import current_report
from backend.scans import analyser, jobs
from backend.scans.models import OriginalSeries, Scan
from backend.scans.originals import SERIES_KEYWORDS

SERVED = (uid.SegmentationStorage, uid.Comprehensive3DSRStorage)


def queue_report(report: Report) -> None:
    """Queue a signed report for the peers of the patient's facility and of the scan's.

    An amendment also goes wherever an earlier version went, and replaces it in DICOMweb.
    """
    scan = report.scan
    scan.original_series.exclude(archive="").delete()
    peers = Peer.reachable_at(report.patient.facility_id) | Peer.reachable_at(scan.facility_id)
    wanting = peers.filter(gets_results=True)
    if (recipients := {*wanting, *_recipients(scan)}) or scan.original_series.exists():
        _queue(scan, report, recipients)


def queue_retraction(scan: Scan) -> None:
    """Queue a retraction, once, for every peer that a report of this scan was queued for."""
    if (recipients := _recipients(scan)) and not scan.parcels.filter(report=None).exists():
        _queue(scan, None, recipients)


@analyser.does(Parcel)
def pack(parcel: Parcel) -> None:
    """Make and store a parcel's objects once, so that every try and every PACS gets the same."""
    from backend.exchange.results.objects import objects_of  # The web process has no use for it.

    with timezone.override(parcel.patient.facility.zone):
        by_class = objects_of(parcel.scan, parcel.report)
    objects = [dataset for dataset in by_class.values() if dataset]
    unmade = [sop_class for sop_class, dataset in by_class.items() if not dataset]

    def write(file: IO[bytes]) -> None:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for dataset in objects:
                archive.writestr(_member(dataset), _encoded(dataset))

    problem = jobs.Problem(code="unmade", values={"classes": unmade}) if unmade else None
    if jobs.commit(parcel, [str(one.SOPClassUID) for one in objects], write, problem=problem):
        _index(parcel, [one for one in objects if one.SOPClassUID in SERVED])


def _recipients(scan: Scan) -> set[Peer]:
    return set(Peer.objects.filter(pk__in=scan.parcels.values("deliveries__peer")))


def _queue(scan: Scan, report: Report | None, recipients: set[Peer]) -> None:
    dispatch(parcel := Parcel.objects.create(scan=scan, report=report))
    Delivery.objects.bulk_create(Delivery(parcel=parcel, peer=peer) for peer in recipients)


def _index(parcel: Parcel, objects: list[pydicom.Dataset]) -> None:
    """List the current report's objects in DICOMweb, under the images' own patient details."""
    with holding(parcel):
        scan = parcel.scan
        source = scan.original_series.filter(archive="").first()
        if not (source and parcel.report and parcel.report == current_report(scan)):
            return
        scan.original_series.exclude(archive="").delete()
        OriginalSeries.objects.bulk_create(
            OriginalSeries(
                scan=scan,
                study_uid=dataset.StudyInstanceUID,
                uid=dataset.SeriesInstanceUID,
                archive=parcel.archive.name,
                attributes=source.attributes
                | {name: str(dataset[name].value) for name in SERIES_KEYWORDS},
                instances=[
                    {
                        "uid": dataset.SOPInstanceUID,
                        "class": dataset.SOPClassUID,
                        "syntax": dataset.file_meta.TransferSyntaxUID,
                        "file": _member(dataset),
                        "analysed": False,
                    }
                ],
            )
            for dataset in objects
        )


def _member(dataset: pydicom.Dataset) -> str:
    return f"{dataset.SOPInstanceUID}.dcm"


def _encoded(dataset: pydicom.Dataset) -> bytes:
    dataset.save_as(buffer := pydicom.filebase.DicomBytesIO(), enforce_file_format=True)
    return buffer.getvalue()
