"""Find the lungs and their opacities in a picture, which has no scale and no neighbours."""

from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.bundles.models import Model, Models
from inference.image.body import body_mask
from inference.image.extent import bounding_box
from inference.image.labels import AIR_HU
from inference.image.pictures import estimate_hu, estimate_pixel_mm
from inference.image.resample import at_pixel_size, resize, shape_at
from inference.image.slices import Slice
from inference.segmentation.network import LEFT, LUNG, NO, Logits, marked, predict_alone

Pixel = TypeVar("Pixel", bound=np.generic)

LEAST_GREY_LEVELS = 24  # Fewer is a mask, an icon or a page of text.
LEAST_SIDE_PX = 64
LEAST_PIECE_SHARE = 0.03  # Of the lung on the picture. The tip of a base is larger.
TYPICAL_BODY_WIDTH_MM = 340.0
MOST_PICTURE_MM = 1200.0  # Bounds the work on a screenshot in which the slice is small.
# The median logit within the lung. The network finds lung in some photographs, but is less sure.
LEAST_CERTAINTY = 4.0
SCALES = (0.87, 1.0, 1.15)  # The scale is a guess, so the answer is averaged around it.


def segment_picture(grey: NDArray[np.number], models: Models) -> Slice | None:
    """None if the picture cannot be a CT slice."""
    if min(grey.shape) < LEAST_SIDE_PX or len(np.unique(grey)) < LEAST_GREY_LEVELS:
        return None
    hu = estimate_hu(grey)
    pixel_mm = estimate_pixel_mm(grey.shape[1], grey.shape[0])
    body = body_mask(hu, pixel_mm)
    if not body.any():
        return None

    # A picture cropped to the lungs shows no air around the patient, and so has no outline.
    seen = hu
    if np.median(_rim(hu)) < AIR_HU / 2 or not _rim(body).any():
        rows, columns = bounding_box(body)
        body_px = max(columns.stop - columns.start, rows.stop - rows.start, LEAST_SIDE_PX)
        pixel_mm = min(TYPICAL_BODY_WIDTH_MM / body_px, MOST_PICTURE_MM / max(grey.shape))
        seen = np.where(body, hu, np.float32(AIR_HU))

    shape = shape_at(hu.shape, (pixel_mm, pixel_mm), models.segmentation.contract["pixel_mm"])
    found = _drop_specks(_both_ways(seen, pixel_mm, shape, models.segmentation))[LUNG]
    if found.max() <= 0 or np.median(found[found > 0]) < LEAST_CERTAINTY:
        return None
    logits = np.mean(
        [_both_ways(seen, pixel_mm * s, shape, models.lesions) for s in SCALES], axis=0
    )
    plane = Slice.unmarked(np.rint(hu).clip(-1024, 3071).astype(np.int16), (pixel_mm, pixel_mm))
    return marked(plane, _drop_specks(logits))


def _rim(image: NDArray[Pixel]) -> NDArray[Pixel]:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _both_ways(
    hu: NDArray[np.float32], pixel_mm: float, shape_yx: tuple[int, int], model: Model
) -> Logits:
    """The mean of the picture's and of its mirror image's, at `shape_yx`."""
    plane = at_pixel_size(hu, (pixel_mm, pixel_mm), model.contract["pixel_mm"])
    straight, mirrored = (predict_alone(model, view) for view in (plane, plane[:, ::-1]))
    mirrored[LEFT] *= -1
    return np.stack([resize(channel, shape_yx) for channel in (straight + mirrored[..., ::-1]) / 2])


def _drop_specks(logits: Logits) -> Logits:
    _, pieces, stats, _ = cv2.connectedComponentsWithStats((logits[LUNG] > 0).view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    is_speck = areas < LEAST_PIECE_SHARE * areas[1:].sum()
    logits[LUNG][is_speck[pieces] & (pieces > 0)] = NO
    return logits
