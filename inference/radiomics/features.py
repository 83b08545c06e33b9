"""The sets of features, and how matrices are merged or averaged to make them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pywt
from scipy import ndimage

from inference.radiomics import intensity, shape, texture
from inference.radiomics.matrices import Matrix, Texture, merged
from inference.radiomics.region import Region

Features = dict[str, float | None]  # None where a feature is not defined

FAMILIES: dict[str, tuple[Callable[[Texture], list[Matrix]], texture.Formulae]] = {
    "cm": (Texture.cooccurrences, texture.cooccurrence),
    "rlm": (Texture.run_lengths, texture.run_length),
    "szm": (Texture.zone_sizes, texture.zone_size),
    "dzm": (Texture.zone_distances, texture.zone_distance),
    "ngt": (Texture.tone_differences, texture.tone_difference),
    "ngl": (Texture.dependences, texture.dependence),
}
CORE_FAMILIES = ("cm", "rlm", "szm", "ngt", "ngl")
CORE_SHAPE = ("volume", "area_mesh", "sphericity", "pca_elongation", "pca_flatness")
WAVELET, WAVELET_LEVELS = "coif1", 32


@np.errstate(divide="ignore", invalid="ignore")
def all_features(region: Region) -> Features:
    """Every IBSI family for a 3D region, by each of its ways to merge slices and directions.

    Lengths are in mm, areas in mm² and volumes in mm³. Raises `Refusal` as `Region` does.
    """
    level_count = int(region.grey.max())
    found = {
        **_named("morph", shape.shape_3d(region) | shape.spatial_spread(region)),
        **_named("loc", intensity.peaks(region)),
        **_named("stat", intensity.statistics(region)),
        **_named("ih", intensity.histogram(region)),
        **_named("ivh", intensity.volume_histogram(region)),
    }
    whole = Texture(region.levels, level_count)
    slices = [Texture(plane, level_count) for plane in region.levels if plane.any()]
    for family, (count, formulae) in FAMILIES.items():
        for way, matrices in _ways(list(map(count, slices)), count(whole)):
            found |= _named(family, _averaged(formulae, matrices), way)
    return found


@np.errstate(divide="ignore", invalid="ignore")
def core_features(region: Region) -> Features:
    """Shape, first order and five texture families, in 2D or 3D, with directions merged.

    Units and refusals are as in `all_features`.
    """
    found = _core_intensity(region)
    if region.mask.ndim == 2:
        return _named("morph", shape.shape_2d(region), "2D") | found
    solid = shape.shape_3d(region)
    return _named("morph", {name: solid[name] for name in CORE_SHAPE}) | found


@np.errstate(divide="ignore", invalid="ignore")
def with_wavelets(region: Region, features: Features) -> Features:
    """`features`, and the core set without shape for each undecimated wavelet band.

    A band's letters say low or high pass along x, y and z.
    """
    filters = dict(zip("LH", pywt.Wavelet(WAVELET).filter_bank, strict=False))
    reach = len(filters["L"])
    near = tuple(slice(max(0, side.start - reach), side.stop + reach) for side in region.box)
    mask, found = region.mask[near], dict(features)
    for letters in product("LH", repeat=mask.ndim):
        image = np.nan_to_num(region.image[near].astype(np.float32))
        for axis, letter in enumerate(reversed(letters)):
            image = ndimage.convolve1d(image, filters[letter], axis)
        # A band's values have no unit, so they go in a fixed number of bins.
        width = float(np.ptp(image[mask])) * 1.0001 / WAVELET_LEVELS or 1.0
        band = _core_intensity(
            replace(region, image=image, mask=mask, bin_width=width, lowest=None)
        )
        found |= {f"wavelet_{''.join(letters)}_{name}": value for name, value in band.items()}
    return found


def _core_intensity(region: Region) -> Features:
    grid, histogram = Texture(region.levels, int(region.grey.max())), intensity.histogram(region)
    found = _named("stat", intensity.statistics(region))
    found |= _named("ih", {name: histogram[name] for name in ("entropy", "uniformity")})
    for family in CORE_FAMILIES:
        count, formulae = FAMILIES[family]
        matrices = count(grid)
        way = f"{region.mask.ndim}D" + ("_comb" if len(matrices) > 1 else "")
        found |= _named(family, _averaged(formulae, [merged(matrices)]), way)
    return found


def _ways(by_slice: list[list[Matrix]], solid: list[Matrix]) -> Iterator[tuple[str, list[Matrix]]]:
    """Each way's name, and the matrices whose features it averages."""
    flat = [matrix for directions in by_slice for matrix in directions]
    if len(solid) == 1:
        yield from {"2D": flat, "2_5D": [merged(flat)], "3D": solid}.items()
        return
    yield from {
        "2D_avg": flat,
        "2D_comb": list(map(merged, by_slice)),
        "2_5D_avg": list(map(merged, zip(*by_slice, strict=True))),
        "2_5D_comb": [merged(flat)],
        "3D_avg": solid,
        "3D_comb": [merged(solid)],
    }.items()


def _averaged(formulae: texture.Formulae, matrices: list[Matrix]) -> dict[str, float]:
    """Empty if no voxel has a neighbour."""
    each = [formulae(matrix) for matrix in matrices if matrix.counts.nnz]
    return {name: sum(one[name] for one in each) / len(each) for name in next(iter(each), ())}


def _named(family: str, values: dict[str, float], way: str = "") -> Features:
    return {
        f"{family}_{name}_{way}".rstrip("_"): float(value) if math.isfinite(value) else None
        for name, value in values.items()
    }
