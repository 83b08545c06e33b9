"""STOW-RS. What it takes in is matched with a chart as a scanner's images are."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from pydicom import Dataset
from python_multipart import MultipartParser
from python_multipart.exceptions import MultipartParseError
from rest_framework.exceptions import ParseError, UnsupportedMediaType

from backend.accounts.roles import DESK_ROLES
from backend.core.downloads import BLOCK_BYTES
from backend.core.errors import require
from backend.exchange.dicomweb.common import answer
from backend.exchange.intake import header_at, image_receive
from backend.exchange.receiver import CANNOT_UNDERSTAND
from inference import Refusal
from inference.reading.bounds import MOST_FILES

OTHER_STUDY = 0xC409


def store(request: Any, study: str | None = None) -> HttpResponse:
    """Triage or radiology stores images for their main facility. The answer lists each failure."""
    user, outcome = request.user, Dataset()
    require(user.role in DESK_ROLES)
    stored, failed = list[Dataset](), list[Dataset]()

    def receive(path: Path) -> None:
        if len(stored) + len(failed) >= MOST_FILES:
            raise ParseError(f"There are more than {MOST_FILES:,} parts.")
        item = Dataset()
        try:
            header = header_at(path)
            item.ReferencedSOPClassUID = header.text("SOPClassUID")
            item.ReferencedSOPInstanceUID = header.text("SOPInstanceUID")
            if study in (None, header.text("StudyInstanceUID")):
                image_receive(header, user.facility, sender=user.name, issuer=user.facility.issuer)
            else:
                item.FailureReason = OTHER_STUDY
        except Refusal:
            item.FailureReason = CANNOT_UNDERSTAND
        (failed if "FailureReason" in item else stored).append(item)

    _each_part(request._request, receive)
    outcome.ReferencedSOPSequence, outcome.FailedSOPSequence = stored, failed
    return answer(outcome.to_json_dict(), 409 if not stored else 202 if failed else 200)


def _each_part(request: Any, receive: Callable[[Path], None]) -> None:
    """One part at a time goes through a file, so memory stays flat."""
    boundary = request.content_params.get("boundary")
    if request.content_type != "multipart/related" or not boundary:
        raise UnsupportedMediaType(request.content_type, "Send multipart/related, of DICOM files.")
    ended = []
    with NamedTemporaryFile(dir=settings.SCRATCH_DIR) as part:

        def finish_part() -> None:
            part.flush()
            receive(Path(part.name))
            part.seek(0)
            part.truncate()

        callbacks: Any = {
            "on_part_data": lambda data, start, end: part.write(data[start:end]),
            "on_part_end": finish_part,
            "on_end": lambda: ended.append(True),
        }
        try:
            parser = MultipartParser(boundary, callbacks)
            for block in iter(partial(request.read, BLOCK_BYTES), b""):
                parser.write(block)
        except (MultipartParseError, ValueError) as error:
            raise ParseError("The body is not valid multipart.") from error
    if not ended:
        raise ParseError("The body is cut short. Send it again.")
