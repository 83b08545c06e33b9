"""A radiologist's brush strokes, laid over the model's masks."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from inference.image.slices import FLUID_BIT, LESION_BIT, LOBE_BIT, Slice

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


def painted(planes: dict[int, Slice], strokes: Iterable[Stroke]) -> list[Slice]:
    """Some of a scan's slices, by their numbers, each after its own strokes."""
    by_number: dict[int, list[Stroke]] = {}
    for stroke in strokes:
        by_number.setdefault(stroke.slice, []).append(stroke)
    return [corrected(one, by_number[z]) if z in by_number else one for z, one in planes.items()]


def corrected(plane: Slice, strokes: Iterable[Stroke]) -> Slice:
    """`plane` after these strokes, in order.

    Fluid can be painted anywhere. A lesion painted over fluid makes it lung, and the eraser
    leaves it as nothing. A slice with neither lung nor fluid on it cannot gain any.
    """
    labels = plane.labels
    if not labels.any():
        return plane
    nearest = cache(partial(_nearest_place, plane))
    for stroke in strokes:
        covered = _covered(stroke, plane)
        was_fluid = labels >> FLUID_BIT > 0
        if stroke.lesion == FLUID_BRUSH:
            labels[covered] = (nearest()[covered] & 3) << FLUID_BIT
            continue
        redrawn = covered if stroke.moves_outline else covered & was_fluid
        if redrawn.any():
            labels[redrawn] = 0 if stroke.lesion == ERASER else nearest()[redrawn]
        covered &= labels > 0
        labels[covered] = labels[covered] & PLACE_BITS | stroke.lesion << LESION_BIT
    return Slice.from_labels(plane.hu, labels, plane.pixel_mm_yx, plane.thickness_mm)


def _covered(stroke: Stroke, plane: Slice) -> NDArray[np.bool_]:
    canvas = np.zeros(plane.hu.shape, np.uint8)
    points = np.rint(np.array([stroke.points_xy[0], *stroke.points_xy]) * 2**SUBPIXEL_BITS)
    width_px = max(1, round(4 * stroke.radius_mm / sum(plane.pixel_mm_yx)))
    width_px = min(width_px, max(canvas.shape))
    cv2.polylines(canvas, [points.astype(np.int32)], False, 1, width_px, shift=SUBPIXEL_BITS)
    return canvas.view(bool)


def _nearest_place(plane: Slice) -> NDArray[np.uint16]:
    """The side and lobe of the nearest lung. With only fluid on the slice, just its side."""
    places = plane.labels & PLACE_BITS
    if not places.any():
        places = plane.fluid.astype(np.uint16)
    at = ndimage.distance_transform_edt(places == 0, return_distances=False, return_indices=True)
    return np.asarray(places[tuple(at)], np.uint16)
