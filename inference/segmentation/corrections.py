"""A radiologist's brush strokes, laid over the model's masks."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.image.labels import Side
from inference.image.slices import FLUID_BIT, LESION_BIT, LOBE_BIT, Slice
from inference.segmentation.places import Places

PLACE_BITS = 3 | 7 << LOBE_BIT  # Side and lobe
SUBPIXEL_BITS = 4
ERASER, FLUID_BRUSH = 0, 4  # Beside the `Lesion`s, and numbered as in training masks


@dataclass(frozen=True)
class Stroke:
    slice: int
    lesion: int  # A `Lesion`, `FLUID_BRUSH` or `ERASER`
    radius_mm: float
    points_xy: list[list[float]]  # In pixels, where 0 is the middle of the first
    # The outline follows the brush: painting adds lung that was missed, and erasing removes lung.
    moves_outline: bool = False


def painted(slices: list[Slice], strokes: Iterable[Stroke]) -> dict[int, Slice]:
    """Those of a scan's slices that the strokes change, by their numbers.

    Fluid can be painted anywhere. A lesion painted over fluid or free air makes it lung, and the
    eraser leaves it as nothing.
    """
    by_number: dict[int, list[Stroke]] = {}
    for stroke in strokes:
        by_number.setdefault(stroke.slice, []).append(stroke)
    volume, changed = Places(slices), {}
    for z, own in by_number.items():
        plane = slices[z]
        # Pictures make no volume, so each one's sides are found from that picture alone.
        places, level = (volume, z) if plane.thickness_mm else (Places([plane]), 0)
        labels = _labels_after(own, plane, places, level)
        if not np.array_equal(labels, plane.labels):
            changed[z] = Slice.from_labels(plane.hu, labels, plane.pixel_mm_yx, plane.thickness_mm)
    return changed


def _labels_after(
    strokes: list[Stroke], plane: Slice, places: Places, z: int
) -> NDArray[np.uint16]:
    labels = plane.labels
    sides, in_lung = cache(partial(places.sides, z)), cache(partial(places.in_lung, z))
    for stroke in strokes:
        covered = covered_by(stroke, plane)
        if stroke.lesion == FLUID_BRUSH:
            labels[covered] = sides()[covered].astype(np.uint16) << FLUID_BIT
            continue
        redrawn = covered if stroke.moves_outline else covered & (labels >> FLUID_BIT > 0)
        if stroke.lesion == ERASER:
            labels[redrawn] = 0
        elif redrawn.any():
            for side in np.unique(sides()[redrawn]).tolist():
                own = redrawn & (sides() == side)
                labels[own] = in_lung(Side(side))[own]
        covered &= labels > 0
        labels[covered] = labels[covered] & PLACE_BITS | stroke.lesion << LESION_BIT
    return labels


def covered_by(stroke: Stroke, plane: Slice) -> NDArray[np.bool_]:
    """The pixels of `plane` that lie under the stroke."""
    canvas = np.zeros(plane.hu.shape, np.uint8)
    points = np.rint(np.array([stroke.points_xy[0], *stroke.points_xy]) * 2**SUBPIXEL_BITS)
    width_px = max(1, round(4 * stroke.radius_mm / sum(plane.pixel_mm_yx)))
    width_px = min(width_px, max(canvas.shape))
    cv2.polylines(canvas, [points.astype(np.int32)], False, 1, width_px, shift=SUBPIXEL_BITS)
    return canvas.view(bool)
