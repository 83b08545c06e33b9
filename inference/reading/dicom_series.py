"""A study's axial series, ranked for lung analysis."""

import re
from collections import Counter
from functools import partial

import numpy as np

from inference.codes.limits import THICK_FROM_MM, Limit
from inference.codes.reasons import Skip
from inference.codes.refusals import Cause, Refusal
from inference.reading import bounds
from inference.reading.dicom_headers import Frame, Header, read_header
from inference.reading.dicom_kinds import why_not_axial_ct
from inference.reading.dicom_passes import is_measurable, stacks_of, visits_of
from inference.reading.dicom_pixels import decode
from inference.reading.dicom_stack import heights_mm, stack
from inference.reading.files import ScanFile
from inference.reading.identity import Identity, only_patient
from inference.reading.source import Picture, Series, Source

GLANCE_EVERY_MM = 20
LUNGS_HEIGHT_MM = 200  # A shorter stack can hardly hold an adult's lungs.
# Siemens' 70 and up, GE's and Canon's sharpest, and Philips' Y kernels.
SHARP_KERNEL = re.compile(r"\b([BIU][a-z]?[7-9]\d|BONE|EDGE|FC(3[01]|8\d)|Y[B-F]\b)", re.IGNORECASE)


def dicom_source(files: list[ScanFile]) -> Source:
    """The axial CT series in DICOM files, from their headers alone.

    Raises `Refusal` if there is none, if a file is damaged, or if the files may be of two patients.
    """
    headers = [read_header(file) for file in files]
    identity = _identity([header for header in headers if header.frames])
    reasons = {header: why_not_axial_ct(header) for header in headers}
    skipped = {header.file.name: reason for header, reason in reasons.items() if reason}
    frames = [frame for header in headers if not reasons[header] for frame in header.frames]
    if not frames:
        raise Refusal(Cause.NO_AXIAL_CT, found=Counter(skipped.values()).most_common(1)[0][0])

    stacks = stacks_of(frames)
    used = {frame.header for frames in stacks for frame in frames}
    for header in headers:
        if header not in used:
            skipped.setdefault(header.file.name, Skip.DUPLICATE)
    ranked = [
        _series(frames, visit)
        for visit, of_visit in enumerate(visits_of(stacks), 1)
        for frames in sorted(of_visit, key=_rank, reverse=True)
    ]
    return Source(ranked, identity, skipped, headers)


def _identity(headers: list[Header]) -> Identity:
    one_of_each = {
        (h.text("PatientID"), h.text("PatientName"), h.text("PatientBirthDate")): h for h in headers
    }
    return only_patient([header.identity() for header in one_of_each.values()])


def _span_mm(frames: list[Frame]) -> float:
    return float(np.ptp(heights_mm(frames)))


def _limits(frames: list[Frame]) -> tuple[Limit, ...]:
    header = frames[0].header
    names_agent = header.text("ContrastBolusAgent").upper() not in ("", "NONE", "NO")
    is_given = header.group_text("ContrastBolusUsageSequence", "ContrastBolusAgentAdministered")
    kernel = header.group_text("CTReconstructionSequence", "ConvolutionKernel")
    applies = {
        Limit.CONTRAST: names_agent or is_given == "YES",
        Limit.THICK_SLICES: (frames[0].thickness_mm or 0) > THICK_FROM_MM,
        Limit.SHARP_KERNEL: SHARP_KERNEL.search(kernel),
        Limit.LOSSY: header.text("LossyImageCompression") == "01",
    }
    return tuple(limit for limit, found in applies.items() if found)


def _rank(frames: list[Frame]) -> tuple[float, ...]:
    """A sort key, in which higher is better: long enough, then few limits, then many slices.

    Headers can only guess at coverage, so the analysis moves on if a stack proves partial.
    """
    if not is_measurable(frames[0]):
        return (-1, len(frames))
    long_enough = min(_span_mm(frames), LUNGS_HEIGHT_MM)
    return (long_enough, -len(_limits(frames)), len(frames))


def _series(frames: list[Frame], visit: int) -> Series:
    header = frames[0].header
    is_volume = is_measurable(frames[0]) and bool(len(frames) > 1 or frames[0].thickness_mm)
    step_mm = _span_mm(frames) / len(frames) if is_volume else 0
    return Series(
        format="DICOM",
        description=header.text("SeriesDescription") or header.text("BodyPartExamined"),
        files=tuple(dict.fromkeys(frame.header.file.name for frame in frames)),
        load=partial(stack if is_volume else _as_pictures, frames),
        is_volume=is_volume,
        slices=len(frames),
        uid=header.text("SeriesInstanceUID"),
        scanner=f"{header.text('Manufacturer')} {header.text('ManufacturerModelName')}".strip(),
        acquired_at=header.acquired_at(),
        limits=_limits(frames),
        age_years=header.identity().age_years,
        visit=visit,
        glance=partial(stack, frames[:: max(1, round(GLANCE_EVERY_MM / step_mm))])
        if step_mm
        else None,
    )


def _as_pictures(frames: list[Frame]) -> list[Picture]:
    rows, columns = frames[0].header.shape
    bounds.check_pictures(len(frames), max(rows, columns), len(frames) * rows * columns)
    inverted = frames[0].header.text("PhotometricInterpretation") == "MONOCHROME1"
    greys = list(np.empty((len(frames), rows, columns), np.int16))
    decode(frames, into=greys)
    return [
        Picture(frame.header.file.name, -grey if inverted else grey)
        for frame, grey in zip(frames, greys, strict=True)
    ]
