"""Mark a solid lesion that lung surrounds. On one slice the networks take it for the diaphragm."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.image.extent import extent
from inference.image.labels import Lesion, Side
from inference.image.pieces import find_pieces
from inference.image.slices import Slice

LEAST_HOLE_MM2 = 200
REACH_MM = 20  # Beyond the slices with a hole, the lesion's ends pass for clear lung.
SOLID_FROM_HU, LEAST_WIDTH_MM = -300, 8
MOST_OPEN_SHARE = 0.02  # Of its voxels. The diaphragm and the hila lead out of the lung.


def with_enclosed_lesions(slices: list[Slice]) -> list[Slice]:
    """A volume's slices, with each solid hole that lung encloses in 3D marked as consolidation."""
    holed = [z for z, plane in enumerate(slices) if _has_hole(plane)]
    if not holed:
        return slices
    reach = round(REACH_MM / slices[0].spacing_mm_zyx[0]) + 1
    slices = list(slices)
    for run in np.split(holed, np.flatnonzero(np.diff(holed) > 1) + 1):
        part = np.s_[max(0, run[0] - reach) : run[-1] + reach + 1]
        slices[part] = _marked(slices[part])
    return slices


def _has_hole(plane: Slice) -> bool:
    outlines, links = cv2.findContours(plane.lungs, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    least_px = LEAST_HOLE_MM2 / np.prod(plane.pixel_mm_yx)
    holes = (one for n, one in enumerate(outlines) if links[0, n, 3] >= 0)
    return any(cv2.contourArea(hole) >= least_px for hole in holes)


def _marked(slices: list[Slice]) -> list[Slice]:
    _, box = extent([plane.lungs for plane in slices])
    sides = np.stack([_filled(plane.lungs[box]) for plane in slices])
    square = np.ones([round(LEAST_WIDTH_MM / mm) | 1 for mm in slices[0].pixel_mm_yx], np.uint8)
    dense = [(plane.hu[box] > SOLID_FROM_HU).view(np.uint8) for plane in slices]
    wide = np.stack([cv2.morphologyEx(one, cv2.MORPH_OPEN, square) for one in dense]) > 0
    solid = wide & (sides > 0)
    if not solid.any():
        return slices

    # A voxel is open where solid tissue goes on from it, out of the lung or off these slices.
    beyond = np.pad(wide & ~solid, ((1, 1), (0, 0), (0, 0)), constant_values=True)
    is_open = beyond[:-2] | beyond[2:]
    is_open |= np.stack([cv2.dilate(one.view(np.uint8), square) for one in beyond[1:-1]]) > 0
    was_left_out = np.stack([(plane.lungs[box] | plane.fluid[box]) == 0 for plane in slices])
    ids = find_pieces(list(solid))
    is_closed = np.bincount(ids, is_open[solid]) <= MOST_OPEN_SHARE * np.bincount(ids)
    least_px = LEAST_HOLE_MM2 / np.prod(slices[0].pixel_mm_yx)
    solid[solid.copy()] = (is_closed & (np.bincount(ids, was_left_out[solid]) >= least_px))[ids]

    def with_lesion(plane: Slice, core: NDArray[np.bool_], side: NDArray[np.uint8]) -> Slice:
        near = cv2.dilate(core.view(np.uint8), square) > 0
        lesion = near & (side > 0) & (plane.hu[box] > SOLID_FROM_HU) & (plane.fluid[box] == 0)
        lungs, lesions = plane.lungs.copy(), plane.lesions.copy()
        lungs[box] = np.where(near & (plane.fluid[box] == 0), side, lungs[box])
        lesions[box][lesion] = Lesion.CONSOLIDATION
        return replace(plane, lungs=lungs, lesions=lesions)

    return [
        with_lesion(plane, core, side) if core.any() else plane
        for plane, core, side in zip(slices, solid, sides, strict=True)
    ]


def _filled(lungs: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Each lung with its own holes. What lies between two lungs that touch is no hole."""
    filled = lungs.copy()
    for side in map(int, Side):
        own = (lungs == side).view(np.uint8)
        outlines, _ = cv2.findContours(own, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(filled, outlines, -1, side, cv2.FILLED)
    return np.where(lungs, lungs, filled)
