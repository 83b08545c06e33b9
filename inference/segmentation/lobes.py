"""Estimate the five lobes from the shape of the lungs."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.bundles.models import Model
from inference.image.extent import Masks, extent
from inference.image.labels import Lobe, Side
from inference.image.resample import resize
from inference.image.slices import Slice

GRID_ZYX = (48, 48, 64)  # The box around both lungs is stretched to fill this.

Spacing = tuple[float, float, float]


def with_lobes(slices: list[Slice], model: Model) -> list[Slice]:
    """A volume's slices with their lobes marked. They must show the whole lungs."""
    lobes = estimate_lobes([plane.lungs for plane in slices], slices[0].spacing_mm_zyx, model)
    return [replace(plane, lobes=mask) for plane, mask in zip(slices, lobes, strict=True)]


def estimate_lobes(lungs: Masks, spacing_mm_zyx: Spacing, model: Model) -> list[NDArray[np.uint8]]:
    """A `Lobe` for every lung pixel and no other, on each slice from feet to head."""
    heights, box = extent(lungs)
    shape = on_grid(lungs, list(Side))
    (logits,) = model.run(lungs=shape[None], size_mm=size_mm(lungs, spacing_mm_zyx)[None])
    coarse = logits[0]
    # Three differences between logits decide the lobe, and are quicker to enlarge than all five.
    contrasts = np.stack([coarse[0] - coarse[2], coarse[1] - coarse[2], coarse[3] - coarse[4]], -1)
    by_height = resize(contrasts.reshape(len(contrasts), -1), (len(heights), contrasts[0].size))

    lobes = [np.zeros(mask.shape, np.uint8) for mask in lungs]
    for z, flat in zip(heights, by_height, strict=True):
        sides = lungs[z][box]
        upper, middle, left = cv2.split(resize(flat.reshape(contrasts.shape[1:]), sides.shape))
        right = np.where(upper > middle, np.uint8(Lobe.RUL), np.uint8(Lobe.RML))
        right[np.maximum(upper, middle) < 0] = Lobe.RLL
        is_left = sides == Side.LEFT.value
        lobes[z][box] = right * (sides == Side.RIGHT.value) + is_left * (
            np.uint8(Lobe.LLL) - (left > 0)
        )
    return lobes


def size_mm(masks: Masks, spacing_mm_zyx: Spacing) -> NDArray[np.float32]:
    """The height, depth and width of the box around the masks.

    Stretching to `GRID_ZYX` loses this, and it tells a deep breath from a shallow one.
    """
    heights, box = extent(masks)
    return np.multiply([s.stop - s.start for s in (heights, *box)], spacing_mm_zyx, dtype="f4")


def on_grid(masks: Masks, labels: Sequence[int]) -> NDArray[np.float32]:
    """(label, *GRID_ZYX): the share of each cell that each label fills."""
    heights, box = extent(masks)
    channels = []
    for label in map(int, labels):
        planes = np.stack([resize(masks[z][box] == label, GRID_ZYX[1:]).ravel() for z in heights])
        channels.append(resize(planes, (GRID_ZYX[0], planes.shape[1])).reshape(GRID_ZYX))
    return np.stack(channels)
