"""Find air with no lung markings: a pneumothorax or a bulla. The networks take it for lung."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.image.body import body_mask
from inference.image.extent import bounding_box, extent
from inference.image.labels import Side
from inference.image.pieces import by_slice, find_pieces
from inference.image.resample import resize, roughly
from inference.image.slices import Slice

Mask = NDArray[np.bool_]

PIXEL_MM = 2.5  # Averaging over this quietens noise, and still shows a small vessel.
EMPTY_BELOW_HU, MEAN_BELOW_HU = -950, -975
DARKER_THAN_LUNG_HU = 60  # In a scan whose values are all too low, lung itself reads as air.
# Between the holes of emphysema there is a vessel or a wall within this distance.
WIDE_FROM_PX, LEAST_WIDE_ML, LEAST_WIDE_SHARE = 5, 10.0, 0.4
# The share of a pocket that the network called lung. Gas in the gut or the trachea has less.
LEAST_LUNG_SHARE = 0.3
RIM_PX = 2  # The air's edge is blurred, and a crescent's tips are thin.
RIM_BELOW_HU = -930


def with_free_air(slices: list[Slice]) -> list[Slice]:
    """A volume's slices, with any free air marked and taken out of every other mask."""
    heights, _ = extent([plane.lungs for plane in slices])
    found = _air_pockets([slices[z] for z in heights]) if heights else []
    air = {z: _outlined(slices[z], at) for z, at in zip(heights, found, strict=False) if at.any()}
    for side, other in (Side, reversed(Side)):  # A few pixels across the midline are no pocket.
        ml = sum(np.count_nonzero(a == side.value) * slices[z].per_pixel for z, a in air.items())
        if ml < LEAST_WIDE_ML / 2:
            for sides in air.values():
                sides[sides == side.value] = other.value
    return [_marked(one, air[z]) if z in air else one for z, one in enumerate(slices)]


def _air_pockets(slices: list[Slice]) -> list[Mask]:
    """A mask of free air for each slice, at `PIXEL_MM`. The list may be empty if there is none."""
    hu = np.stack([roughly(plane.hu, plane.pixel_mm_yx, PIXEL_MM) for plane in slices])
    size_xy = hu.shape[:0:-1]
    sides = np.stack(
        [cv2.resize(p.lungs, size_xy, interpolation=cv2.INTER_NEAREST) for p in slices]
    )
    lung = sides > 0
    voxel_ml = PIXEL_MM**2 * slices[0].spacing_mm_zyx[0] / 1000
    is_empty = hu < EMPTY_BELOW_HU
    wide = np.stack([_opened(plane, WIDE_FROM_PX) for plane in is_empty])
    if np.count_nonzero(wide & lung) * voxel_ml < LEAST_LUNG_SHARE * LEAST_WIDE_ML:
        return []

    inside = [
        _opened(at, 2) & body_mask(one, PIXEL_MM) for at, one in zip(is_empty, hu, strict=True)
    ]
    ids, at = find_pieces(inside), np.stack(inside)
    sizes, wide_sizes = np.bincount(ids), np.bincount(ids, wide[at])
    markings = hu[lung & ~wide]
    lung_hu = np.percentile(markings, 50) if markings.size else 0
    is_free = (
        (wide_sizes * voxel_ml >= LEAST_WIDE_ML)
        & (wide_sizes >= LEAST_WIDE_SHARE * sizes)
        & (np.bincount(ids, lung[at]) >= LEAST_LUNG_SHARE * sizes)
        & (np.bincount(ids, hu[at]) / sizes < min(MEAN_BELOW_HU, lung_hu - DARKER_THAN_LUNG_HU))
    )
    for mask, part in zip(inside, by_slice(is_free[ids], inside), strict=True):
        mask[mask.copy()] = part
    return inside


def _opened(mask: Mask, width_px: int) -> Mask:
    """The parts of `mask` that are at least so wide."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width_px, width_px))
    disc = disc if width_px % 2 else np.ones_like(disc)
    core = cv2.erode(mask.view(np.uint8), disc, anchor=(width_px // 2,) * 2)
    return np.asarray(cv2.dilate(core, disc, anchor=((width_px - 1) // 2,) * 2) > 0)


def _outlined(plane: Slice, rough: Mask) -> NDArray[np.uint8]:
    """A pocket on the slice's own grid, with the side of the nearest lung."""
    near = cv2.dilate(rough.view(np.uint8), np.ones((2 * RIM_PX + 1,) * 2, np.uint8))
    smooth = cv2.blur(plane.hu, (3, 3))
    air = (resize(near, plane.hu.shape) > 0.5) & (smooth < RIM_BELOW_HU)
    # What is left of the lung's outline against the chest wall is the air's blurred edge.
    reach = np.ones([round(PIXEL_MM / mm) * 2 + 1 for mm in plane.pixel_mm_yx], np.uint8)
    rest = cv2.morphologyEx(((plane.lungs > 0) & ~air).view(np.uint8), cv2.MORPH_OPEN, reach)
    air |= (cv2.dilate(air.view(np.uint8), reach) > rest) & (plane.lungs > 0)
    box, sides = bounding_box(air | (plane.lungs > 0)), np.zeros(air.shape, np.uint8)
    to_right, to_left = (
        cv2.distanceTransform((plane.lungs[box] != side.value).view(np.uint8), cv2.DIST_L2, 3)
        for side in Side
    )
    sides[box] = air[box] * np.where(to_left < to_right, Side.LEFT, Side.RIGHT)
    return sides


def _marked(plane: Slice, air: NDArray[np.uint8]) -> Slice:
    others = ("lungs", "lesions", "vessels", "fluid")
    return replace(
        plane, free_air=air, **{name: getattr(plane, name) * (air == 0) for name in others}
    )
