"""Send signed results to each PACS and system that wants them, in order, until they arrive."""

import logging
import zipfile
from datetime import datetime, timedelta
from typing import Any

import pydicom
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from pydicom import uid

from backend.core.queues import calls_out, has_come
from backend.core.storage import Lost, open_stored
from backend.exchange import peers
from backend.exchange.events import Delivered, DeliveryStuck
from backend.exchange.hl7 import reports
from backend.exchange.models import Delivery, Parcel, Trouble
from backend.patients.changes import changing
from backend.scans.models import JobState, Status

logger = logging.getLogger(__name__)

SENDING_LASTS = timedelta(minutes=3)
ALERT_AT_ATTEMPT = 9  # About ten minutes in
STORED = (0, 0xB000, 0xB006, 0xB007)  # Success, and the standard's warnings
BUSY = (0x0110, 0x0213, *range(0xA700, 0xA800))  # Failures that may pass, such as a full disk
OVER = (JobState.DONE, JobState.REFUSED, JobState.FAILED)


def waiting() -> QuerySet[Delivery]:
    """Those still to be sent, except a report whose scan is held for an identity check."""
    unsent = Delivery.objects.filter(due_at__isnull=False, peer__is_active=True)
    return unsent.exclude(parcel__report__scan__status=Status.HELD)


def due() -> QuerySet[Delivery]:
    """Those that can be sent now. A scan's deliveries go to each peer in the order of making."""
    earlier = Delivery.objects.filter(
        Q(peer=OuterRef("peer"), parcel__scan=OuterRef("parcel__scan")),
        Q(due_at__isnull=False, created_at__lt=OuterRef("created_at")),
    )
    is_packed = Q(parcel__state__in=OVER) | Q(peer__account__isnull=False)  # HL7 needs no packing.
    ready = waiting().filter(
        ~Exists(earlier), is_packed, has_come("due_at", longest_wait=peers.LONGEST_RETRY)
    )
    return ready.select_related("peer", "parcel").order_by("due_at")


@calls_out(Delivery, due, most_at_once=2)
def deliver(delivery: Delivery) -> datetime | None:
    """Make one attempt. Returns when to try again, or None if nothing more is needed.

    A report whose scan has since been withdrawn is not sent.
    """
    if not peers.claim(delivery, SENDING_LASTS):
        return None
    parcel, trouble = delivery.parcel, Trouble.REFUSED
    if parcel.report_id and parcel.scan.is_withdrawn:
        with changing(parcel, None):
            delivery.update(due_at=None, trouble="")
        return None
    if delivery.peer.speaks_hl7:
        return _send_as_oru(delivery)
    try:
        if parcel.state == JobState.DONE:
            _store(delivery)
    except Lost:
        parcel.start_afresh()
        return _try_later(delivery, Trouble.UNMADE)
    except peers.PeerError as error:
        logger.warning("Delivery %s did not succeed: %s.", delivery.pk, trouble := error.trouble)
        # One object that keeps failing must not hold back the amendments behind it.
        is_singled_out = trouble == Trouble.FAILED and delivery.stored
        is_given_up = is_singled_out and delivery.attempts >= ALERT_AT_ATTEMPT
        if trouble != Trouble.REFUSED and not is_given_up:
            return _try_later(delivery, trouble)
    _finish(delivery, trouble)
    return None


def send_again(delivery: Delivery) -> None:
    """Queue it again. Objects that could not be made are remade, and none is sent twice."""
    parcel = delivery.parcel
    if parcel.problem and not delivery.peer.speaks_hl7:
        parcel.discard_outcome()
        parcel.start_afresh()
    delivery.update(due_at=timezone.now(), attempts=0, done_at=None, lacking=[], trouble="")


def _send_as_oru(delivery: Delivery) -> datetime | None:
    trouble = ""
    try:
        reports.send(delivery)
    except peers.PeerError as error:
        logger.warning("Delivery %s did not succeed: %s.", delivery.pk, trouble := error.trouble)
        if error.trouble != Trouble.DECLINED:
            return _try_later(delivery, error.trouble)
    with changing(parcel := delivery.parcel, None) as change:
        delivery.update(due_at=None, done_at=None if trouble else timezone.now(), trouble=trouble)
        change.happened(DeliveryStuck(parcel, delivery.peer) if trouble else Delivered(parcel))
    return None


def _store(delivery: Delivery) -> None:
    """Send each object that the PACS accepts and lacks. Raises `PeerError` if a retry may help."""
    classes: Any = delivery.parcel.result
    unsent = [sop_class for sop_class in classes if sop_class not in delivery.stored]
    if not unsent:
        return
    statuses = set()
    with (
        open_stored(delivery.parcel.archive) as file,
        zipfile.ZipFile(file) as archive,
        peers.associated(delivery.peer, unsent) as association,
    ):
        members = dict(zip(classes, archive.namelist(), strict=True))
        for context in association.accepted_contexts:
            dataset = pydicom.dcmread(archive.open(members[context.abstract_syntax]))
            statuses.add(status := association.send_c_store(dataset).get("Status"))
            if status in STORED:
                delivery.update(stored=[*delivery.stored, context.abstract_syntax])
    if statuses & {None, *BUSY}:
        raise peers.PeerError(Trouble.FAILED)


def _finish(delivery: Delivery, trouble: Trouble) -> None:
    """End the delivery. It counts as delivered if the PDF was stored, since that has the words."""
    with changing(parcel := delivery.parcel, None) as change:
        refused = [one for one in parcel.result or () if one not in delivery.stored]
        unmade = _unmade(parcel)
        has_arrived = uid.EncapsulatedPDFStorage in delivery.stored
        delivery.update(
            due_at=None,
            done_at=timezone.now() if has_arrived else None,
            lacking=refused + unmade,
            trouble=trouble if refused else Trouble.UNMADE if unmade else "",
        )
        change.happened(Delivered(parcel) if has_arrived else DeliveryStuck(parcel, delivery.peer))


def _unmade(parcel: Parcel) -> list[str]:
    if parcel.state != JobState.DONE:
        return [uid.EncapsulatedPDFStorage]
    return list(parcel.problem["values"]["classes"]) if parcel.problem else []


def _try_later(delivery: Delivery, trouble: Trouble) -> datetime | None:
    with changing(delivery.parcel, None) as change:
        if delivery.attempts == ALERT_AT_ATTEMPT:
            change.happened(DeliveryStuck(delivery.parcel, delivery.peer))
        return peers.put_off(delivery, trouble)
