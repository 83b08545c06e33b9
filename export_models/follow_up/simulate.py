"""Make a second scan from a real one, with known changes or with none."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from inference import Findings, analyse
from inference.bundles.models import Models
from inference.follow_up import Study
from inference.follow_up.grids import blur, resize_3d
from inference.image.volume import HU_LIMITS, LPS_FROM_RAS, Volume
from inference.measuring.lesions import Focus

NOISE_HU = 15
PIXEL_FACTOR = 1.13
GROUND_GLASS_FILLS = 0.5  # Of the air


def as_study(findings: Findings) -> Study:
    return Study(findings.scan.slices, findings.result())


def volume_of(findings: Findings) -> Volume:
    """The slices as they were analysed."""
    return Volume(_upright(findings, "hu").T, findings.scan.lps_from_xyz)


def analysed(volume: Volume, models: Models) -> Study:
    with TemporaryDirectory() as folder:
        image = nib.Nifti1Image(volume.hu, LPS_FROM_RAS @ volume.lps_from_ijk)
        nib.save(image, Path(folder, "ct.nii"))
        return as_study(analyse(folder, models=models))


def rescanned(volume: Volume, seed: int, bend_mm: float = 0) -> Volume:
    """Turned, moved, perhaps bent, and sampled on another grid with fresh noise."""
    rng, hu = np.random.default_rng(seed), volume.upright(volume.hu)
    old_mm = np.array(volume.spacing_mm_zyx)
    new_mm = old_mm * [1, PIXEL_FACTOR, PIXEL_FACTOR]
    shape = tuple(np.ceil(hu.shape * old_mm / new_mm).astype(int).tolist())
    z, y, x = (
        ((axis - (size - 1) / 2) * mm).astype("f4")
        for axis, size, mm in zip(np.indices(shape, sparse=True), shape, new_mm, strict=True)
    )
    turn = np.float32(np.radians(rng.uniform(-5, 5)))
    places = [z, y * np.cos(turn) - x * np.sin(turn), y * np.sin(turn) + x * np.cos(turn)]
    shifts = [rng.uniform(0.3, 0.5) * old_mm[0], *rng.uniform(-8, 8, 2)]
    bends = [bend_mm * blur(resize_3d(rng.standard_normal((4, 4, 4)), shape), 3) for _ in range(3)]
    bends[0] *= np.cos(np.pi / 2 * z / z.max())  # So that the lungs stay inside the scan
    indices = [
        (place + np.float32(shift) + bend) / np.float32(mm) + (size - 1) / 2
        for place, shift, bend, mm, size in zip(
            places, shifts, bends, old_mm, hu.shape, strict=True
        )
    ]
    moved = ndimage.map_coordinates(hu, indices, np.float32, order=1, mode="nearest")
    moved += NOISE_HU * rng.standard_normal(shape, np.float32)
    return Volume(np.rint(moved).clip(*HU_LIMITS).astype(np.int16).T, np.diag([*new_mm[::-1], 1]))


def with_shallower_breath(findings: Findings, volume: Volume) -> Volume:
    """The lungs made as dense as a quarter less volume would make them, most at the back."""
    lungs = _upright(findings, "lungs") > 0
    rows = np.flatnonzero(lungs.any((0, 2)))
    depth = ((np.arange(lungs.shape[1]) - rows[0]) / np.ptp(rows))[:, None].astype("f4")
    return _changed(
        volume, -(0.02 + 0.07 * depth**2) * volume.upright(volume.hu).clip(max=0) * lungs
    )


def with_lesion_grown(findings: Findings, volume: Volume, focus: Focus, by_mm: float) -> Volume:
    """Ground glass spreads this far into the clear lung around the lesion."""
    shell = _around(findings, focus, by_mm) * (_upright(findings, "lesions") == 0)
    return _changed(volume, -GROUND_GLASS_FILLS * volume.upright(volume.hu).clip(max=0) * shell)


def with_lesion_removed(findings: Findings, volume: Volume, focus: Focus) -> Volume:
    """The volume with the lesion, and its faint rim, at the density of the clear lung."""
    hu = volume.upright(volume.hu)
    clear = hu[(_upright(findings, "lungs") > 0) & (_upright(findings, "lesions") == 0)]
    return _changed(volume, (np.median(clear) - hu) * _around(findings, focus, 5))


def _around(findings: Findings, focus: Focus, mm: float) -> NDArray[np.float32]:
    """1 in the lung this near to the lesion, fading to 0 beyond."""
    scan = findings.scan
    masks = np.zeros((len(scan.slices), *scan.slices[0].hu.shape), np.uint8)
    masks[tuple(focus.voxels_zyx)] = 1
    away_mm = ndimage.distance_transform_edt(masks == 0, scan.slices[0].spacing_mm_zyx)
    return np.asarray(
        ((mm - away_mm) / 2 + 0.5).clip(0, 1) * (_upright(findings, "lungs") > 0), "f4"
    )


def _upright(findings: Findings, layer: str) -> NDArray[np.int16]:
    return np.stack([getattr(plane, layer) for plane in findings.scan.slices])


def _changed(volume: Volume, by_hu: NDArray[np.floating]) -> Volume:
    hu = volume.hu.copy()
    volume.upright(hu)[...] += np.rint(by_hu).astype(np.int16)
    return replace(volume, hu=hu)
