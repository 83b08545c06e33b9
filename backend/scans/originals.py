"""The files of an upload as they were sent, and the index of the DICOM ones among them."""

import io
import re
import shutil
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from django.db import transaction

from backend.core.downloads import BLOCK_BYTES, blocks_of
from backend.core.helper_process import in_helper_process
from backend.core.photographs import MOST_PHOTOGRAPH_BYTES, without_place
from backend.core.storage import open_stored
from backend.scans.modality import Modality
from backend.scans.models import OriginalSeries, Scan, Upload
from inference.codes.refusals import Refusal
from inference.reading.archives import Unpacker, expanded
from inference.reading.dicom_headers import Header
from inference.reading.files import Kind, ScanFile

STUDY_KEYWORDS = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "StudyDescription", "ReferringPhysicianName"),
)
SERIES_KEYWORDS = ("Modality", "SeriesNumber", "SeriesDescription")
UID_KEYWORDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
UID = r"[0-9][0-9.]{0,63}"


class Originals:
    """Reads any part of any file straight from the stored chunks. `opened` makes one."""

    def __init__(self, upload: Upload, cleanup: ExitStack) -> None:
        self._chunks = list(upload.chunks.values_list("offset", "file"))
        self._unpacker, self._open_chunk = Unpacker(cleanup), (-1, io.BytesIO())
        self._archives: dict[tuple[str, ...], dict[str, ScanFile]] = {}
        self.files: dict[str, ScanFile] = {}
        start = 0
        for file in upload.files:
            name, size = file["name"], file["size"]
            self.files[name] = ScanFile(name, size, partial(self._open, start, size))
            start += size
        cleanup.callback(lambda: self._open_chunk[1].close())

    def instance(self, instance: dict[str, Any]) -> ScanFile:
        """The file of one of an `OriginalSeries`' instances."""
        file = self.files[instance["file"]]
        if instance["member"] is None:
            return file
        for name in (*instance["within"], instance["member"]):
            inside = file.inside or (file.name,)
            if inside not in self._archives:
                members = self._unpacker.members(file)
                assert isinstance(members, list)
                self._archives[inside] = {member.name: member for member in members}
            file = self._archives[inside][name]
        return file

    def read_at(self, offset: int, most: int) -> bytes:
        """Stops short at the end of a chunk."""
        index = bisect_right(self._chunks, offset, key=lambda chunk: chunk[0]) - 1
        start, name = self._chunks[index]
        if index != self._open_chunk[0]:
            self._open_chunk[1].close()
            self._open_chunk = (index, open_stored(name))  # type: ignore[assignment]
        self._open_chunk[1].seek(offset - start)
        if not (data := self._open_chunk[1].read(most)):
            raise RuntimeError(f"The stored chunk {name} is shorter than its record says.")
        return data

    def _open(self, start: int, size: int) -> IO[bytes]:
        return io.BufferedReader(_Part(self, start, size))


class _Part(io.RawIOBase):
    name = ""  # pydicom asks for one.

    def __init__(self, originals: Originals, start: int, size: int) -> None:
        self._originals, self._start, self._size, self._at = originals, start, size, 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        most = min(len(buffer), self._size - self._at)
        data = self._originals.read_at(self._start + self._at, most) if most > 0 else b""
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


@contextmanager
def opened(upload: Upload) -> Iterator[Originals]:
    with ExitStack() as cleanup:
        yield Originals(upload, cleanup)


def downloads_of(upload: Upload) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each file by its name, byte for byte, but a photographed X-ray without its location."""
    with opened(upload) as originals, ExitStack() as cleanup:
        files, is_xray = list(originals.files.values()), upload.modality == Modality.XR
        if is_xray and not OriginalSeries.objects.filter(scan__upload=upload).exists():
            with suppress(Refusal):  # An archive that cannot be opened is given as it is.
                files = cleanup.enter_context(expanded(files))
        for file in files:
            if is_xray and file.kind is Kind.PICTURE and file.size <= MOST_PHOTOGRAPH_BYTES:
                yield file.name, iter([in_helper_process(without_place, file.read())])
            else:
                yield file.name, blocks_of(file.open())


def unpack(upload: Upload, folder: Path) -> None:
    with opened(upload) as originals:
        for name, file in originals.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("wb") as target:
                shutil.copyfileobj(file.open(), target, BLOCK_BYTES)


def index(scan: Scan, own: list[Header], analysed: Collection[str]) -> None:
    """Note where each DICOM image is. One without UIDs cannot be asked for, and is left out.

    `analysed` names the files that the report will be of.
    """
    sent_as = {Path(file["name"]).as_posix(): file["name"] for file in scan.upload.files}
    by_series: dict[tuple[str, ...], dict[str, Header]] = defaultdict(dict)
    for header in own:
        study, series, instance, _class = uids = tuple(map(header.text, UID_KEYWORDS))
        is_new = instance not in by_series[study, series] or header.file.name in analysed
        if header.frames and is_new and all(re.fullmatch(UID, uid) for uid in uids):
            by_series[study, series][instance] = header

    def entry(uid: str, header: Header) -> dict[str, Any]:
        name, *members = header.file.inside or [header.file.name]
        return {
            "uid": uid,
            "class": header.text("SOPClassUID"),
            "syntax": str(header.dataset.file_meta.TransferSyntaxUID),
            "file": sent_as[name],
            "member": members.pop() if members else None,
            "within": members,
            "analysed": header.file.name in analysed,
        }

    rows = [
        OriginalSeries(
            scan=scan,
            study_uid=study,
            uid=series,
            attributes=_attributes(next(iter(headers.values()))),
            instances=[entry(*pair) for pair in headers.items()],
        )
        for (study, series), headers in by_series.items()
        if headers
    ]
    with transaction.atomic():
        scan.lock()
        scan.original_series.all().delete()
        OriginalSeries.objects.bulk_create(rows)


def _attributes(header: Header) -> dict[str, str]:
    return {keyword: header.text(keyword) for keyword in (*STUDY_KEYWORDS, *SERIES_KEYWORDS)}
