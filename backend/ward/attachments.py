"""Attach a PDF or a photograph to an episode, and show a photograph."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core import photographs
from backend.core.downloads import blocks_of
from backend.core.helper_process import in_helper_process
from backend.core.storage import Lost, open_stored
from backend.patients.access import require_writable
from backend.patients.changes import changing
from backend.patients.models import Episode
from backend.ward.events import Attached
from backend.ward.models import Attachment

MOST_ATTACHMENT_BYTES, MOST_ATTACHMENTS = 20 * 1024**2, 200
JPEG = "image/jpeg"
SIGNATURES = {
    "application/pdf": b"%PDF-",
    JPEG: b"\xff\xd8\xff",
    "image/png": b"\x89PNG\r\n\x1a\n",
}
PICTURE_SIDES_PX = {"small": 800, "large": photographs.LONGEST_SIDE_PX}


def attachment_add(actor: User, episode: Episode, *, name: str, file: UploadedFile) -> Attachment:
    """Attach a file, for those who may write notes. A photograph loses its location data.

    It refuses anything but a PDF, JPEG or PNG of up to 20 MB, and an episode's 201st attachment.
    """
    with attaching(actor, episode, name, file) as attachment:
        require_writable(actor, episode)
    return attachment


@contextmanager
def attaching(actor: User, episode: Episode, name: str, file: UploadedFile) -> Iterator[Attachment]:
    """The block checks that the actor may do this. If it raises, nothing is kept."""
    media_type, content = _checked(file)
    attachment = Attachment(
        episode=episode, author=actor, name=name, media_type=media_type, size=len(content)
    )
    stored = default_storage.save(f"attachments/{attachment.pk}", ContentFile(content))
    attachment.file = stored
    try:
        with changing(episode, actor) as change:
            yield attachment
            if episode.attachments.filter(struck_out_at=None).count() >= MOST_ATTACHMENTS:
                raise ValidationError(_("This episode has as many attachments as it can hold."))
            attachment.save()
            change.happened(Attached(attachment))
    except BaseException:
        default_storage.delete(stored)
        raise


def download_of(attachment: Attachment) -> Iterator[bytes]:
    """The file's bytes. A stored photograph may still have its location, which is removed.

    Raises `Lost`.
    """
    if not attachment.is_picture:
        return blocks_of(open_stored(attachment.file))
    with open_stored(attachment.file) as file:
        return iter([in_helper_process(photographs.without_place, file.read())])


def picture_of(attachment: Attachment, size: str) -> bytes:
    """A JPEG to show, which is made when it is first wanted. Raises `Unreadable` or `Lost`."""
    name = f"{pictures_folder(attachment.pk)}{size}.jpg"
    with suppress(Lost), open_stored(name) as made:
        if (picture := made.read()).endswith(b"\xff\xd9"):  # Or it is still being written.
            return picture
    with open_stored(attachment.file) as file:
        picture = in_helper_process(photographs.afresh, file.read(), JPEG, PICTURE_SIDES_PX[size])
    if not default_storage.exists(name):
        default_storage.save(name, ContentFile(picture))
    return picture


def pictures_folder(attachment_id: object) -> str:
    return f"pictures/{attachment_id}/"


def _checked(file: UploadedFile) -> tuple[str, bytes]:
    """The file's type, by its first bytes and never by its name, and the bytes to store."""
    if (file.size or 0) > MOST_ATTACHMENT_BYTES:
        raise ValidationError({"file": _("This file is over 20 MB.")})
    content = b"".join(file.chunks())
    media_type = next((kind for kind, start in SIGNATURES.items() if content.startswith(start)), "")
    if not media_type:
        raise ValidationError({"file": _("This is not a PDF, a JPEG or a PNG.")})
    if not media_type.startswith("image/"):
        return media_type, content
    try:
        return media_type, in_helper_process(photographs.afresh, content, media_type)
    except photographs.TooLarge:
        problem = _("This picture is over %(most)s megapixels. Send a smaller one.")
        raise ValidationError({"file": problem % {"most": photographs.MOST_MEGAPIXELS}}) from None
    except photographs.Unreadable:
        raise ValidationError({"file": _("This picture is damaged. Take it again.")}) from None
