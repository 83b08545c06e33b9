"""Take in images one at a time, and file each study once it is complete."""

import hashlib
import io
import logging
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import accumulate
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import Facility, User
from backend.accounts.roles import Role
from backend.audit.trail import record
from backend.core import live
from backend.core.errors import Conflict, require
from backend.core.queues import has_come
from backend.core.storage import discard
from backend.exchange.models import Arrival, Doubt, Image, Pull
from backend.exchange.results import MANUFACTURER
from backend.inbox.models import Notification
from backend.inbox.services import mark_read, notify
from backend.inbox.wording import Notice
from backend.patients.changes import Change, changing
from backend.patients.models import Episode, Patient, Stay
from backend.scans import identity
from backend.scans.filing import scan_file
from backend.scans.modality import Modality
from backend.scans.models import Chunk, IdentityCheck, Scan, Status, Upload
from backend.scans.originals import UID
from backend.scans.xrays.reading import is_xray
from inference import Refusal
from inference.codes.refusals import Cause
from inference.reading.bounds import check_files
from inference.reading.dicom_headers import Header, read_header
from inference.reading.dicom_kinds import why_not_axial_ct
from inference.reading.files import ScanFile

logger = logging.getLogger(__name__)


def header_at(path: Path) -> Header:
    """Read a file's header. Raises `Refusal` unless it is DICOM, with study and instance UIDs."""
    header = read_header(ScanFile("received", path.stat().st_size, partial(io.FileIO, path)))
    if not all(re.fullmatch(UID, header.text(k)) for k in ("StudyInstanceUID", "SOPInstanceUID")):
        raise Refusal(Cause.NO_UID)
    return header


def image_receive(header: Header, facility: Facility, *, sender: str, issuer: str) -> None:
    """Store an image with the others of its study. A repeat, or a result of ours, is dropped.

    `issuer` is for a file that names none. Raises `Refusal` when the study has passed the limits of
    one scan.
    """
    if header.text("Manufacturer") == MANUFACTURER:
        return  # Our own result, forwarded back by the PACS
    person = header.identity()
    shown = identity.as_json(replace(person, issuer=person.issuer or issuer))
    study = header.text("StudyInstanceUID")
    key = _digest(study, shown["record_number"], shown["name"].split(" = ")[0], shown["birth_date"])
    # An anonymiser can give every slice the same UID, so the position counts too.
    image_key = _digest(header.text("SOPInstanceUID"), header.text("ImagePositionPatient"))
    made = header.acquired_at()
    facts = {
        "study_uid": study,
        "sender": sender,
        "identity": shown,
        "description": header.text("StudyDescription") or header.text("SeriesDescription"),
        "made_on": made and made.date(),
    }
    with header.file.open() as content:  # Before the transaction, which holds SQLite's write lock
        stored = default_storage.save(f"arrivals/{facility.pk}-{key}/{uuid4()}", File(content))
    try:
        with transaction.atomic():
            arrival = Arrival.objects.get_or_create(facility=facility, key=key, defaults=facts)[0]
            _add_image(arrival, header, image_key, stored)
    except Refusal:
        default_storage.delete(stored)
        raise


def _add_image(arrival: Arrival, header: Header, key: str, stored: str) -> None:
    arrival.lock()
    size, is_ct = header.file.size, header.text("Modality") == "CT" and bool(header.frames)
    is_new = not arrival.images.filter(key=key).exists()
    if is_new:
        check_files(arrival.count + 1, arrival.size + size)
        Image.objects.create(
            arrival=arrival, key=key, is_ct=is_ct, is_xray=is_xray(header), file=stored, size=size
        )
        arrival.update(count=arrival.count + 1, size=arrival.size + size)
    else:
        discard(stored)
    is_view = is_xray(header) and _modality_of(arrival) == Modality.XR
    could_change_result = is_new and (is_view or why_not_axial_ct(header) is None)
    if could_change_result or arrival.complete_at or arrival.scan_id is None:
        quiet = timedelta(seconds=settings.DICOM_QUIET_SECONDS)
        arrival.update(complete_at=timezone.now() + quiet)


