"""A file of an upload, and what its content says that it is."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import IO

from inference.codes.refusals import Refusal, damaged

BROKEN_STREAM = (zipfile.BadZipFile, zlib.error, EOFError)
BROKEN_ARCHIVE = (*BROKEN_STREAM, ValueError, NotImplementedError, OSError, OverflowError)
GZIP = b"\x1f\x8b"


class Kind(Enum):
    DICOM = auto()
    NIFTI = auto()
    PICTURE = auto()
    ZIP = auto()
    TAR = auto()
    OTHER = auto()


SIGNATURES = {
    # With its preamble; or a bare data set from group 0002 or 0008, with a UID or a modality.
    Kind.DICOM: rb".{128}DICM|[\x02\x08]\x00[\x00-\x20]\x00.*?(1\.2\.840\.10008|\x08\x00\x60\x00)",
    Kind.NIFTI: rb".{344}n\+1\x00|.{4}n\+2\x00",
    Kind.TAR: rb".{257}ustar",
    Kind.PICTURE: rb"\x89PNG|\xff\xd8\xff|BM.{4}\x00{4}",
    Kind.ZIP: rb"PK\x03\x04",
}
OTHER_FORMATS = {
    "NRRD": rb"NRRD000",
    "MetaImage": rb"ObjectType *= *Image",
    "Analyze": rb"(\x5c\x01\x00\x00|\x00\x00\x01\x5c).{344}$",
    "7z": rb"7z\xbc\xaf",
    "RAR": rb"Rar!\x1a",
    "xz": rb"\xfd7zXZ",
    "bzip2": rb"BZh\d1AY",
}


@dataclass(frozen=True)
class ScanFile:
    name: str  # Relative to what the user gave
    size: int
    open: Callable[[], IO[bytes]]
    # From an archive: the name of the file that was given, then of each member on the way here.
    inside: tuple[str, ...] = ()
    unopened: Refusal | None = None  # Why this archive's members are not listed in its place

    @cached_property
    def head(self) -> bytes:
        return self.read(1024)

    def read(self, size: int = -1) -> bytes:
        """The first `size` bytes, or all of them. Raises `Refusal` if they cannot be read."""
        try:
            with self.open() as stream:
                return stream.read(self.size if size < 0 else size)
        except BROKEN_ARCHIVE as error:
            raise damaged(self.name) from error

    @cached_property
    def kind(self) -> Kind:
        if self.head.startswith(GZIP):
            inner = _kind_of(_gunzip_start(self.read(4096)))
            return inner if inner in (Kind.NIFTI, Kind.TAR) else Kind.OTHER
        return _kind_of(self.head)

    def other_format(self) -> str | None:
        """The name of a format that can hold a scan, and that we do not read."""
        found = (name for name, start in OTHER_FORMATS.items() if _starts(self.head, start))
        return next(found, None)


def in_memory(content: bytes) -> ScanFile:
    """These bytes as a file with no name."""
    return ScanFile("", len(content), lambda: _Unnamed(content))


class _Unnamed(io.BytesIO):
    name = ""  # pydicom asks for one.


def _kind_of(head: bytes) -> Kind:
    return next((kind for kind, start in SIGNATURES.items() if _starts(head, start)), Kind.OTHER)


def _starts(head: bytes, pattern: bytes) -> bool:
    return re.match(pattern, head, re.DOTALL) is not None


def _gunzip_start(head: bytes) -> bytes:
    try:
        return zlib.decompressobj(wbits=31).decompress(head, 352)
    except zlib.error:
        return b""
