"""The signed masks as a DICOM Segmentation, on the pixels of the original images."""

import cv2
import highdicom as hd
import numpy as np
from numpy.typing import NDArray
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from backend.exchange.results import MANUFACTURER, derived_uid
from backend.exchange.results.study import Study
from backend.reports.models import Report
from backend.scans.images import slices_of
from inference.codes.limits import Limit
from inference.image.labels import Lesion, Side
from inference.image.slices import Slice
from inference.reading.dicom_headers import Frame
from inference.result import limits_of
from inference.writing.rendering import FLUID_COLOUR, LESION_COLOURS, LUNG_COLOUR

FINDINGS = {
    Lesion.GGO: codes.DCM.GroundGlassOpacity,
    Lesion.CONSOLIDATION: Code("95436008", "SCT", "Lung consolidation"),
}
# No two overlap, which not every viewer could show. Segments 1 and 2 are the two `Side`s.
SEGMENT_NUMBERS = {lesion: len(Side) + lesion for lesion in Lesion}
FLUID_NUMBERS = {side: len(Side) + len(Lesion) + side for side in Side}
EFFUSION = Code("60046008", "SCT", "Pleural effusion")
LUNGS = {
    Side.RIGHT: Code("3341006", "SCT", "Right lung"),
    Side.LEFT: Code("44029006", "SCT", "Left lung"),
}


def segmentation(study: Study, report: Report) -> hd.seg.Segmentation:
    segments = _segments(report)
    labels = [
        _numbered(plane, len(segments)) for plane in slices_of(report.scan, report.correction)
    ]
    xyz_from_lps = np.linalg.inv(np.array(report.result["series"]["lps_from_xyz"]))
    frames = [frame for header in study.sources for frame in header.frames]
    pixels = np.zeros((len(frames), *study.sources[0].shape), np.uint8)
    for plane, frame in zip(pixels, frames, strict=True):
        plane[:] = on_frame(labels, xyz_from_lps, frame)
    return hd.seg.Segmentation(
        study.images,
        pixels,
        hd.seg.SegmentationTypeValues.BINARY,
        segments,
        device_serial_number=str(report.patient.facility_id),
        content_label="LUNG_OPACITY",
        series_description=f"Lungline masks, version {report.version}",
        **study.new_object(report.pk, "SEG", report.version),
    )


def on_frame(
    labels: list[NDArray[np.uint8]], xyz_from_lps: NDArray[np.floating], frame: Frame
) -> NDArray[np.uint8]:
    """The labels of the nearest analysed slice, turned as the frame's own pixels lie."""
    (rows, columns), (row_mm, column_mm) = frame.header.shape, frame.pixel_mm_yx
    lps_from_pixel = np.zeros((4, 3))
    lps_from_pixel[:3, 0] = np.multiply(frame.orientation[:3], column_mm)
    lps_from_pixel[:3, 1] = np.multiply(frame.orientation[3:], row_mm)
    lps_from_pixel[:, 2] = *frame.position_lps, 1
    xyz_from_pixel = xyz_from_lps @ lps_from_pixel
    z = round(xyz_from_pixel[2] @ (columns / 2, rows / 2, 1))
    nearest = labels[min(max(z, 0), len(labels) - 1)]
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(nearest, xyz_from_pixel[:2], (columns, rows), flags=flags), "u1"
    )


def tracking(report: Report, number: int) -> tuple[str, str]:
    """The same in the Segmentation and the report, and through amendments."""
    return f"Lungline segment {number}", derived_uid(report.scan_id, f"segment {number}")


def _numbered(plane: Slice, segments: int) -> NDArray[np.uint8]:
    numbers = plane.lungs.copy()
    for lesion, number in SEGMENT_NUMBERS.items():
        numbers[plane.lesions == lesion.value] = number
    for side, number in FLUID_NUMBERS.items():
        numbers[plane.fluid == side.value] = number if number <= segments else 0
    return numbers


def _segments(report: Report) -> list[hd.seg.SegmentDescription]:
    organ, lesion = codes.SCT.AnatomicalStructure, codes.SCT.MorphologicallyAbnormalStructure
    result = report.result
    is_sided = Limit.SIDES_UNKNOWN not in limits_of(result)
    lungs = [code if is_sided else codes.SCT.Lung for code in LUNGS.values()]
    kinds = [
        *((f"{code.meaning}, without opacity", organ, code, LUNG_COLOUR) for code in lungs),
        *((code.meaning, lesion, code, LESION_COLOURS[kind]) for kind, code in FINDINGS.items()),
    ]
    if result["effusion_ml"]:
        kinds += [
            (f"{s.name.title()} pleural effusion", lesion, EFFUSION, FLUID_COLOUR) for s in Side
        ]
    version = result["models"].get("lesions") or result["models"]["segmentation"]
    algorithm = hd.AlgorithmIdentificationSequence(
        MANUFACTURER, codes.DCM.ArtificialIntelligence, version
    )
    was_painted = report.correction and report.correction.strokes
    return [
        hd.seg.SegmentDescription(
            number,
            label,
            category,
            code,
            "SEMIAUTOMATIC" if was_painted else "AUTOMATIC",
            algorithm,
            tracking_id=tracking(report, number)[0],
            tracking_uid=tracking(report, number)[1],
            display_color=hd.color.CIELabColor.from_rgb(*colour),
        )
        for number, (label, category, code, colour) in enumerate(kinds, 1)
    ]
