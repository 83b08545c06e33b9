"""Voxels and their place in the patient."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np
from nibabel import orientations
from numpy.typing import NDArray

Voxel = TypeVar("Voxel", bound=np.generic)

HU_LIMITS = (-1024, 3071)  # Scanners pad with -2000 or -3024 outside the circle. That is air.
LPS_FROM_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # DICOM's axes from NIfTI's; its own inverse.


@dataclass(frozen=True)
class Volume:
    """A CT volume on the grid that it came on, whichever way its axes run.

    "Upright" means indexed (z, y, x) with z towards the head, y towards the back and x towards
    the patient's left: a plane then looks as a radiologist expects an axial slice to.
    """

    hu: NDArray[np.int16]  # Indexed (i, j, k), as in the affine
    lps_from_ijk: NDArray[np.float64]
    # Planes along k that were never scanned, and only hold the place of a gap.
    missing_k: frozenset[int] = field(default_factory=frozenset)
    # The turn from the axes that the affine states to the patient's true ones, where the anatomy
    # contradicts it. The affine itself is not changed, so that masks still line up with the files.
    true_from_stated: NDArray[np.float64] = field(default_factory=lambda: np.eye(4))

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.lps_from_ijk[:3, :3]))) / 1000

    @property
    def spacing_mm_zyx(self) -> tuple[float, float, float]:
        lengths = np.linalg.norm(self.lps_from_ijk[:3, :3], axis=0)
        x, y, z = lengths[np.argsort(self._orientation[:, 0])]
        return float(z), float(y), float(x)

    @property
    def lps_from_upright_xyz(self) -> NDArray[np.float64]:
        """The 4 x 4 affine from upright (x, y, z) indices to LPS mm."""
        ijk_from_xyz = orientations.inv_ornt_aff(self._orientation, self.hu.shape)
        return np.asarray(self.lps_from_ijk @ ijk_from_xyz)

    def upright(self, voxels_ijk: NDArray[Voxel]) -> NDArray[Voxel]:
        """A (z, y, x) view of any array on this grid. Writing to the view changes that array."""
        return np.asarray(orientations.apply_orientation(voxels_ijk, self._orientation)).T

    def on_own_axes(self, upright_zyx: NDArray[Voxel]) -> NDArray[Voxel]:
        """The reverse of `upright`."""
        axes, directions = self._orientation.astype(int).T
        return upright_zyx.T.transpose(axes)[*(np.s_[::way] for way in directions)]

    @property
    def k_towards_head(self) -> int:
        """1 if planes along k are axial and rise, -1 if they fall, and 0 if they are not axial."""
        axis, direction = self._orientation[2]
        return int(direction) if axis == 2 else 0

    @cached_property
    def _orientation(self) -> NDArray[np.float64]:
        return np.asarray(orientations.io_orientation(self.true_from_stated @ self.lps_from_ijk))