def file_complete_studies() -> None:
    """File each study that has had no new image for a while, or leave it for staff.

    DICOM never says that a study is complete, so silence is taken to mean that.
    """
    pulled = Pull.objects.filter(due_at__isnull=False).values("study_uid")
    is_quiet = has_come("complete_at", longest_wait=timedelta(seconds=settings.DICOM_QUIET_SECONDS))
    quiet = Arrival.objects.filter(is_quiet).exclude(study_uid__in=pulled)
    for pk in quiet.values_list("pk", flat=True):
        try:
            _file_or_leave(quiet.filter(pk=pk))
        except Exception:  # One broken study must not hold up the others.
            logger.exception("Arrival %s could not be filed.", pk)


def _file_or_leave(still_quiet: QuerySet[Arrival]) -> None:
    """Match the study, lock its patient and then its own row, and check that it still matches."""
    if (seen := still_quiet.first()) is None:
        return
    match = _match(seen)
    with changing(match, None) if isinstance(match, Episode) else transaction.atomic() as change:
        arrival = still_quiet.select_for_update().first()
        if arrival is None or _match(arrival) != match:
            return
        if change:
            file_under(change, arrival)
            return
        if not arrival.doubt:
            triage = User.at_desk_of(arrival.facility_id, Role.TRIAGE)
            url = arrival.get_absolute_url()
            notify(triage, Notice.UNMATCHED, label=arrival.sender, about=arrival.pk, url=url)
        arrival.update(complete_at=None, doubt=match)
        _announce(arrival)


def _match(arrival: Arrival) -> Episode | Doubt:
    if arrival.scan:
        if arrival.scan.status == Status.RETRACTED:
            return Doubt.RETRACTED
        return Doubt.NO_EPISODE if arrival.scan.episode.closed_at else arrival.scan.episode
    if _modality_of(arrival) is None:
        return Doubt.NO_CT
    number = identity.number_in(arrival.identity)
    charts = _charts_here(arrival.facility, lambda home: Patient.known_as(home, number)) or [
        # A scanner that names no issuer of its own may have been given a national number.
        chart
        for chart in charts_numbered(arrival.facility, number.value)
        if chart.facility.issues(number.issuer)
    ]
    if not charts:
        is_known = arrival.facility.issues(number.issuer) or number.scheme
        return Doubt.NO_CHART if is_known else Doubt.ISSUER
    chart, *others = charts
    if others:  # Two facilities that name no issuer can give out the same number.
        return Doubt.DIFFERS
    if identity.check(arrival.identity, chart) != IdentityCheck.MATCHED:
        return Doubt.DIFFERS
    return _episode_for(arrival, chart) or Doubt.NO_EPISODE


def _modality_of(arrival: Arrival) -> Modality | None:
    if arrival.images.filter(is_ct=True).exists():
        return Modality.CT
    return Modality.XR if arrival.images.filter(is_xray=True).exists() else None


def chart_numbered(arrival: Arrival, record_number: str) -> Patient:
    """The chart with the number that staff typed. Of two, the one that the study fits better."""
    charts = charts_numbered(arrival.facility, record_number)
    if not charts:
        raise ValidationError({"record_number": _("No patient has this record number.")})

    def fit(chart: Patient) -> tuple[bool, bool]:
        is_matched = identity.check(arrival.identity, chart) == IdentityCheck.MATCHED
        return is_matched, chart.has_number(identity.number_in(arrival.identity))

    return max(charts, key=fit)


def charts_numbered(facility: Facility, record_number: str) -> list[Patient]:
    return _charts_here(facility, lambda home: Patient.numbered(home.pk, record_number))


