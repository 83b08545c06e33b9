"""Attach a PDF or a photograph to an episode."""

from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.patients.access import require_writable
from backend.patients.changes import changing
from backend.patients.models import Episode
from backend.ward.events import Attached
from backend.ward.models import Attachment

MOST_ATTACHMENT_BYTES, MOST_ATTACHMENTS = 20 * 1024**2, 200
SIGNATURES = {
    "application/pdf": b"%PDF-",
    "image/jpeg": b"\xff\xd8\xff",
    "image/png": b"\x89PNG\r\n\x1a\n",
}


def attachment_add(actor: User, episode: Episode, *, name: str, file: UploadedFile) -> Attachment:
    attachment = Attachment(
        episode=episode,
        author=actor,
        name=name,
        media_type=_checked_type(file),
        size=file.size or 0,
    )
    stored = attachment.file = default_storage.save(f"attachments/{attachment.pk}", file)
    try:
        with changing(episode, actor) as change:
            require_writable(actor, episode)
            if episode.attachments.count() >= MOST_ATTACHMENTS:
                raise ValidationError(_("This episode has as many attachments as it can hold."))
            attachment.save()
            change.happened(Attached(attachment))
    except BaseException:
        default_storage.delete(stored)
        raise
    return attachment


def _checked_type(file: UploadedFile) -> str:
    """By how the file begins. Its name and its sender's word count for nothing."""
    if (file.size or 0) > MOST_ATTACHMENT_BYTES:
        raise ValidationError({"file": _("This file is over 20 MB.")})
    start = next(iter(file.chunks()))
    for media_type, signature in SIGNATURES.items():
        if start.startswith(signature):
            return media_type
    raise ValidationError({"file": _("This is not a PDF, a JPEG or a PNG.")})
