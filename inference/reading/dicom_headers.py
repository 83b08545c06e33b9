"""What each DICOM file says of itself: whose it is, what it is, and where its frames lie."""

import hashlib
import io
import re
import struct
import zlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from functools import cache, cached_property, lru_cache
from types import NoneType
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import filereader, uid
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.filereader import read_preamble
from pydicom.tag import BaseTag, Tag
from pydicom.valuerep import DA, DT, TM

from inference.codes.refusals import damaged
from inference.reading import bounds
from inference.reading.files import BROKEN_STREAM, ScanFile
from inference.reading.identity import Identity, age_on

CT_CLASSES = (uid.CTImageStorage, uid.EnhancedCTImageStorage)
UNREADABLE = (
    *BROKEN_STREAM,
    *(InvalidDicomError, BytesLengthException, struct.error, OSError),
    *(ValueError, TypeError, LookupError, NotImplementedError),
    *(MemoryError, OverflowError, RecursionError),  # From lengths and nesting that are not true
)
LARGEST_NUMBER, LONGEST_TEXT = 1e6, 200
# Their bytes mean the same in any file, whatever its character set.
PLAIN_KINDS = frozenset({"CS", "DS", "IS", "UI", "US"})


@dataclass(frozen=True)
class Frame:
    """One image. Geometry is empty where the header lacks it: nothing is ever assumed."""

    header: "Header"
    index: int
    position_lps: tuple[float, ...]
    orientation: tuple[float, ...]  # Along a row, then down a column
    pixel_mm_yx: tuple[float, ...]
    thickness_mm: float | None
    slope: float
    intercept: float

    @cached_property
    def normal(self) -> NDArray[np.float64]:
        a, b, c, d, e, f = self.orientation
        return np.array([b * f - c * e, c * d - a * f, a * e - b * d])

    @property
    def is_placed(self) -> bool:
        return bool(self.position_lps and self.orientation and self.pixel_mm_yx)

    @property
    def is_sound(self) -> bool:
        """False for NaN, and for numbers that no scanner writes and that would overflow."""
        geometry = (*self.position_lps, *self.orientation, *self.pixel_mm_yx)
        numbers = (*geometry, self.thickness_mm or 0, self.slope, self.intercept)
        return all(abs(number) < LARGEST_NUMBER for number in numbers)