def _charts_here(facility: Facility, find: Callable[[Facility], Patient | None]) -> list[Patient]:
    """What `find` gives among the facility's own patients, and among visitors who lie in it."""
    here = Stay.current().filter(facility=facility)
    visitors = Patient.objects.filter(pk__in=here.values("episode__patient")).exclude(
        facility=facility
    )
    theirs = map(find, Facility.objects.filter(pk__in=visitors.values("facility")))
    own = find(facility)
    return [
        *filter(None, [own]),
        *(chart for chart in theirs if chart and visitors.contains(chart)),
    ]


def _episode_for(arrival: Arrival, chart: Patient) -> Episode | None:
    """The open episode. If there are two, the one at the facility that sent the study."""
    still_open = Episode.with_place().filter(patient=chart, closed_at=None)
    return still_open.filter(stay__facility=arrival.facility_id).first() or still_open.first()


def file_under(change: Change, arrival: Arrival) -> Scan:
    """Make a scan of all the images so far. They stay where they are stored."""
    episode, images = change.episode, list(arrival.images.all())
    upload = Upload.objects.create(
        episode=episode,
        uploaded_by=change.actor,
        files=[{"name": f"{n:05}.dcm", "size": image.size} for n, image in enumerate(images, 1)],
        size=arrival.size,
        received=arrival.size,
        modality=_modality_of(arrival) or Modality.CT,
    )
    offsets = accumulate((image.size for image in images), initial=0)
    Chunk.objects.bulk_create(
        Chunk(upload=upload, offset=offset, file=image.file.name)
        for image, offset in zip(images, offsets, strict=False)
    )
    is_same_kind = arrival.scan and arrival.scan.modality == upload.modality
    earlier = arrival.scan if is_same_kind and is_filed_under(arrival, episode) else None
    scan = scan_file(change, upload, replaces=earlier, facility=arrival.facility)
    if arrival.doubt:
        mark_read(Notification.objects.filter(about=arrival.pk))
    arrival.update(complete_at=None, doubt="", scan=scan)
    _announce(arrival)
    return scan


def is_filed_under(arrival: Arrival, episode: Episode) -> bool:
    scan = arrival.scan
    return bool(scan and scan.episode_id == episode.pk and scan.status != Status.RETRACTED)


def may_settle(actor: User, arrival: Arrival) -> bool:
    return arrival.facility_id in actor.desk_ids


def arrival_file(actor: User, arrival: Arrival, *, record_number: str) -> Scan:
    """Triage or radiology files a waiting study on the chart with this number, as a new scan.

    The scan's identity is still checked. It refuses an unknown number, a patient with no open
    episode, and a study that has been dealt with.
    """
    if (episode := _episode_for(arrival, chart_numbered(arrival, record_number))) is None:
        raise ValidationError({"record_number": _("Start an episode for that patient first.")})
    with changing(episode, actor) as change:
        _claim(actor, arrival)
        return file_under(change, arrival)


@transaction.atomic
def arrival_discard(actor: User, arrival: Arrival) -> None:
    """Triage or radiology discards a waiting study, unless it has been dealt with.

    Its images are deleted, unless the study has already made a scan, which needs them.
    """
    _claim(actor, arrival)
    record(actor, "arrival_discard", arrival)
    mark_read(Notification.objects.filter(about=arrival.pk))
    _announce(arrival)
    if arrival.scan_id:
        arrival.update(doubt="")
        return
    discard(*arrival.images.values_list("file", flat=True))
    arrival.delete()


def _claim(actor: User, arrival: Arrival) -> None:
    require(may_settle(actor, arrival))
    if not Arrival.visible_to(actor).select_for_update().filter(pk=arrival.pk):
        raise Conflict(_("Someone else has already dealt with this scan."))
    arrival.lock()


def _announce(arrival: Arrival) -> None:
    live.announce([live.facility_group(arrival.facility_id)], live.INBOX)


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()
