"""How the disease is spread: by lobe, by depth from the pleura, and by density."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.image.extent import bounding_box
from inference.image.labels import Lobe
from inference.image.slices import Slice
from inference.measuring.amounts import Amounts
from inference.parallel import parallel_map

CURVE_HU = np.linspace(-1024, 150, 50)
WELL_AERATED_HU = (-950, -700)
PERIPHERY_MM = 15  # From the lung's outline on that slice
SAMPLE = np.s_[::2, ::2]  # Shares and curves need no more than a quarter of the pixels.
ROWS = len(Lobe) + 1  # Row 0 of a tally is whatever is no lobe.


@dataclass(frozen=True)
class LobeFindings:
    amounts: Amounts  # mL
    density_curve: list[float]  # The share of the lobe nearest to each of `CURVE_HU`
    place_zyx: tuple[int, int, int]  # Its most opaque slice, or else its fullest


@dataclass(frozen=True)
class Distribution:
    lobes: dict[Lobe, LobeFindings]
    peripheral_percent: float | None  # Of the opacity
    well_aerated_percent: float  # Of the lungs


@dataclass(frozen=True)
class _Tally:
    """What one slice adds to the distribution, in mL."""

    by_lesion: NDArray[np.floating]  # (lobe, no lesion or its kind)
    by_density: NDArray[np.floating]  # (lobe, point of the curve)
    sampled: NDArray[np.floating]  # Lung, well aerated, opaque, peripheral


def distribution(slices: list[Slice]) -> Distribution:
    """Measure each lobe, and the peripheral and well aerated shares. It needs slices with lobes."""
    heights = [z for z, plane in enumerate(slices) if plane.lungs.any()]
    tallies = list(parallel_map(lambda z: _tally(slices[z]), heights))
    by_lesion = np.stack([tally.by_lesion for tally in tallies])
    by_density = np.sum([tally.by_density for tally in tallies], axis=0)
    lung, aerated, opaque, peripheral = np.sum([t.sampled for t in tallies], axis=0).tolist()

    lobes = {}
    for lobe in Lobe:
        rows = by_lesion[:, lobe]
        clear, ggo, consolidation = rows.sum(0).tolist()
        z = heights[np.lexsort((rows.sum(1), rows[:, 1:].sum(1)))[-1]]
        lobes[lobe] = LobeFindings(
            Amounts(clear + ggo + consolidation, ggo, consolidation),
            (by_density[lobe] / (by_density[lobe].sum() or 1)).tolist(),
            (z, *_middle(slices[z], lobe)),
        )
    peripheral_percent = 100 * peripheral / opaque if opaque else None
    return Distribution(lobes, peripheral_percent, 100 * aerated / lung)


def _tally(plane: Slice) -> _Tally:
    box = bounding_box(plane.lungs)
    lobes, lesions = plane.lobes[box], plane.lesions[box]
    by_lesion = np.bincount((3 * lobes + lesions).ravel(), minlength=3 * ROWS).reshape(ROWS, 3)

    lung, opaque = lobes[SAMPLE] > 0, lesions[SAMPLE] > 0
    hu, points = plane.hu[box][SAMPLE][lung], len(CURVE_HU)
    nearest = np.rint((hu - CURVE_HU[0]) / (CURVE_HU[1] - CURVE_HU[0])).clip(0, points - 1)
    cells = points * lobes[SAMPLE][lung].astype(int) + nearest.astype(int)
    by_density = np.bincount(cells, minlength=ROWS * points).reshape(ROWS, points)

    depth_px = cv2.distanceTransform(np.pad(lung, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    is_peripheral = depth_px[opaque] * sum(plane.pixel_mm_yx) <= PERIPHERY_MM
    is_aerated = (hu >= WELL_AERATED_HU[0]) & (hu <= WELL_AERATED_HU[1]) & ~opaque[lung]
    masks = (lung, is_aerated, opaque, is_peripheral)
    sampled = np.array([np.count_nonzero(mask) for mask in masks])
    ml = plane.per_pixel
    return _Tally(by_lesion * ml, by_density * ml, sampled * ml)


def _middle(plane: Slice, lobe: Lobe) -> tuple[int, int]:
    """The pixel deepest in the lobe's opacity on this slice, or deepest in the lobe."""
    inside = plane.lobes == lobe.value
    opaque = inside & (plane.lesions > 0)
    depth = cv2.distanceTransform((opaque if opaque.any() else inside).view("u1"), cv2.DIST_L2, 3)
    y, x = divmod(int(depth.argmax()), depth.shape[1])
    return y, x
