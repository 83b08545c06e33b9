"""Guess the density and scale that an 8-bit picture of a slice has lost.

The guesses are good enough to feed the network. No millilitre is ever derived from them.
"""

from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.image.body import body_mask
from inference.image.extent import Box, bounding_box
from inference.image.labels import AIR_HU, SOFT_TISSUE_HU
from inference.image.volume import HU_LIMITS

Pixel = TypeVar("Pixel", bound=np.generic)

LEAST_GREY_LEVELS = 24  # Fewer is a mask, an icon or a page of text.
LEAST_SIDE_PX = 64
MOST_PICTURE_MM = 1200.0  # Bounds the work on a screenshot in which the slice is small.
TYPICAL_BODY_WIDTH_MM = 340.0
TYPICAL_LUNGS_WIDTH_MM = 265.0
TYPICAL_LUNGS_DEPTH_MM = 225.0
# Low enough to find the trachea on a picture cropped to the lungs, which shows no other air.
AIR_PERCENTILE = 0.3
BESIDE_SKIN = (0.015, 0.06)  # Where the air is read, in widths of the patient
# These are shares of the range of greys from the darkest part of the patient to soft tissue.
FLAT_WITHIN = 0.015  # How far JPEG moves a flat grey
MOST_NOISE = 0.06  # How far noise can lift the air above that darkest part
MOST_ABOVE_AIR, USUALLY_ABOVE_AIR = 0.2, 0.04  # How far lung lies above the air
LEAST_AIR_SHARE = 0.1  # Of the band beside the skin
PAGE_WITHIN = 0.03  # Of the picture's range of greys
LEAST_PAGE_SHARE, LEAST_FRAME_FILL, LEAST_FRAME_SHARE = 0.4, 0.97, 0.04


@dataclass(frozen=True)
class Estimated:
    """A picture as a slice of CT. Both arrays have the picture's own size."""

    hu: NDArray[np.float32]
    patient_hu: NDArray[np.float32]  # The same, with air for all that is not the patient
    pixel_mm: float


@dataclass(frozen=True)
class Turn:
    """Quarter turns to the left, and then perhaps a mirror."""

    quarters: int = 0
    is_mirrored: bool = False

    def do(self, image: NDArray[Pixel]) -> NDArray[Pixel]:
        turned = np.rot90(image, self.quarters)
        return np.ascontiguousarray(turned[:, ::-1] if self.is_mirrored else turned)

    def undo(self, image: NDArray[Pixel]) -> NDArray[Pixel]:
        unmirrored = image[:, ::-1] if self.is_mirrored else image
        return np.ascontiguousarray(np.rot90(unmirrored, -self.quarters))


def as_slice(grey: NDArray[np.number]) -> Estimated | None:
    """Estimate HU and pixel size from a picture's greys. None if it cannot be a CT slice."""
    frame = frame_of(grey)
    part = grey[frame]
    if min(part.shape) < LEAST_SIDE_PX or len(np.unique(part)) < LEAST_GREY_LEVELS:
        return None
    hu = seen = estimate_hu(part)
    pixel_mm = estimate_pixel_mm(part.shape[1], part.shape[0])
    body = body_mask(hu, pixel_mm)
    if not body.any():
        return None
    # A picture cropped to the lungs shows no air around the patient, and so has no outline.
    if np.median(rim(hu)) < AIR_HU / 2 or not rim(body).any():
        body_px = max(*body[bounding_box(body)].shape, LEAST_SIDE_PX)
        pixel_mm = TYPICAL_BODY_WIDTH_MM / body_px
        seen = np.where(body, hu, np.float32(AIR_HU))
    page = np.full((2, *grey.shape), AIR_HU, np.float32)
    page[:, *frame] = hu, seen
    return Estimated(page[0], page[1], min(pixel_mm, MOST_PICTURE_MM / max(grey.shape)))