@dataclass(frozen=True, eq=False)
class Header:
    """One DICOM file, read up to its pixels."""

    file: ScanFile
    dataset: pydicom.Dataset
    end: int  # Where in the file its pixels begin

    def value(self, keyword: str) -> Any:
        """An element's value, or None if it is absent. Raises `Refusal` if it is damaged.

        pydicom parses an element on first use, so damage can come to light at any time.
        """
        try:
            tag, kind = _entry(keyword)
            raw = self.dataset.get_item(tag)
            if raw is None:
                return None
            is_plain = kind in PLAIN_KINDS and raw.VR in (None, kind)
            if is_plain and isinstance(raw, RawDataElement) and raw.length <= LONGEST_TEXT:
                return _parsed(raw._replace(value_tell=0))
            return self.dataset[tag].value
        except UNREADABLE as error:
            raise damaged(self.file.name) from error

    def text(self, keyword: str) -> str:
        """An element as plain text of at most `LONGEST_TEXT` characters. Empty if it is absent."""
        return _as_text(self.value(keyword))

    def group_text(self, macro: str, keyword: str) -> str:
        """As `text`, but first from an enhanced file's group `macro`: shared, or of frame 1."""
        try:
            for sequence in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
                for group in (self.value(sequence) or [])[:1]:
                    if group.get(macro):
                        return _as_text(group[macro][0].get(keyword))
        except (*UNREADABLE, AttributeError) as error:
            raise damaged(self.file.name) from error
        return self.text(keyword)

    @property
    def is_deflated(self) -> bool:
        return bool(self.dataset.file_meta.TransferSyntaxUID == uid.DeflatedExplicitVRLittleEndian)

    @cached_property
    def shape(self) -> tuple[int, int]:
        return int(self.value("Rows")), int(self.value("Columns"))

    @cached_property
    def instance(self) -> str:
        """An id that is the same for a file sent twice, even where anonymising emptied its UID."""
        return self.text("SOPInstanceUID") or hashlib.sha256(self.file.read()).hexdigest()

    @cached_property
    def frames(self) -> list[Frame]:
        if not self.value("Rows"):
            return []
        shared = list(self.value("SharedFunctionalGroupsSequence") or [])
        per_frame = self.value("PerFrameFunctionalGroupsSequence")
        if not per_frame:
            return [self._frame(0, shared)]
        bounds.check_grid(len(per_frame), 0, 0)
        return [self._frame(index, [own, *shared]) for index, own in enumerate(per_frame)]

    def identity(self) -> Identity:
        age = re.fullmatch(r"(\d+)\s*([DWMY]?)", self.text("PatientAge").upper())
        per_year = {"D": 365, "W": 52, "M": 12}
        age_years = int(age[1]) // per_year.get(age[2], 1) if age else None
        born, scanned = _date(self.text("PatientBirthDate")), _date(self.text("StudyDate"))
        # Anonymisers write 000Y, or set the birth date to the day of the scan.
        if age and int(age[1]) == 0:
            age_years = None
        if age_years is None and born and scanned and born < scanned:
            age_years = age_on(scanned, born)
        name = self.text("PatientName").strip("^ ")
        number, issuer = self.text("PatientID"), self.text("IssuerOfPatientID")
        return Identity(number, name, born, self.text("PatientSex"), age_years, issuer)

    def acquired_at(self) -> datetime | None:
        """When it was scanned, by the scanner's clock. It has a zone only if the file gives one."""
        return (
            self._date_time(least_digits=len("YYYYMMDDHHMM"))
            or self._date_and_time()
            or self._date_time(least_digits=len("YYYYMMDD"))
        )

    def _date_time(self, least_digits: int) -> datetime | None:
        """`AcquisitionDateTime`, if it has this many digits.

        The value may stop at any part, and pydicom would fill in the rest with 1 January, midnight.
        """
        text = self.text("AcquisitionDateTime")
        with suppress(ValueError):
            if re.match(rf"\d{{{least_digits}}}", text) and (stated := DT(text)):
                zone = stated.tzinfo or self._offset()
                return datetime.combine(stated.date(), stated.time(), zone).replace(microsecond=0)
        return None

    def _date_and_time(self) -> datetime | None:
        for stem in ("Acquisition", "Series", "Study"):
            with suppress(ValueError):
                day, time = DA(self.text(f"{stem}Date")), TM(self.text(f"{stem}Time") or "00")
                if day and time is not None:
                    return datetime.combine(day, time, self._offset()).replace(microsecond=0)
        return None

    def _offset(self) -> tzinfo | None:
        with suppress(ValueError):
            return datetime.strptime(self.text("TimezoneOffsetFromUTC"), "%z").tzinfo
        return None

    def _frame(self, index: int, groups: list[pydicom.Dataset]) -> Frame:
        def numbers(macro: str, keyword: str, count: int) -> tuple[float, ...]:
            holders = [group[macro][0] for group in groups if group.get(macro)]
            value: Any = holders[0].get(keyword) if holders else self.value(keyword)
            values = np.array([] if value in (None, "") else value, float).ravel()
            return tuple(values.tolist()) if len(values) == count else ()

        rescale = "PixelValueTransformationSequence"
        pixel_mm_yx = numbers("PixelMeasuresSequence", "PixelSpacing", 2)
        return Frame(
            header=self,
            index=index,
            position_lps=numbers("PlanePositionSequence", "ImagePositionPatient", 3),
            orientation=numbers("PlaneOrientationSequence", "ImageOrientationPatient", 6),
            pixel_mm_yx=pixel_mm_yx if all(pixel_mm_yx) else (),
            thickness_mm=next(iter(numbers("PixelMeasuresSequence", "SliceThickness", 1)), None),
            slope=next(iter(numbers(rescale, "RescaleSlope", 1)), 1.0),
            intercept=next(iter(numbers(rescale, "RescaleIntercept", 1)), 0.0),
        )


