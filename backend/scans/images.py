"""A scan's stored slices, with a correction laid over them, as the viewer and the PDF need them."""

import gzip
import struct
import zlib
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from backend.core.storage import open_stored
from backend.scans.blocks import hu_and_labels
from backend.scans.mask_archive import with_masks
from backend.scans.models import Correction, Scan
from inference.image.slices import FLUID_BIT, Plane, Slice
from inference.image.volume import HU_LIMITS
from inference.reading.thin import slab_depth
from inference.writing.rendering import jpeg
from inference.writing.slice_archive import load_slices

PREVIEW_PX, PREVIEW_COLUMNS, PREVIEW_HU_STEP = 128, 16, 5
PROJECTIONS = {"mip": np.max, "minip": np.min}
FLUID_BITS, AIR_BITS = 0b0011, 0b1100  # In the second plane of labels
GZIP_WINDOW = 16 + zlib.MAX_WBITS


@dataclass(frozen=True)
class Cut:
    plane: Plane
    index: int
    thin: bool = False  # Use the scan's own slices. An axial `index` then counts those.
    slab: str = ""  # One of `PROJECTIONS`
    slab_mm: float = 10

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        return cls(Plane(given["plane"]), *(given[n] for n in ("index", "thin", "slab", "slab_mm")))

    def exists_in(self, scan: Scan) -> bool:
        series = scan.result_with(None)["series"]
        if series["shape_zyx"] is None and (self.thin or self.slab):
            return False
        return 0 <= self.index < self.count_in(scan)

    def count_in(self, scan: Scan) -> int:
        return self.steps_in(scan) * scan.slice_counts.get(self.plane, 0)

    def steps_in(self, scan: Scan) -> int:
        """How many of its kind make one analysed slice."""
        is_counted_thin = self.thin and self.plane is Plane.AXIAL
        return slab_depth(scan.result_with(None)["series"]) if is_counted_thin else 1


def slices_of(
    scan: Scan, correction: Correction | None, numbers: list[int] | None = None
) -> list[Slice]:
    with open_stored(scan.analysis.archive) as archive:
        slices = load_slices(archive, numbers)
    numbered = dict(zip(numbers or range(len(slices)), slices, strict=True))
    return with_masks(numbered, correction.read_masks() if correction else None)


def cut(scan: Scan, correction: Correction | None, where: Cut) -> Slice:
    """One slice or slab, with the labels of its middle. It raises as `hu_and_labels` does."""
    if where == Cut(Plane.AXIAL, where.index):
        return slices_of(scan, correction, [where.index])[0]  # With no wait for the whole volume
    return cuts(scan, correction, where, where.index)[0]


def cuts(scan: Scan, correction: Correction | None, where: Cut, last: int) -> list[Slice]:
    """As `cut`, from `where` up or down to the index `last`, in one pass over the volume."""
    step = 1 if last >= where.index else -1
    indices, series = range(where.index, last + step, step), scan.result_with(None)["series"]
    if series["shape_zyx"] is None:
        return slices_of(scan, correction, list(indices))
    axis, depth = list(Plane).index(where.plane), slab_depth(series) if where.thin else 1
    spacing_mm = [(series["slice_mm"] or 1) / depth, *(series["spacing_mm_zyx"] or ())[1:]]
    thickness_mm = spacing_mm.pop(axis)
    planes = max(1, round(where.slab_mm / thickness_mm)) if where.slab else 1
    firsts = [index - planes // 2 for index in indices]
    levels = [index // (1 if axis else depth) for index in indices]
    with hu_and_labels(scan, correction, thin=where.thin) as (hu, labels):
        span = range(max(0, min(firsts)), min(hu.shape[axis], max(firsts) + planes))
        values = hu.across(axis, span)
        marks = labels.across(axis, range(min(levels), max(levels) + 1)).view(np.uint16)
    project = PROJECTIONS.get(where.slab, np.max)
    return [
        Slice.from_labels(
            project(values[max(0, first - span.start) : first + planes - span.start], 0),
            marks[level - min(levels)].repeat(depth if axis else 1, 0),
            (spacing_mm[0], spacing_mm[1]),
            thickness_mm,
        )
        for first, level in zip(firsts, levels, strict=True)
    ]


def packed(planes: list[Slice], pleura_bits: int) -> bytes:
    """Gzipped, for each: rows, columns and their mm; low, then high bytes of HU steps; the labels.

    Each step is from the pixel before, which halves the size.
    """
    # The only repeats in noisy pixels are runs, so run-length coding is quicker and smaller.
    packer, parts = zlib.compressobj(1, wbits=GZIP_WINDOW, strategy=zlib.Z_RLE), []
    for plane in planes:
        steps = np.diff(plane.hu.ravel(), prepend=np.int16(0)).astype("<i2")
        # Zigzag: 0, -1, 1, -2 become 0, 1, 2, 3, so that the high bytes are nearly all zero.
        low_and_high = (steps << 1 ^ steps >> 15).astype("<u2").view(np.uint8).reshape(-1, 2).T
        header = struct.pack("<4f", *plane.hu.shape, *plane.pixel_mm_yx)
        content = header + low_and_high.tobytes() + _as_planes(plane.labels, pleura_bits)
        parts.append(packer.compress(content))
    return b"".join([*parts, packer.flush()])


def preview_densities(scan: Scan) -> bytes:
    """Every slice, small, as the tiles of one JPEG. Grey 0 is the lowest HU."""
    size = (PREVIEW_PX, PREVIEW_PX)
    with hu_and_labels(scan, None) as (hu, _labels):
        count = hu.shape[0]
        tiles = np.zeros((count + -count % PREVIEW_COLUMNS, *size), np.uint8)
        for z in range(count):
            small = cv2.resize(hu.plane(z), size, interpolation=cv2.INTER_AREA)
            tiles[z] = ((small - HU_LIMITS[0]) / PREVIEW_HU_STEP).clip(0, 255)
    rows = tiles.reshape(-1, PREVIEW_COLUMNS, *size).swapaxes(1, 2)
    return jpeg(rows.reshape(-1, PREVIEW_COLUMNS * PREVIEW_PX), quality=60)


def preview_labels(scan: Scan, correction: Correction | None, pleura_bits: int) -> bytes:
    """Gzipped: the labels of the same small slices, one after another."""
    size, nearest = (PREVIEW_PX, PREVIEW_PX), cv2.INTER_NEAREST_EXACT
    with hu_and_labels(scan, correction) as (_hu, labels):
        planes = map(labels.plane, range(labels.shape[0]))
        small = np.stack([cv2.resize(plane, size, interpolation=nearest) for plane in planes])
    return gzip.compress(_as_planes(small.astype(np.int16), pleura_bits), 6)


def _as_planes(labels: NDArray[np.integer], pleura_bits: int) -> bytes:
    """A byte for each pixel, and then perhaps another, with these bits of the pleura's labels."""
    planes = [labels, labels >> FLUID_BIT & pleura_bits] if pleura_bits else [labels]
    return b"".join(plane.astype(np.uint8).tobytes() for plane in planes)
