"""Where things lie in a stack of slices, so that work can be kept to that part."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

Box = tuple[slice, slice]
Masks = Sequence[NDArray[np.uint8]]


def bounding_box(mask: NDArray[np.generic]) -> Box:
    """The rows and columns that hold all of a 2D mask. They are empty if the mask is."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8, copy=False))
    return np.s_[y : y + height, x : x + width]


def extent(masks: Masks) -> tuple[range, Box]:
    """The slices, and the box on them, that hold everything marked. Both may be empty."""
    filled = [z for z, mask in enumerate(masks) if mask.any()]
    shadow = np.zeros(masks[0].shape, np.uint8)
    for z in filled:
        shadow |= masks[z]
    return range(filled[0], filled[-1] + 1) if filled else range(0), bounding_box(shadow)
