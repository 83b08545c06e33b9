"""Send signed results to each PACS that wants them, in order, for as long as it takes."""

import logging
import zipfile
from datetime import timedelta
from typing import IO, Any

import pydicom
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from backend.core.storage import reading
from backend.exchange import peers
from backend.exchange.events import Delivered, DeliveryStuck
from backend.exchange.models import Delivery, Parcel, Peer
from backend.patients.changes import changing
from backend.reports.models import Report
from backend.scans import jobs
from backend.scans.models import JobState, Scan

logger = logging.getLogger(__name__)

SENDING_LASTS = timedelta(minutes=3)
ALERT_AT_ATTEMPT = 9  # About ten minutes in
STORED = (0, 0xB000, 0xB006, 0xB007)  # Success, and the standard's warnings
OVER = (JobState.DONE, JobState.REFUSED, JobState.FAILED)


def queue_report(report: Report) -> None:
    """An amendment also goes wherever an earlier version went."""
    wanting = Peer.archives_of(report.patient.facility_id).filter(gets_results=True)
    _queue(report.scan, report, {*wanting, *_recipients(report.scan)})


def queue_retraction(scan: Scan) -> None:
    if not scan.parcels.filter(report=None).exists():
        _queue(scan, None, _recipients(scan))


def _recipients(scan: Scan) -> set[Peer]:
    return set(Peer.objects.filter(pk__in=scan.parcels.values("deliveries__peer")))


def _queue(scan: Scan, report: Report | None, recipients: set[Peer]) -> None:
    if recipients:
        parcel = Parcel.objects.create(scan=scan, report=report)
        Delivery.objects.bulk_create(Delivery(parcel=parcel, peer=peer) for peer in recipients)


@jobs.does(Parcel)
def pack(parcel: Parcel) -> None:
    """Made once, so that every try and every PACS gets the same bytes."""
    from backend.exchange.results.objects import objects_of  # The web process has no use for it.

    with timezone.override(parcel.patient.facility.zone):
        objects = objects_of(parcel.scan, parcel.report)

    def write(file: IO[bytes]) -> None:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for dataset in objects:
                with archive.open(f"{dataset.SOPInstanceUID}.dcm", "w") as member:
                    member.write(_encoded(dataset))

    jobs.commit(parcel, [str(dataset.SOPClassUID) for dataset in objects], write)


def _encoded(dataset: pydicom.Dataset) -> bytes:
    dataset.save_as(buffer := pydicom.filebase.DicomBytesIO(), enforce_file_format=True)
    return buffer.getvalue()


def deliver_due() -> None:
    earlier = Delivery.objects.filter(
        Q(peer=OuterRef("peer"), parcel__scan=OuterRef("parcel__scan")),
        Q(due_at__isnull=False, created_at__lt=OuterRef("created_at")),
    )
    due = Delivery.objects.filter(
        ~Exists(earlier), due_at__lte=timezone.now(), parcel__state__in=OVER, peer__is_active=True
    )
    down = set()  # One time-out for each peer is enough for a round.
    for delivery in due.select_related("peer", "parcel"):
        if delivery.peer not in down and peers.take(delivery, SENDING_LASTS):
            try:
                _deliver(delivery)
            except peers.PeerError as error:
                logger.warning("Delivery %s will be tried again. %s", delivery.pk, error)
                down.add(delivery.peer)
                _try_later(delivery)


def _deliver(delivery: Delivery) -> None:
    parcel = delivery.parcel
    is_withdrawn = parcel.report_id is not None and parcel.scan.retracted_at is not None
    is_sent = parcel.state == JobState.DONE and not is_withdrawn
    if is_sent:
        _store(delivery.peer, parcel)
    with changing(parcel, None) as change:
        delivery.update(due_at=None, done_at=timezone.now() if is_sent else None)
        if is_sent:
            change.happened(Delivered(parcel))
        elif not is_withdrawn:
            change.happened(DeliveryStuck(parcel, delivery.peer))


def _store(peer: Peer, parcel: Parcel) -> None:
    """Whatever the PACS accepts is sent, even while it refuses the rest."""
    classes: Any = parcel.result
    with (
        peers.associated(peer, classes) as association,
        reading(parcel.archive) as file,
        zipfile.ZipFile(file) as archive,
    ):
        accepted = {context.abstract_syntax for context in association.accepted_contexts}
        statuses = [
            association.send_c_store(pydicom.dcmread(archive.open(name))).get("Status")
            if sop_class in accepted
            else None
            for name, sop_class in zip(archive.namelist(), classes, strict=True)
        ]
    if not set(statuses) <= set(STORED):
        raise peers.PeerError(f"It answered {statuses} for {classes}.")


def _try_later(delivery: Delivery) -> None:
    with changing(delivery.parcel, None) as change:
        peers.put_off(delivery)
        if delivery.attempts == ALERT_AT_ATTEMPT:
            change.happened(DeliveryStuck(delivery.parcel, delivery.peer))
