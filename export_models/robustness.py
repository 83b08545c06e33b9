"""How far the opacity moves when the same patient is reconstructed another way."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from export_models.cases import load_cases
from export_models.tables import Row
from inference.bundles.models import Models
from inference.image.slabs import thicken
from inference.image.volume import HU_LIMITS, Volume
from inference.measuring.amounts import measure_all
from inference.reading.opening import open_scan
from inference.segmentation.volumes import segment_slabs

KERNEL_MM, NOISE_HU = 1.0, 40


def _blurred(volume: Volume) -> NDArray[np.float32]:
    sigma = KERNEL_MM / volume.spacing_mm_zyx[1]
    return np.asarray(ndimage.gaussian_filter(volume.hu.astype(np.float32), (sigma, sigma, 0)))


def _with(volume: Volume, hu: NDArray[np.floating]) -> Volume:
    return replace(volume, hu=np.asfortranarray(hu.round().clip(*HU_LIMITS), np.int16))


def _noisier(volume: Volume) -> Volume:
    noise = np.random.default_rng(0).standard_normal(volume.hu.shape, np.float32)
    return _with(volume, volume.hu + NOISE_HU * noise)


def _thicker(volume: Volume) -> Volume:
    pairs = (volume.hu[..., :-1:2] + volume.hu[..., 1::2].astype(np.float32)) / 2
    return replace(_with(volume, pairs), lps_from_ijk=volume.lps_from_ijk @ np.diag([1, 1, 2, 1]))


CHANGES: dict[str, Callable[[Volume], Volume]] = {
    "smoothed by 1 mm": lambda volume: _with(volume, _blurred(volume)),
    "sharpened by as much": lambda volume: _with(volume, 2 * volume.hu - _blurred(volume)),
    "with 40 HU of noise": _noisier,
    "cut twice as thick": _thicker,
}


def robustness_rows(data: Path, models: Models) -> Iterator[Row]:
    """The largest move over the test volumes and the two DICOM series."""

    def opacity_percent(volume: Volume) -> float:
        return measure_all(segment_slabs(thicken(volume), models)).total.opacity_percent

    scans = [case.ct_path for case in load_cases(data, "test") if case.kind == "volumes"]
    moves = []
    for path in (*scans, *sorted((data / "dicom").glob("covid-*/"))):
        with open_scan(path) as source:
            volume = source.candidates[0].load()
        assert isinstance(volume, Volume)
        changed = [opacity_percent(change(volume)) for change in CHANGES.values()]
        moves.append(np.abs(np.subtract(changed, opacity_percent(volume))))
    for name, points in zip(CHANGES, np.transpose(moves), strict=True):
        found = f"{points.mean():.2f} points, at most {points.max():.2f}"
        yield f"Opacity moves, {name} ({len(points)} scans)", found, "under 1", points.max() < 1