def frame_of(grey: NDArray[np.number]) -> Box:
    """The box of the slice on a page of one grey, as in a screenshot, or else the whole picture."""
    whole = np.s_[0 : grey.shape[0], 0 : grey.shape[1]]
    page, within = np.median(rim(grey)), PAGE_WITHIN * float(np.ptp(grey))
    is_drawn = np.abs(grey.astype(np.float32) - page) > within
    if np.mean(~rim(is_drawn)) < LEAST_PAGE_SHARE:
        return whole
    # Opening takes off lettering and the ripples that JPEG leaves beside an edge.
    solid = cv2.morphologyEx(is_drawn.view(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    pieces, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not pieces:
        return whole
    outline = cv2.convexHull(max(pieces, key=cv2.contourArea))
    x, y, width, height = cv2.boundingRect(outline)
    is_frame = cv2.contourArea(outline) >= LEAST_FRAME_FILL * (width - 1) * (height - 1)
    is_large = width * height >= LEAST_FRAME_SHARE * grey.size
    return np.s_[y : y + height, x : x + width] if is_frame and is_large else whole


def estimate_hu(grey: NDArray[np.number]) -> NDArray[np.float32]:
    """Estimate HU by stretching the greys between two landmarks: air and soft tissue.

    Air is read beside the skin, or else in the airways. Soft tissue is the patient's usual bright
    level. Black corners and lettering are ignored.
    """
    levels = grey.astype(np.float32)
    smooth = np.asarray(cv2.GaussianBlur(levels, (0, 0), 1.0), np.float32)
    body = _patient(smooth)
    core = cv2.erode(body.view(np.uint8), np.ones((9, 9), np.uint8)).view(bool)
    inside = smooth[core] if core.any() else smooth
    darkest, brightest = np.percentile(inside, [AIR_PERCENTILE, 95]).tolist()
    tissue = float(np.median(inside[inside >= darkest + 0.7 * (brightest - darkest)]))
    # Where a crop cuts the chest wall, what lies beside the outline is lung.
    is_cropped = np.median(rim(smooth)) > (darkest + tissue) / 2
    air = darkest if is_cropped else _air_level(smooth[_beside(body)], darkest, tissue - darkest)
    hu = (levels - air) * (SOFT_TISSUE_HU - AIR_HU) / max(tissue - air, 1.0) + AIR_HU
    return np.asarray(hu.clip(*HU_LIMITS), np.float32)


def estimate_pixel_mm(lungs_width_px: int, lungs_depth_px: int) -> float:
    """The pixel size at which lungs of this extent would be an average adult's."""
    return min(TYPICAL_LUNGS_WIDTH_MM / lungs_width_px, TYPICAL_LUNGS_DEPTH_MM / lungs_depth_px)


def rim(image: NDArray[Pixel]) -> NDArray[Pixel]:
    """The pixels along a 2D image's four edges."""
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _patient(smooth: NDArray[np.float32]) -> NDArray[np.bool_]:
    """The outline of the brighter of the picture's two kinds of grey."""
    scaled = (smooth - smooth.min()) * (255 / max(float(np.ptp(smooth)), 1))
    _, is_bright = cv2.threshold(scaled.astype(np.uint8), 0, 1, cv2.THRESH_OTSU)
    return body_mask(np.where(is_bright, 0, AIR_HU), estimate_pixel_mm(*smooth.shape[::-1]))


def _beside(body: NDArray[np.bool_]) -> NDArray[np.bool_]:
    away = cv2.distanceTransform((~body).view(np.uint8), cv2.DIST_L2, 3)
    near, far = np.multiply(BESIDE_SKIN, np.count_nonzero(body.any(0)))
    return np.asarray((away > max(near, 3)) & (away < far))


def _air_level(beside: NDArray[np.float32], darkest: float, span: float) -> float:
    """The grey of air, from the pixels beside the skin.

    `darkest` is the patient's darkest grey, and `span` the range from there to soft tissue.
    """
    dark = beside[beside < darkest + MOST_NOISE * span]
    if dark.size <= LEAST_AIR_SHARE * beside.size or dark.size < 100:
        return darkest
    floor = float(np.percentile(dark, 2))
    above = dark[dark > floor + FLAT_WITHIN * span]
    if above.size >= LEAST_AIR_SHARE * beside.size:
        # A flat floor far below the rest is padding. One just below it is air that was clipped.
        is_padded = np.median(above) - floor > USUALLY_ABOVE_AIR * span
        air = float(np.median(above if is_padded else dark))
        if air > darkest - MOST_ABOVE_AIR * span:
            return air
    # One flat grey may be air or padding, so the patient's own darkest part bounds it.
    return max(floor, darkest - USUALLY_ABOVE_AIR * span)
