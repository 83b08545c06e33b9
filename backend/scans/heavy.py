"""What the web process leaves to a helper process. Nothing here may import Django."""

from pathlib import Path

import numpy as np

from inference.bundles.models import load_models
from inference.bundles.packing import unpacked
from inference.image.slices import Slice
from inference.image.volume import HU_LIMITS
from inference.radiomics import lung_features
from inference.reading.thin import slab_depth, thin_slices
from inference.result import Result, SeriesResult
from inference.segmentation.corrections import Stroke, painted
from inference.staging.assessment import reassessed
from inference.writing.slice_archive import load_slices


def measured_again(
    archive: Path, strokes: list[Stroke], machine: Result, bundle: Path | None
) -> Result | None:
    """None if the strokes leave no lung."""
    slices = _painted(archive, strokes)
    if not any(plane.lungs.any() for plane in slices):
        return None
    return reassessed(machine, slices, unpacked(bundle.read_bytes()) if bundle else load_models())


def features_of(archive: Path, strokes: list[Stroke]) -> dict[str, float | None]:
    return lung_features(_painted(archive, strokes))


def write_thin_slices(originals: Path, archive: Path, series: SeriesResult, out: Path) -> bool:
    """As raw voxels, with air to fill the last slab. False if the files no longer give them."""
    depth = slab_depth(series)
    middle = series["slices"] // depth // 2
    with archive.open("rb") as file:
        (slab,) = load_slices(file, [middle])
    if (hu := thin_slices(originals, series, middle, slab.hu)) is None:
        return False
    with out.open("wb") as file:
        for plane in (*hu, *[np.full_like(slab.hu, HU_LIMITS[0])] * (-len(hu) % depth)):
            file.write(plane.tobytes())
    return True


def _painted(archive: Path, strokes: list[Stroke]) -> list[Slice]:
    with archive.open("rb") as file:
        return painted(dict(enumerate(load_slices(file))), strokes)
