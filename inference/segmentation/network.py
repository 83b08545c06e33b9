"""Run a segmentation network on one slice, and bring its answer back to the slice's grid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from inference.bundles.models import Model
from inference.image.extent import Box, bounding_box
from inference.image.labels import AIR_HU
from inference.image.resample import resize
from inference.image.slices import Slice

Logits = NDArray[np.float32]  # (output, y, x)

NO = -20.0  # The logit of whatever the network was not asked about.
LUNG, LEFT, OPACITY, CONSOLIDATION, FLUID = range(5)
AIR_MARGIN_PX = 8


def predict(model: Model, planes: Sequence[NDArray[np.float32]], margin_px: int = 0) -> Logits:
    """The logits of the middle of three planes, which are in HU at the model's pixel size.

    The planes are padded with at least `margin_px` of air in all. No pixel is both lung and fluid.
    """
    rows, columns = planes[0].shape
    multiple = model.contract["size_multiple"]
    spare_y, spare_x = (-(size + margin_px) % multiple + margin_px for size in (rows, columns))
    box = np.s_[spare_y // 2 : spare_y // 2 + rows, spare_x // 2 : spare_x // 2 + columns]
    hu = np.full((1, 3, rows + spare_y, columns + spare_x), AIR_HU, np.float32)
    for channel, plane in zip(hu[0], planes, strict=True):
        channel[box] = plane
    logits = model.run(hu=hu)[0][0, :, *box]
    if len(logits) == FLUID:
        return np.concatenate([logits, np.full_like(logits[:1], NO)])
    lead = logits[LUNG] - logits[FLUID]
    np.minimum(logits[LUNG], lead, out=logits[LUNG])
    np.minimum(logits[FLUID], -lead, out=logits[FLUID])
    return logits


def predict_alone(model: Model, plane: NDArray[np.float32]) -> Logits:
    """As `predict`, for a slice with no neighbours. The air around the patient is skipped."""
    logits = np.full((FLUID + 1, *plane.shape), NO, np.float32)
    box = bounding_box(plane != AIR_HU)
    if plane[box].size:
        logits[:, *box] = predict(model, [plane[box]] * 3, AIR_MARGIN_PX)
    return logits


def marked(plane: Slice, logits: Logits, box: Box = np.s_[:, :]) -> Slice:
    """The slice with its lungs, lesions and fluid marked from `logits`, which cover `box`.

    The logits are resized before the threshold, so that outlines are as fine as the scan.
    """
    shape = plane.hu[box].shape

    def found(output: int) -> NDArray[np.bool_]:
        return resize(logits[output], shape) > 0

    def placed(mask: NDArray[np.bool_], kind: NDArray[np.bool_]) -> NDArray[np.uint8]:
        whole = np.zeros(plane.hu.shape, np.uint8)
        np.multiply(mask, kind + np.uint8(1), out=whole[box])
        return whole

    lung, left = found(LUNG), found(LEFT)
    plane = replace(plane, lungs=placed(lung, left))
    if logits[OPACITY].max() > 0:
        plane = replace(plane, lesions=placed(lung & found(OPACITY), found(CONSOLIDATION)))
    if logits[FLUID].max() > 0:
        plane = replace(plane, fluid=placed(found(FLUID) & ~lung, left))
    return plane
