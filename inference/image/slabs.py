"""Average thin slices into slabs: what is segmented, measured and shown."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.image.labels import EMPHYSEMA_BELOW_HU
from inference.image.volume import Volume
from inference.parallel import parallel_map

# The models were trained on 3 to 6 mm, and averaging removes noise as well as work.
SLAB_MM = 2.8
NOISE_PLANES = 6


@dataclass(frozen=True)
class Slabs:
    """A volume as upright slabs of about `SLAB_MM` or more, from feet to head."""

    grid: Volume  # With no values of its own, so that the thin planes need not be kept
    hu: list[NDArray[np.int16]]
    planes: list[range]  # The upright z indices of `grid` that each slab stands for
    # Emphysema needs two things that averaging loses: for each pixel, how many of a slab's planes
    # are under -950 HU; and the noise of those planes.
    hole_counts: list[NDArray[np.uint8]]
    own_noise_hu: float

    @property
    def pixel_mm_yx(self) -> tuple[float, float]:
        return self.grid.spacing_mm_zyx[1:]

    @property
    def step_mm(self) -> float:
        return len(self.planes[0]) * self.grid.spacing_mm_zyx[0]

    def thickness_mm(self, z: int) -> float:
        """Slab `z`'s thickness at right angles to it. With a tilted gantry, `step_mm` is longer."""
        return len(self.planes[z]) * 1000 * self.grid.voxel_ml / float(np.prod(self.pixel_mm_yx))

    def never_scanned(self) -> set[int]:
        """The slabs that lie wholly in a gap, and so hold only interpolated values."""
        missing_ijk = np.zeros((1, 1, self.grid.hu.shape[2]), bool)
        missing_ijk[..., list(self.grid.missing_k)] = True
        missing = self.grid.upright(missing_ijk).ravel()
        return {z for z, zs in enumerate(self.planes) if self.grid.missing_k and missing[zs].all()}


def thicken(volume: Volume) -> Slabs:
    """Average neighbouring planes into slabs near `SLAB_MM`. Thicker planes stay as they are."""
    hu, depth = volume.upright(volume.hu), max(1, round(SLAB_MM / volume.spacing_mm_zyx[0]))
    planes = [range(z, min(z + depth, len(hu))) for z in range(0, len(hu), depth)]
    slabs = list(parallel_map(lambda zs: _average(hu[zs.start : zs.stop]), planes))
    holes = list(parallel_map(lambda zs: _count_holes(hu[zs.start : zs.stop]), planes))
    grid = replace(volume, hu=np.broadcast_to(np.int16(0), volume.hu.shape))
    return Slabs(grid, slabs, planes, holes, _noise_hu(hu[:: max(1, len(hu) // NOISE_PLANES)]))


def _count_holes(planes: NDArray[np.int16]) -> NDArray[np.uint8]:
    counts = np.zeros(planes.shape[1:], np.uint8)
    for plane in planes:
        counts += (plane < EMPHYSEMA_BELOW_HU).view(np.uint8)
    return counts


def _noise_hu(planes: NDArray[np.int16]) -> float:
    """The standard deviation of even soft tissue, estimated so that edges do not count."""
    residues = []
    for plane in map(np.ascontiguousarray, planes):
        smooth = cv2.blur(plane, (7, 7))
        is_soft = cv2.erode((np.abs(smooth - 20) < 140).view(np.uint8), np.ones((7, 7), np.uint8))
        residues.append(np.abs(plane - smooth)[::2, ::2][is_soft[::2, ::2] > 0])
    residue = np.concatenate(residues)
    return 1.48 * float(np.median(residue)) if residue.size else 0.0


def _average(planes: NDArray[np.int16]) -> NDArray[np.int16]:
    if len(planes) == 1:
        return np.ascontiguousarray(planes[0])
    total = np.full(planes.shape[1:], len(planes) // 2, np.int32)
    for plane in planes:
        total += plane
    return np.floor_divide(total, len(planes), out=total).astype(np.int16)
