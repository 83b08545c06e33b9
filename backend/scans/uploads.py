"""Resumable uploads: name the files, then send their bytes end to end in chunks."""

import hashlib
import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any
from uuid import uuid4

from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.audit.trail import record
from backend.core.errors import Conflict, require
from backend.core.storage import discard
from backend.patients.access import is_at_desk
from backend.patients.changes import changing
from backend.patients.models import Episode
from backend.scans.filing import scan_file
from backend.scans.modality import Modality
from backend.scans.models import Chunk, Scan, Upload
from inference import Refusal
from inference.reading.bounds import check_files

MOST_CHUNK_BYTES = 8 * 1024**2
MOST_CHUNKS = 20_000
MOST_UNFINISHED = 20  # For each user
LONGEST_NAME_BYTES = 255
ABANDONED_AFTER = timedelta(days=2)


def may_upload(actor: User, episode: Episode) -> bool:
    is_ours = is_at_desk(actor, episode) or episode.stay.team_id in actor.team_ids
    return episode.closed_at is None and is_ours


@transaction.atomic
def upload_start(
    actor: User, episode: Episode, *, files: list[dict[str, Any]], modality: str = Modality.CT
) -> Upload:
    """Begin an upload, or return the unfinished one of the very same files.

    The desk and the ward's team may, in an open episode. Refuses too many or too large files, and
    unusable names. Files are recognised only if they give their time of modification, because the
    slices of two patients often share names and sizes.
    """
    require(may_upload(actor, episode))
    size = sum(file["size"] for file in files)
    _check(files, size)
    fingerprint = hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()
    unfinished = Upload.objects.filter(uploaded_by=actor, received__lt=F("size"))
    same = unfinished.filter(episode=episode, fingerprint=fingerprint, modality=modality).first()
    if same and all(file.get("modified") for file in files):
        return same
    if unfinished.count() >= MOST_UNFINISHED:
        _discard(unfinished.earliest("created_at"))
    upload = Upload.objects.create(
        episode=episode,
        uploaded_by=actor,
        files=files,
        fingerprint=fingerprint,
        size=size,
        modality=modality,
    )
    record(actor, "upload_start", upload)
    return upload


def upload_append(actor: User, upload: Upload, *, offset: int, data: bytes) -> Upload:
    """Store the next chunk. The last one files the scan. Raises `Conflict` at any other offset."""
    require(upload.uploaded_by_id == actor.pk)
    _check_offset(upload, offset)
    if not 0 < len(data) <= min(MOST_CHUNK_BYTES, upload.size - offset):
        raise ValidationError(
            _("The chunk is empty, too large, or runs past the end of the files.")
        )
    if upload.chunks.count() >= MOST_CHUNKS:
        raise ValidationError(_("There are too many chunks. Send larger ones."))
    # Written before the transaction, which would otherwise hold SQLite's one write lock.
    name = f"uploads/{upload.pk}/{offset:012}-{uuid4().hex[:8]}"  # Two tries can overlap.
    with io.BytesIO(data) as content:  # Closing frees it. S3's client would keep it for a while.
        stored = default_storage.save(name, File(content))
    try:
        is_last = offset + len(data) == upload.size
        with changing(upload, actor) if is_last else transaction.atomic() as change:
            upload.lock()
            _check_offset(upload, offset)
            Chunk.objects.create(upload=upload, offset=offset, file=stored)
            upload.update(received=offset + len(data))
            if change:
                scan_file(change, upload)
    except Conflict:
        default_storage.delete(stored)
        raise
    return upload


@contextmanager
def storing_whole(
    actor: User, episode: Episode, *, file: UploadedFile, modality: str
) -> Iterator[Callable[[], Scan]]:
    """Store all of one file but its last chunk. Yields what adds that, and so files the scan.

    Only that last step need be in a transaction. If it is not taken, nothing is kept.
    """
    listing = [{"name": file.name, "size": file.size}]
    upload = upload_start(actor, episode, files=listing, modality=modality)

    def append() -> None:
        file.seek(upload.received)
        upload_append(actor, upload, offset=upload.received, data=file.read(MOST_CHUNK_BYTES))

    def finish() -> Scan:
        append()
        return upload.scans.earliest("created_at")

    try:
        while upload.size - upload.received > MOST_CHUNK_BYTES:
            append()
        yield finish
    finally:
        _discard_if_unfinished(upload)


def discard_abandoned() -> None:
    before = timezone.now() - ABANDONED_AFTER
    for upload in Upload.objects.filter(received__lt=F("size"), created_at__lt=before):
        _discard_if_unfinished(upload)


@transaction.atomic
def _discard_if_unfinished(upload: Upload) -> None:
    upload.lock()
    if upload.received < upload.size:
        _discard(upload)


def _discard(upload: Upload) -> None:
    discard(f"uploads/{upload.pk}/")
    upload.delete()


def _check_offset(upload: Upload, offset: int) -> None:
    if offset != upload.received:
        raise Conflict(_("The upload stands at byte %(offset)s.") % {"offset": upload.received})


def _check(files: list[dict[str, Any]], size: int) -> None:
    try:
        check_files(len(files), size)
    except Refusal as refusal:
        raise ValidationError(refusal.message(_)) from refusal
    if size == 0:
        raise ValidationError(_("The files are empty."))
    paths = [PurePosixPath(file["name"]) for file in files]
    folders = {folder for path in paths for folder in path.parents}
    seen = set[PurePosixPath]()
    for path in paths:
        place = PureWindowsPath(path)  # Reads both kinds of slash, and drives.
        is_inside = place.parts and not place.anchor and ".." not in place.parts
        fits = all(len(part.encode()) <= LONGEST_NAME_BYTES for part in path.parts)
        if not (is_inside and fits) or path in seen or path in folders:
            raise ValidationError(
                _("The file name %(name)s is repeated or cannot be used. Send a zip instead.")
                % {"name": path}
            )
        seen.add(path)
