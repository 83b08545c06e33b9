"""Find the main vessels, so that those which run through ground glass do not count as it."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.image.extent import extent
from inference.image.labels import Lesion
from inference.image.pieces import by_slice, find_pieces
from inference.image.slices import Slice
from inference.parallel import parallel_map

BLOOD_FROM_HU = -200  # A vessel much thinner than the slice never gets this bright.
WIDEST_MM = 11  # Anything wider is consolidation, a tumour or the chest wall.
LEAST_ML = 0.15
# A vessel arrives through clear lung. A streak of disease lies wholly in its lesion.
LEAST_CLEAR_SHARE = 0.5


def with_vessels(slices: list[Slice]) -> list[Slice]:
    """A volume's slices, with the main vessels marked and taken out of the lesions."""
    heights, box = extent([plane.lungs for plane in slices])
    if not heights:
        return slices
    narrow = list(parallel_map(lambda z: _narrow_and_bright(slices[z], box), heights))
    ids = find_pieces(narrow, diagonal=True)
    lesions = np.concatenate(
        [slices[z].lesions[box][m] for z, m in zip(heights, narrow, strict=True)]
    )
    sizes, clear = np.bincount(ids), np.bincount(ids, lesions == 0)
    is_large = sizes * slices[heights[0]].per_pixel >= LEAST_ML
    is_vessel = by_slice((is_large & (clear >= LEAST_CLEAR_SHARE * sizes))[ids], narrow)

    def marked(z: int) -> Slice:
        if z not in heights:
            return slices[z]
        plane, vessels = slices[z], np.zeros(slices[z].hu.shape, np.uint8)
        vessels[box][narrow[z - heights[0]]] = is_vessel[z - heights[0]]
        is_touched = (plane.lesions[box] * vessels[box]).any()
        lesions = plane.lesions * (1 - vessels) if is_touched else plane.lesions
        return replace(plane, vessels=vessels, lesions=lesions)

    return list(parallel_map(marked, range(len(slices))))


def _narrow_and_bright(plane: Slice, box: tuple[slice, slice]) -> NDArray[np.bool_]:
    bright = plane.hu > BLOOD_FROM_HU
    square = np.ones([round(WIDEST_MM / mm) | 1 for mm in plane.pixel_mm_yx], np.uint8)
    wide = cv2.morphologyEx(bright.view(np.uint8), cv2.MORPH_OPEN, square)
    beside_wide = cv2.dilate(wide, np.ones((5, 5), np.uint8))[box] > 0
    is_aerated = (plane.lungs[box] > 0) & (plane.lesions[box] != Lesion.CONSOLIDATION.value)
    return np.asarray(bright[box] & is_aerated & ~beside_wide)
