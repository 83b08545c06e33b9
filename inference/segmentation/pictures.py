"""Find the lungs and their opacities in a picture, which has no scale and no neighbours."""

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.bundles.models import Model, Models
from inference.image.pictures import Estimated
from inference.image.resample import at_pixel_size, resize, shape_at
from inference.image.slices import Slice
from inference.segmentation.network import FLUID, LEFT, LUNG, NO, Logits, marked, predict_alone

LEAST_PIECE_SHARE = 0.03  # Of the lung on the picture. The tip of a base is larger.
# The median logit within the lung. The network finds lung in some photographs, but is less sure.
LEAST_CERTAINTY = 4.0
SCALES = (0.87, 1.0, 1.15)  # The scale is a guess, so the answer is averaged around it.


def segment_picture(picture: Estimated, models: Models) -> Slice | None:
    """The picture as a slice, with its lungs, lesions and fluid marked. None if it has no lung."""
    hu, seen, pixel_mm = picture.hu, picture.patient_hu, picture.pixel_mm
    shape = shape_at(hu.shape, (pixel_mm, pixel_mm), models.segmentation.contract["pixel_mm"])
    found = _drop_specks(_both_ways(seen, pixel_mm, shape, models.segmentation))[LUNG]
    if found.max() <= 0 or np.median(found[found > 0]) < LEAST_CERTAINTY:
        return None
    fast, logits = (
        np.mean([_both_ways(seen, pixel_mm * s, shape, model) for s in SCALES], axis=0)
        for model in (models.segmentation, models.lesions)
    )
    # On a single slice the fast network is as good, and its errors differ, so the two are averaged.
    # It has no output for fluid.
    logits[:FLUID] = (logits[:FLUID] + fast[:FLUID]) / 2
    plane = Slice.unmarked(np.rint(hu).astype(np.int16), (pixel_mm, pixel_mm))
    return marked(plane, _drop_specks(logits))


def _both_ways(
    hu: NDArray[np.float32], pixel_mm: float, shape_yx: tuple[int, int], model: Model
) -> Logits:
    """The mean of the logits of the picture and of its mirror image, at `shape_yx`."""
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
