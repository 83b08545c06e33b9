"""Opacity whose shape does not suggest pneumonia: one round, solid lesion, or thin bands."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inference.image.pieces import find_pieces
from inference.image.slices import Slice
from inference.measuring.lesions import Focus

SOLID_FROM_HU, LEAST_SOLID_SHARE = -300, 0.6
LEAST_ROUNDNESS, LEAST_FILL = 0.5, 0.75
BAND_FROM_HU, MOST_BAND_MM, LEAST_BAND_SLENDERNESS = -550, 7.0, 6.0
LEAST_PIXELS = 8


@dataclass(frozen=True)
class Shape:
    """Of one lesion: in 3D in a volume, and in 2D in a picture."""

    amount: float  # In the unit of `Amounts`
    median_hu: float
    solid_share: float
    roundness: float  # Its shortest axis over its longest
    fill: float  # Its size over that of the ellipse with its spread: 1 at most
    length_mm: float
    thickness_mm: float  # Twice its size over its surface, which is exact for a sheet

    @property
    def is_round_and_solid(self) -> bool:
        is_round = self.roundness >= LEAST_ROUNDNESS and self.fill >= LEAST_FILL
        return is_round and self.solid_share >= LEAST_SOLID_SHARE

    @property
    def is_band(self) -> bool:
        most_mm = min(MOST_BAND_MM, self.length_mm / LEAST_BAND_SLENDERNESS)
        return self.thickness_mm <= most_mm and self.median_hu >= BAND_FROM_HU


def shapes_in_volume(slices: list[Slice], foci: list[Focus]) -> Iterator[Shape]:
    """The 3D shape of each of `foci`, in order."""
    for focus in foci:
        z, y, x = focus.voxels_zyx
        starts = np.searchsorted(z, np.arange(len(slices) + 1))
        runs = ((k, np.s_[starts[k] : starts[k + 1]]) for k in range(z[0], z[-1] + 1))
        hu = np.concatenate([slices[k].hu[y[run], x[run]] for k, run in runs])
        yield _shape(focus.voxels_zyx, hu, slices[0].spacing_mm_zyx, focus.ml)


def shapes_in_pictures(slices: list[Slice]) -> Iterator[Shape]:
    """The 2D shape of each piece of opacity that has at least `LEAST_PIXELS`."""
    for plane in slices:
        pixels = np.array(np.nonzero(plane.lesions))
        ids = find_pieces([plane.lesions > 0])
        for piece in np.flatnonzero(np.bincount(ids) >= LEAST_PIXELS):
            own = pixels[:, ids == piece]
            yield _shape(own, plane.hu[*own], plane.pixel_mm_yx, own.shape[1] * plane.per_pixel)


def _shape(
    places: NDArray[np.integer], hu: NDArray[np.int16], steps_mm: tuple[float, ...], amount: float
) -> Shape:
    """`places` has a row of indices for each axis."""
    step_mm, axes = np.array(steps_mm), len(steps_mm)
    size = places.shape[1] * step_mm.prod()
    spread = np.cov(places * step_mm[:, None], bias=True) + np.diag(step_mm**2 / 12)
    radii_mm = np.sqrt((axes + 2) * np.linalg.eigvalsh(spread))

    inside = np.zeros(np.ptp(places, axis=1) + 3, bool)
    inside[*(places - places.min(1, keepdims=True) + 1)] = True
    faces = [np.count_nonzero(np.diff(inside, axis=axis)) for axis in range(axes)]
    surface = np.linalg.norm(faces * (step_mm.prod() / step_mm))
    return Shape(
        amount=amount,
        median_hu=float(np.median(hu)),
        solid_share=float(np.mean(hu > SOLID_FROM_HU)),
        roundness=float(radii_mm[0] / radii_mm[-1]),
        fill=float(size / (np.pi * (4 / 3 if axes == 3 else 1) * radii_mm.prod())),
        length_mm=float(2 * radii_mm[-1]),
        thickness_mm=float(2 * size / surface),
    )
