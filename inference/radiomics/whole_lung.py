"""The core features of both lungs together, measured alike whatever the scanner's grid."""

import numpy as np
from numpy.typing import NDArray

from inference.image.extent import extent
from inference.image.resample import resize
from inference.image.slices import Slice
from inference.radiomics.features import Features, core_features, with_wavelets
from inference.radiomics.region import Region

VOXEL_MM = 2.0  # Texture in 3D needs cubes.
HU_RANGE = (-1000, 199)


def lung_features(slices: list[Slice], *, wavelets: bool = False) -> Features:
    """The core features of both lungs of a volume, in HU and mm, and if asked their wavelets."""
    region = region_of(slices)
    features = core_features(region)
    return with_wavelets(region, features) if wavelets else features


def region_of(slices: list[Slice]) -> Region:
    """Both lungs on cubes of `VOXEL_MM`, with their values clipped to `HU_RANGE`."""
    heights, box = extent([plane.lungs for plane in slices])
    sizes = [side.stop - side.start for side in (heights, *box)]
    shape = np.rint(np.multiply(sizes, slices[0].spacing_mm_zyx) / VOXEL_MM).clip(1).astype(int)

    def cubes(layers: list[NDArray[np.number]]) -> NDArray[np.float32]:
        planes = np.stack([resize(layer[box], tuple(shape[1:])).ravel() for layer in layers])
        return resize(planes, (shape[0], planes.shape[1])).reshape(shape)

    hu = cubes([slices[z].hu for z in heights]).round().clip(*HU_RANGE)
    mask = cubes([slices[z].lungs.clip(0, 1) for z in heights]) > 0.5
    return Region(hu, mask, (VOXEL_MM,) * 3, lowest=HU_RANGE[0])