@cache
def _entry(keyword: str) -> tuple[BaseTag, str]:
    return Tag(keyword), dictionary_VR(keyword)


@lru_cache(maxsize=256)
def _parsed(raw: RawDataElement) -> Any:
    """A series repeats most values in every file, and pydicom is slow to parse them."""
    return convert_raw_data_element(raw).value


def read_dataset(file: ScanFile, *, stop_before_pixels: bool = False) -> pydicom.Dataset:
    return _parse(file, stop_before_pixels)[0]


def read_pixels(header: Header) -> pydicom.Dataset:
    """The pixels and what describes them, without parsing the rest of the header again."""
    parsed = header.dataset
    if header.is_deflated:
        return read_dataset(header.file)
    with header.file.open() as stream:
        stream.seek(header.end)
        rest = io.BufferedReader(stream)  # type: ignore[type-var]
        is_implicit, is_little_endian = map(bool, parsed.original_encoding)
        dataset = filereader.read_dataset(rest, is_implicit, is_little_endian)
    dataset.update({tag: parsed.get_item(tag) for tag in parsed.keys() if tag >> 16 == 0x28})  # noqa: SIM118
    dataset.file_meta = parsed.file_meta
    return dataset


def _parse(file: ScanFile, stop_before_pixels: bool) -> tuple[pydicom.Dataset, int]:
    with file.open() as stream:
        buffered = io.BufferedReader(stream)  # type: ignore[type-var]
        dataset = pydicom.dcmread(buffered, stop_before_pixels=stop_before_pixels, force=True)
        end = buffered.tell()
    if "TransferSyntaxUID" not in dataset.file_meta:  # Then it can only be uncompressed.
        is_implicit = dataset.original_encoding[0]
        syntax = uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset, end


def read_header(file: ScanFile) -> Header:
    """Read a file up to its pixels.

    Raises `Refusal` for a CT image that cannot be read, since skipping it would lose a slice.
    """
    try:
        _check_inflated_size(file)
        header = Header(file, *_parse(file, stop_before_pixels=True))
        meta_class = header.dataset.file_meta.get("MediaStorageSOPClassUID")
        if header.frames:
            intact = all(frame.is_sound for frame in header.frames) and min(header.shape) > 0
            intact = intact and (header.is_deflated or header.end < file.size)
        else:
            # It may be cut off in the middle of saying that it is a CT image.
            claims = [str(claim) for claim in (header.text("SOPClassUID"), meta_class) if claim]
            intact = bool(claims) and not any(ct.startswith(c) for c in claims for ct in CT_CLASSES)
    except (*UNREADABLE, AttributeError) as error:
        raise damaged(file.name) from error
    if not intact:
        raise damaged(file.name)
    return header


def _check_inflated_size(file: ScanFile) -> None:
    """pydicom inflates a deflated file whole, before it reads any of the header."""
    if uid.DeflatedExplicitVRLittleEndian.encode() not in file.head:
        return
    with file.open() as stream:
        read_preamble(stream, force=True)  # type: ignore[arg-type]
        filereader.read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)  # type: ignore[arg-type]
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while block := stream.read(16_384):
            size += len(inflater.decompress(block))
            bounds.check_inflated(size)


def _as_text(value: object) -> str:
    parts = value if isinstance(value, pydicom.multival.MultiValue) else [value]
    # Damage can turn text into a sequence, whose items are parsed only as they are printed.
    plain = (part for part in parts if not isinstance(part, NoneType | pydicom.Sequence))
    text = " ".join(map(str, plain))[:LONGEST_TEXT]
    return text.replace("\0", "").strip()


def _date(text: str) -> date | None:
    try:
        day = DA(text)
    except ValueError:
        return None
    return day and date(day.year, day.month, day.day)
