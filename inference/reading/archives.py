"""List the files in a folder, and in the zips and tars among them.

A zip is read in place. A tar or an inner archive cannot be, so it is copied to a temporary folder,
under names of our own.
"""

import errno
import gzip
import io
import math
import re
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import IO, Any
from uuid import uuid4

from inference.codes.refusals import Cause, Refusal, damaged
from inference.reading import bounds
from inference.reading.files import BROKEN_ARCHIVE, GZIP, Kind, ScanFile

Opener = Callable[[], IO[bytes]]

ZIP_ENCRYPTED_FLAG = 0x1
# zipfile unpacks bzip2 and LZMA with no bound on memory, whatever size the index gives.
ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
JAVA_PROGRAM = "META-INF/MANIFEST.MF"  # A CD's viewer, with more files than a scan may have
NAMED_AS_A_SCAN = re.compile(r"(\.dcm|\.ima|\.nii|\.nii\.gz|dicomdir|(^|/)[a-z_]*[\d.]+)$", re.I)


@contextmanager
def open_files(path: Path) -> Iterator[list[ScanFile]]:
    """Every file at `path` in natural order, with each archive replaced by what it holds.

    The files can be read only inside the block. Raises `Refusal` for a missing path, an archive
    that is damaged or locked, or anything past `bounds`.
    """
    if not path.exists():
        raise Refusal(Cause.NO_PATH, path=path)
    found = (p for p in path.rglob("*") if p.is_file()) if path.is_dir() else iter([path])
    root = path if path.is_dir() else path.parent
    on_disk = [
        ScanFile(p.relative_to(root).as_posix(), p.stat().st_size, partial(io.FileIO, p))
        for p in islice(found, bounds.MOST_FILES + 1)
    ]
    with expanded(on_disk) as files:
        yield files


@contextmanager
def expanded(given: list[ScanFile]) -> Iterator[list[ScanFile]]:
    """As `open_files`, for files that are already listed."""
    with ExitStack() as cleanup:
        unpacker = Unpacker(cleanup)
        for file in given:
            unpacker.count(file.size)
        yield sorted(unpacker.expand(given, is_alone=len(given) == 1), key=_natural_order)


class Unpacker:
    """Opens archives, and holds them all together to the limits of one scan."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup, self._files, self._bytes = cleanup, 0, 0

    def count(self, size: int, files: int = 1) -> None:
        self._files, self._bytes = self._files + files, self._bytes + size
        bounds.check_files(self._files, self._bytes)

    def expand(self, files: list[ScanFile], *, is_alone: bool = False) -> Iterator[ScanFile]:
        """The files, with each archive replaced by its members, whose names start with its own.

        If `is_alone`, the archive is all that was given, so its name is left off.
        """
        for file in files:
            if file.kind not in (Kind.ZIP, Kind.TAR):
                yield file
                continue
            bounds.check_nesting(len(file.inside) or 1)
            # An outer archive counts only by its members. An inner one is copied, so it counts too.
            if not file.inside:
                self.count(-file.size, files=-1)
            prefix = "" if is_alone else f"{file.name}/"
            members = self.members(file)
            if isinstance(members, ScanFile):
                yield members
            else:
                yield from self.expand([replace(one, name=prefix + one.name) for one in members])

    def members(self, file: ScanFile) -> list[ScanFile] | ScanFile:
        """The files in an archive, or the archive itself if it is left unopened.

        It is left unopened if it is a Java program, or has an unusual compression and no member
        named like a scan.
        """
        try:
            return self._of_zip(file) if file.kind is Kind.ZIP else list(self._of_tar(file))
        except (*BROKEN_ARCHIVE, tarfile.TarError, RecursionError) as error:
            if getattr(error, "errno", None) == errno.ENOSPC:
                raise  # Our disk is full. The file is not damaged.
            raise damaged(file.name) from error

    def _of_zip(self, file: ScanFile) -> list[ScanFile] | ScanFile:
        opener = self._copied(file.open()) if file.inside else file.open
        stream = self._cleanup.enter_context(_Bounded(opener()))
        archive = self._cleanup.enter_context(zipfile.ZipFile(stream))
        stream.most_bytes = math.inf
        if JAVA_PROGRAM in archive.namelist():
            return file
        entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
        locked = Refusal(Cause.LOCKED_ZIP, name=file.name)
        if any(entry.flag_bits & ZIP_ENCRYPTED_FLAG for entry in entries):
            raise locked
        if any(entry.compress_type not in ZIP_METHODS for entry in entries):
            if any(NAMED_AS_A_SCAN.search(entry.filename) for entry in entries):
                raise locked
            return replace(file, unopened=locked)
        return [
            ScanFile(e.filename, e.file_size, partial(archive.open, e), inside)
            for e in entries
            if (inside := self._admitted(file, e.filename, e.file_size))
        ]

    def _of_tar(self, file: ScanFile) -> Iterator[ScanFile]:
        with file.open() as raw:
            stream = _Bounded(gzip.GzipFile(fileobj=raw) if file.head.startswith(GZIP) else raw)
            with tarfile.open(fileobj=stream, mode="r:") as archive:
                for entry in archive:
                    name = entry.name.removeprefix("./")
                    inside = self._admitted(file, name, max(entry.size, 0))
                    if entry.isfile() and (content := archive.extractfile(entry)):
                        yield ScanFile(name, entry.size, self._copied(content), inside)
                _read_padding(stream)

    def _admitted(self, archive: ScanFile, name: str, size: int) -> tuple[str, ...]:
        self.count(size)
        place = PureWindowsPath(name)  # Reads both kinds of slash, and drives.
        if place.anchor or ".." in place.parts:
            raise Refusal(Cause.PATH_LEAVES_ZIP, name=name)
        return (*(archive.inside or [archive.name]), name)

    def _copied(self, stream: IO[bytes]) -> Opener:
        path = self._folder / uuid4().hex
        with stream, path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        return partial(io.FileIO, path)

    @cached_property
    def _folder(self) -> Path:
        return Path(self._cleanup.enter_context(TemporaryDirectory()))


class _Bounded(io.BufferedReader):
    """Refuses one huge read. zipfile reads a whole index at once, and tarfile a whole header."""

    most_bytes: float = bounds.MOST_INDEX_BYTES

    def __init__(self, stream: Any) -> None:
        super().__init__(stream)

    def read(self, size: int | None = -1) -> bytes:
        if size and size > self.most_bytes:
            bounds.check_files(bounds.MOST_FILES + 1, 0)
        return super().read(size)


def _read_padding(stream: IO[bytes]) -> None:
    """Read a tar to its true end, and raise if anything but zeros is left.

    tarfile takes a damaged header for the end, and gzip checks its sum only at the true end.
    """
    padding = stream.read(bounds.MOST_INDEX_BYTES)
    if not padding or padding.strip(b"\0"):
        raise tarfile.ReadError("The archive does not end in its empty blocks.")


def _natural_order(file: ScanFile) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name.casefold())
