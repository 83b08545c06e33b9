"""Pick the reader for whatever is at a path."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from inference.codes.reasons import Skip
from inference.codes.refusals import Cause, Refusal
from inference.reading.archives import open_files
from inference.reading.dicom_series import dicom_source
from inference.reading.files import Kind, ScanFile
from inference.reading.nifti import nifti_source
from inference.reading.picture_files import picture_source
from inference.reading.source import Source

# In order of trust: a CD holds its viewer's icons beside the DICOM files.
READERS = {Kind.DICOM: dicom_source, Kind.NIFTI: nifti_source, Kind.PICTURE: picture_source}


@contextmanager
def open_scan(path: Path) -> Iterator[Source]:
    """Read a folder, archive or single file. Raises `Refusal` if it holds nothing to analyse."""
    with open_files(path) as files:
        by_kind: dict[Kind, list[ScanFile]] = defaultdict(list)
        for file in files:
            by_kind[file.kind].append(file)
        kind = next((kind for kind in READERS if by_kind[kind]), None)
        if kind in (Kind.PICTURE, None):
            _refuse_what_may_be_the_scan(files)
        if kind is None:
            raise Refusal(Cause.NO_IMAGES)
        source = READERS[kind](by_kind.pop(kind))
        others = {
            file.name: Skip.UNOPENED if file.unopened else Skip.NOT_SCAN
            for rest in by_kind.values()
            for file in rest
        }
        yield replace(source, skipped=source.skipped | others)


def _refuse_what_may_be_the_scan(files: list[ScanFile]) -> None:
    for file in files:
        if file.unopened:
            raise file.unopened
        if name := file.other_format():
            raise Refusal(Cause.OTHER_FORMAT, name=file.name, format=name)
