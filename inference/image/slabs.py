"""Average thin slices into slabs: what is segmented, measured and shown."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from inference.image.volume import Volume
from inference.parallel import parallel_map

# The models were trained on 3 to 6 mm, and averaging removes noise as well as work.
SLAB_MM = 2.8


@dataclass(frozen=True)
class Slabs:
    """Upright, from feet to head."""

    grid: Volume  # With no values of its own, so that the thin planes need not be kept
    hu: list[NDArray[np.int16]]
    planes: list[range]  # The upright z indices of `grid` that each slab stands for

    @property
    def pixel_mm_yx(self) -> tuple[float, float]:
        return self.grid.spacing_mm_zyx[1:]

    @property
    def step_mm(self) -> float:
        return len(self.planes[0]) * self.grid.spacing_mm_zyx[0]

    def thickness_mm(self, z: int) -> float:
        """From the voxel's volume, since with a tilted gantry the step is longer."""
        return len(self.planes[z]) * 1000 * self.grid.voxel_ml / float(np.prod(self.pixel_mm_yx))

    def never_scanned(self) -> set[int]:
        missing_ijk = np.zeros((1, 1, self.grid.hu.shape[2]), bool)
        missing_ijk[..., list(self.grid.missing_k)] = True
        missing = self.grid.upright(missing_ijk).ravel()
        return {z for z, zs in enumerate(self.planes) if self.grid.missing_k and missing[zs].all()}


def thicken(volume: Volume) -> Slabs:
    hu, depth = volume.upright(volume.hu), max(1, round(SLAB_MM / volume.spacing_mm_zyx[0]))
    planes = [range(z, min(z + depth, len(hu))) for z in range(0, len(hu), depth)]
    slabs = list(parallel_map(lambda zs: _average(hu[zs.start : zs.stop]), planes))
    return Slabs(replace(volume, hu=np.broadcast_to(np.int16(0), volume.hu.shape)), slabs, planes)


def _average(planes: NDArray[np.int16]) -> NDArray[np.int16]:
    if len(planes) == 1:
        return np.ascontiguousarray(planes[0])
    total = np.full(planes.shape[1:], len(planes) // 2, np.int32)
    for plane in planes:
        total += plane
    return np.floor_divide(total, len(planes), out=total).astype(np.int16)
