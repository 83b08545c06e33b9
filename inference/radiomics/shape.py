"""The size and form of a mask, and how the values are spread through it."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist
from scipy.special import eval_legendre
from skimage import measure

from inference.radiomics.intensity import distances_mm
from inference.radiomics.region import Region


def shape_3d(region: Region) -> dict[str, float]:
    """The IBSI's morphology of the mask: lengths in mm, areas in mm² and volumes in mm³."""
    solid = np.pad(region.mask[region.box], 1)
    vertices, faces, *_ = measure.marching_cubes(solid, 0.5, spacing=region.spacing_mm)
    a, b, c = vertices[faces].swapaxes(0, 1)
    volume, area = abs((a * np.cross(b, c)).sum()) / 6, measure.mesh_surface_area(vertices, faces)
    sphericity = (36 * np.pi * volume**2) ** (1 / 3) / area
    hull, sides = ConvexHull(vertices), np.ptp(vertices, axis=0)
    corners = vertices[hull.vertices]
    major, minor, least = axes = _axes_mm(region)
    ellipsoid_mm3 = np.pi / 6 * axes.prod()
    return {
        "volume": volume,
        "vol_approx": region.mask.sum() * np.prod(region.spacing_mm),
        "area_mesh": area,
        "av": area / volume,
        "comp_1": volume / np.sqrt(np.pi * area**3),
        "comp_2": sphericity**3,
        "sph_dispr": 1 / sphericity,
        "sphericity": sphericity,
        "asphericity": 1 / sphericity - 1,
        "diam": max(cdist(corner[None], corners).max() for corner in corners),
        "pca_maj_axis": major,
        "pca_min_axis": minor,
        "pca_least_axis": least,
        "pca_elongation": minor / major,
        "pca_flatness": least / major,
        "vol_dens_aabb": volume / sides.prod(),
        "area_dens_aabb": area / (2 * sides @ np.roll(sides, 1)),
        "vol_dens_aee": volume / ellipsoid_mm3,
        "area_dens_aee": area / _ellipsoid_area(*axes / 2),
        "vol_dens_conv_hull": volume / hull.volume,
        "area_dens_conv_hull": area / hull.area,
        "integ_int": volume * region.values.mean(),
    }


def shape_2d(region: Region) -> dict[str, float]:
    """2D counterparts of `shape_3d`, in mm and mm². The IBSI defines none."""
    outlines = measure.find_contours(np.pad(region.mask[region.box], 1), 0.5)
    steps = np.concatenate([np.diff(outline, axis=0) for outline in outlines]) * region.spacing_mm
    area, perimeter = region.mask.sum() * np.prod(region.spacing_mm), np.hypot(*steps.T).sum()
    major, minor = _axes_mm(region)
    return {
        "area": area,
        "perimeter": perimeter,
        "circularity": np.sqrt(4 * np.pi * area) / perimeter,
        "pca_maj_axis": major,
        "pca_min_axis": minor,
        "pca_elongation": minor / major,
    }


def spatial_spread(region: Region) -> dict[str, float]:
    """The shift of the centre of mass in mm, Moran's I and Geary's C.

    The last two sum over every pair of voxels, which is done as a convolution for speed.
    """
    mask, values, places = region.mask[region.box], region.values, _places_mm(region)
    off, reach = values - values.mean(), [size - 1 for size in mask.shape]
    nearness = 1 / distances_mm(reach, region.spacing_mm)
    nearness[tuple(reach)] = 0
    size = [fft.next_fast_len(length, real=True) for length in nearness.shape]
    spectrum = fft.rfftn(nearness.astype(np.float32), size)
    del nearness

    def from_all_others(weights: NDArray[np.floating] | float) -> NDArray[np.float64]:
        field = np.zeros(mask.shape, np.float32)
        field[mask] = weights
        sums = fft.irfftn(fft.rfftn(field, size) * spectrum, size)
        return np.asarray(sums[tuple(slice(r, 2 * r + 1) for r in reach)][mask], float)

    closeness, products = from_all_others(1), off @ from_all_others(off)
    scale = closeness.sum() * (off @ off)
    return {
        "com": float(np.linalg.norm(places.mean(0) - values @ places / values.sum())),
        "moran_i": len(off) * products / scale,
        "geary_c": (len(off) - 1) * (off**2 @ closeness - products) / scale,
    }


def _ellipsoid_area(a: float, b: float, c: float) -> float:
    """By the IBSI's series. The exact area is a few per cent larger, and misses its reference."""
    alpha, beta = np.sqrt(1 - (np.array([b, c]) / a) ** 2 + 1e-12)
    n = np.arange(21)
    terms = (alpha * beta) ** n * eval_legendre(n, (alpha**2 + beta**2) / (2 * alpha * beta))
    return float(4 * np.pi * a * b * (terms / (1 - 4 * n**2)).sum())


def _places_mm(region: Region) -> NDArray[np.float64]:
    return np.asarray(np.argwhere(region.mask[region.box]) * region.spacing_mm, float)


def _axes_mm(region: Region) -> NDArray[np.float64]:
    """Longest first."""
    places = _places_mm(region)
    off = places - places.mean(0)
    variances = np.linalg.eigvalsh(off.T @ off / max(1, len(off) - 1))
    return np.asarray(4 * np.sqrt(variances.clip(0)[::-1]))
