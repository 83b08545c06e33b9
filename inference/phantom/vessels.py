"""Grow a vessel tree that fills a lung."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from inference.phantom.anatomy import SHAPE_ZYX, SPACING_MM_ZYX, Field, Mask

Point = NDArray[np.float64]

TIPS = 1200
TIP_RADIUS_MM = 0.46
THIN_BELOW_MM = 1.3


def vessel_share(lung: Mask, rng: np.random.Generator) -> Field:
    """How much of each voxel is vessel, from 0 to 1."""
    voxels_mm = np.argwhere(lung) * SPACING_MM_ZYX
    middle_mm = np.multiply(SHAPE_ZYX, SPACING_MM_ZYX) / 2
    thin, thick = np.zeros((2, *SHAPE_ZYX), np.float32)
    for towards_left in (-1, 1):
        side = voxels_mm[(voxels_mm[:, 2] - middle_mm[2]) * towards_left > 0]
        hilum = middle_mm + np.array([12, 6, 26 * towards_left])
        for start, end, radius_mm in _branches(hilum, rng.choice(side, TIPS)):
            length_mm = np.linalg.norm(end - start)
            points = np.linspace(start, end, int(2 * length_mm) + 2)
            index = np.rint(points / SPACING_MM_ZYX).astype(int).T
            mm3_each = np.pi * radius_mm**2 * length_mm / len(points)
            grid = thin if radius_mm < THIN_BELOW_MM else thick
            np.add.at(grid, tuple(index), mm3_each / np.prod(SPACING_MM_ZYX))
    thin = ndimage.gaussian_filter(thin, (0.3, 0.45, 0.45))
    thick = np.clip(1.8 * ndimage.gaussian_filter(thick, (0.5, 1.1, 1.1)) - 0.15, 0, 1)
    return np.asarray((thin + thick).clip(0, 1), np.float32)


def _branches(start: Point, tips: Point) -> Iterator[tuple[Point, Point, float]]:
    """Head for the middle of the tips, then fork across their longest spread."""
    centre = tips.mean(axis=0)
    fork = centre if len(tips) == 1 else start + 0.45 * (centre - start)
    yield start, fork, TIP_RADIUS_MM * len(tips) ** 0.33
    if len(tips) > 1:
        spread = np.linalg.svd(tips - centre, full_matrices=False)[2][0]
        for half in np.array_split(tips[np.argsort(tips @ spread)], 2):
            yield from _branches(fork, half)
