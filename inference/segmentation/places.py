"""Say which side and lobe a painted pixel belongs to, from the whole volume."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from inference.image.body import body_mask
from inference.image.extent import bounding_box
from inference.image.labels import Lobe, Side
from inference.image.resample import roughly
from inference.image.slices import LOBE_BIT, Slice

TOUCHING_MM = 10  # Paint this near a lung takes its side, even across the midline.
BODY_PIXEL_MM, BODY_SAMPLES = 2.5, 9
TOP_AND_BOTTOM = {Side.RIGHT: (Lobe.RUL, Lobe.RLL), Side.LEFT: (Lobe.LUL, Lobe.LLL)}


class Places:
    """Finds sides and lobes from the model's masks. The slices run from feet to head."""

    def __init__(self, slices: list[Slice]) -> None:
        self._slices = slices

    def sides(self, z: int) -> NDArray[np.uint8]:
        """A `Side` for each pixel of slice `z`.

        Within `TOUCHING_MM` of lung, fluid or free air, it is that mark's side. Further away the
        body's midline decides, since the nearest lung may be the only one on the slice.
        """
        plane = self._slices[z]
        marked = plane.chest
        right_px, left_px = (
            cv2.distanceTransform((marked != side).view(np.uint8), cv2.DIST_L2, 5)
            for side in map(int, Side)
        )
        across_mm = (np.arange(marked.shape[1]) + 0.5) * plane.pixel_mm_yx[1]
        is_touching = np.minimum(right_px, left_px) <= TOUCHING_MM / max(plane.pixel_mm_yx)
        is_left = np.where(is_touching, left_px < right_px, across_mm > self._midline_mm)
        return np.where(is_left, np.uint8(Side.LEFT), np.uint8(Side.RIGHT))

    def in_lung(self, z: int, side: Side) -> NDArray[np.uint8]:
        """For each pixel of slice `z`, the packed label of this side and of its nearest lobe."""
        return np.asarray(self._lobes(z, side) << LOBE_BIT | int(side), np.uint8)

    def _lobes(self, z: int, side: Side) -> NDArray[np.uint8]:
        count = len(self._slices)
        for level in sorted(range(count), key=lambda other: abs(other - z)):
            plane = self._slices[level]
            if (is_own := plane.lungs == side.value).any():
                at = ndimage.distance_transform_edt(
                    ~is_own, return_distances=False, return_indices=True
                )
                return np.asarray(plane.lobes[tuple(at)], np.uint8)
        # The model found none of this lung, so only the height is left to go by.
        levels = [level for level, plane in enumerate(self._slices) if plane.lobes.any()]
        top, bottom = TOP_AND_BOTTOM[side]
        lobe = (top if z > np.median(levels) else bottom) if levels else 0
        return np.full(self._slices[z].hu.shape, lobe, np.uint8)

    @cached_property
    def _midline_mm(self) -> float:
        """Of the body, from the first column."""
        chest = [plane for plane in self._slices if plane.lungs.any()]
        middles = []
        for plane in chest[:: max(1, len(chest) // BODY_SAMPLES)]:
            body = body_mask(roughly(plane.hu, plane.pixel_mm_yx, BODY_PIXEL_MM), BODY_PIXEL_MM)
            if body.any():
                columns = bounding_box(body)[1]
                middles.append((columns.start + columns.stop) / 2 / body.shape[1])
        first = self._slices[0]
        return float(np.median(middles or [0.5])) * first.hu.shape[1] * first.pixel_mm_yx[1]
