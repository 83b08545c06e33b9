"""Read again the slices that an analysis averaged into slabs."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from nibabel import orientations
from numpy.typing import NDArray

from inference.codes.refusals import Refusal
from inference.image.volume import Volume
from inference.reading.opening import open_scan
from inference.result import SeriesResult


def slab_depth(series: SeriesResult) -> int:
    """How many of the scan's own slices each analysed one stands for."""
    spacing, slab_mm = series["spacing_mm_zyx"], series["slice_mm"]
    return max(1, round(slab_mm / spacing[0])) if spacing and slab_mm else 1


def thin_slices(
    scan: Path, series: SeriesResult, z: int, slab_hu: NDArray[np.int16]
) -> NDArray[np.int16] | None:
    """The scan's own slices in HU, (z, y, x), turned as the analysis had them.

    A header cannot tell two passes apart, so a series is accepted only if its slices average to
    `slab_hu`, the analysed slice `z`. None if no series does.
    """
    depth = slab_depth(series)
    with suppress(Refusal), open_scan(scan) as source:
        for candidate in (one for one in source.candidates if one.uid == series["uid"]):
            if isinstance(volume := candidate.load(), Volume):
                xyz_from_ijk = np.linalg.solve(
                    np.array(series["lps_from_xyz"]), volume.lps_from_ijk
                )
                turn = orientations.io_orientation(xyz_from_ijk)
                hu = np.asarray(orientations.apply_orientation(volume.hu, turn)).T
                is_alike = hu.shape == (series["slices"], *slab_hu.shape)
                if is_alike and np.allclose(hu[z * depth :][:depth].mean(0), slab_hu, atol=1):
                    return hu
    return None
