"""Tell from its header what a DICOM file is, when it is not a true axial CT slice."""

import math
import re

from pydicom import uid

from inference.codes.reasons import Skip
from inference.reading.dicom_headers import Header

AXIAL_WITHIN_DEGREES = 35  # A gantry tilts by 30 at most.
OTHER_MODALITIES = {
    "MR": Skip.MR,
    "CR": Skip.X_RAY,
    "DX": Skip.X_RAY,
    "US": Skip.ULTRASOUND,
    "PT": Skip.PET,
}
PROJECTIONS = {
    Skip.MINIP: re.compile(r"(?<![A-Z])(MIN[ _]?IP|MINIMUM)(?![A-Z])"),
    Skip.MIP: re.compile(r"(?<![A-Z])(MIP|MAX[ _]?IP|MAXIMUM)(?![A-Z])"),
}
THINNEST_PROJECTION_MM = 3  # Thinner slices with MIP in their name are what one is made from.
MATERIAL_MAP = re.compile("MAT_SPECIFIC|MAT_FRACTIONAL|EFF_ATOMIC_NUM|ELECTRON_DENSITY|IODINE")
# `RescaleType`s of densities, concentrations and atomic numbers. Writers spell HU in many ways.
OTHER_UNITS = re.compile(r"MG|UG|/|%|PCT|Z_?EFF|\bEDW?\b")


def why_not_axial_ct(header: Header) -> Skip | None:
    """What the file is instead, or None if it may hold axial CT slices."""
    modality = header.text("Modality")
    frame_type = header.group_text("CTImageFrameTypeSequence", "FrameType")
    image_type = f"{header.text('ImageType')} {frame_type}".upper()
    if not header.frames:
        return Skip.NO_IMAGE
    if modality not in ("CT", "OT", ""):
        return OTHER_MODALITIES.get(modality, Skip.NOT_CT)
    if "LOCALIZER" in image_type:
        return Skip.SCOUT
    is_report = re.search("DOSE|SUMMARY|PROT|SCREEN", image_type)
    is_capture = header.text("SOPClassUID") == uid.SecondaryCaptureImageStorage
    has_depth = header.value("BitsAllocated") != 8
    is_colour = header.value("SamplesPerPixel") not in (None, 1)
    first, least_z = header.frames[0], math.cos(math.radians(AXIAL_WITHIN_DEGREES))
    is_axial = not first.orientation or abs(first.normal[2]) >= least_z
    is_slice = is_axial and (first.is_placed or not has_depth)
    if is_report or is_colour or (is_capture and not is_slice):
        return Skip.SCREENSHOT
    if not is_axial:
        return Skip.NOT_AXIAL
    if len(header.frames) == 1 and header.text("NumberOfFrames").lstrip("+0") not in ("", "1"):
        return Skip.UNPLACED_FRAMES
    return _why_not_true_densities(header, image_type)


def _why_not_true_densities(header: Header, image_type: str) -> Skip | None:
    units = header.group_text("PixelValueTransformationSequence", "RescaleType").upper()
    if MATERIAL_MAP.search(image_type) or OTHER_UNITS.search(units):
        return Skip.MATERIAL_MAP
    claims = image_type
    if (header.frames[0].thickness_mm or 0) > THINNEST_PROJECTION_MM:
        claims += " " + re.sub("M..IMUM", "", header.text("SeriesDescription").upper())
    return next((kind for kind, name in PROJECTIONS.items() if name.search(claims)), None)
