"""A scan's stored slices, with a correction laid over them, as the viewer and the PDF need them."""

import gzip
import struct
import threading
from collections.abc import Iterable
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from backend.scans.models import Correction, Scan
from inference.image.chest import Chest, Plane
from inference.image.slices import FLUID_BIT, Slice
from inference.image.volume import HU_LIMITS
from inference.segmentation.corrections import Stroke, corrected
from inference.writing.rendering import jpeg
from inference.writing.slice_archive import load_slices

PREVIEW_PX, PREVIEW_COLUMNS, PREVIEW_HU_STEP = 128, 16, 5

_loading = threading.Lock()  # Or each of a viewer's first requests would load the volume.


def slices_of(
    scan: Scan, correction: Correction | None, numbers: list[int] | None = None
) -> list[Slice]:
    strokes = [Stroke(**stroke) for stroke in correction.strokes] if correction else []
    return painted(scan, strokes, numbers)


def painted(scan: Scan, strokes: Iterable[Stroke], numbers: list[int] | None = None) -> list[Slice]:
    with scan.analysis.archive.open("rb") as archive:
        slices = load_slices(archive, numbers)
    by_number: dict[int, list[Stroke]] = {}
    for stroke in strokes:
        by_number.setdefault(stroke.slice, []).append(stroke)
    return [
        corrected(plane, by_number[number]) if number in by_number else plane
        for number, plane in zip(numbers or range(len(slices)), slices, strict=True)
    ]


def cut(scan: Scan, correction: Correction | None, plane: Plane, index: int) -> Slice:
    """Raises `IndexError` if there is no such slice, and `ValueError` across pictures."""
    if plane is Plane.AXIAL:
        return slices_of(scan, correction, [index])[0]
    with _loading:
        return _chest(scan, correction).cut(plane, index)


def packed(plane: Slice, *, with_fluid: bool) -> bytes:
    """Gzipped: rows, columns and their mm; the low, then the high bytes of HU steps; the labels.

    Each step is from the pixel before, which halves the size.
    """
    steps = np.diff(plane.hu.ravel(), prepend=np.int16(0)).astype("<i2")
    # Zigzag: 0, -1, 1, -2 become 0, 1, 2, 3, so that the high bytes are nearly all zero.
    low_and_high = (steps << 1 ^ steps >> 15).astype("<u2").view(np.uint8).reshape(-1, 2).T
    header = struct.pack("<4f", *plane.hu.shape, *plane.pixel_mm_yx)
    return gzip.compress(header + low_and_high.tobytes() + _as_planes(plane.labels, with_fluid), 3)


def preview_densities(scan: Scan, correction: Correction | None) -> bytes:
    """Every slice, small, as the tiles of one JPEG. Grey 0 is the lowest HU."""
    with _loading:
        hu = _chest(scan, correction).hu
    size, count = (PREVIEW_PX, PREVIEW_PX), len(hu)
    tiles = np.zeros((count + -count % PREVIEW_COLUMNS, *size), np.uint8)
    for tile, plane in zip(tiles, hu, strict=False):
        small = cv2.resize(plane, size, interpolation=cv2.INTER_AREA)
        tile[:] = ((small - HU_LIMITS[0]) / PREVIEW_HU_STEP).clip(0, 255)
    rows = tiles.reshape(-1, PREVIEW_COLUMNS, *size).swapaxes(1, 2)
    return jpeg(rows.reshape(-1, PREVIEW_COLUMNS * PREVIEW_PX), quality=60)


def preview_labels(scan: Scan, correction: Correction | None, *, with_fluid: bool) -> bytes:
    """Gzipped: the labels of the same small slices, one after another."""
    with _loading:
        labels = _chest(scan, correction).labels
    size, nearest = (PREVIEW_PX, PREVIEW_PX), cv2.INTER_NEAREST_EXACT
    small = np.stack([cv2.resize(plane, size, interpolation=nearest) for plane in labels])
    return gzip.compress(_as_planes(small, with_fluid), 6)


def _as_planes(labels: NDArray[np.integer], with_fluid: bool) -> bytes:
    """A byte for each pixel, and then if asked another: the side of its fluid."""
    planes = [labels, labels >> FLUID_BIT] if with_fluid else [labels]
    return b"".join(plane.astype(np.uint8).tobytes() for plane in planes)


@lru_cache(maxsize=2)  # About 130 MB each
def _chest(scan: Scan, correction: Correction | None) -> Chest:
    return Chest.of(slices_of(scan, correction))
