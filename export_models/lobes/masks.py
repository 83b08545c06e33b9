"""The public lobe masks, which come without their CT."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from export_models.cases import load_upright
from inference.image.labels import Lobe

SPACING_MM = (3.0, 3.0, 3.0)
SIDE_OF_LOBE = np.array([0, *(lobe.side for lobe in Lobe)], np.uint8)
SMOOTHING_VOXELS = 0.8


def load_lobes(
    data: Path, split: Literal["train", "test"]
) -> Iterator[tuple[str, NDArray[np.uint8]]]:
    """Each patient's name, and a `Lobe` or 0 for each voxel: (z, y, x) at `SPACING_MM`."""
    for path in sorted((data / "lobes" / split).glob("*.nii.gz")):
        yield path.name.removesuffix(".nii.gz"), load_upright(path).astype(np.uint8)


def lungs_of(lobes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A `Side` for each voxel. It is smoothed, or a crease between lobes would show the fissure."""
    sides = SIDE_OF_LOBE[lobes]
    right, left = (
        ndimage.gaussian_filter((sides == side).astype("f4"), SMOOTHING_VOXELS) for side in (1, 2)
    )
    return np.where(right + left > 0.5, 1 + (left > right), 0).astype(np.uint8)
