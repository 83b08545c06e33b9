"""Named scans on which a lung model has been seen to fail."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from skimage.segmentation import flood

from export_models.tables import Row
from inference import Findings, analyse
from inference.bundles.models import Models
from inference.image.labels import Side

CLEAR = ("petct-t0", "petct-t1", "normal")
GAS_BELOW_HU = -900

# Model-labelled points in covid-consolidation, as upright (z, y, x) indices.
STOMACH_GAS = (14, 185, 395)
CONSOLIDATION = [(44, 325, 160), (44, 305, 125), (54, 320, 135), (64, 243, 130), (74, 272, 152)]
AORTA = [(44, 305, 305), (54, 310, 305), (64, 305, 305)]
TRACHEA = [(84, 210, 233), (94, 176, 247), (104, 137, 258)]


def regression_rows(data: Path, models: Models) -> Iterator[Row]:
    for name in CLEAR:
        result = analyse(data / "volumes" / name / "ct.nii.gz", models=models).as_json()
        share, score = result["opacity_percent"], result["severity_score"]
        yield f"`{name}`: opacity", f"{share:.2f}%", "under 1%", share < 1
        yield f"`{name}`: severity score", str(score), "0 or 1", score in (0, 1)

    yield from _dense_rows(analyse(data / "dicom" / "covid-consolidation", models=models))

    findings = analyse(data / "dicom" / "covid-mild", models=models)
    mild, lobes = findings.scan, findings.as_json()["lobes"]
    left = 100 * mild.lung(Side.LEFT).opacity / mild.total.opacity
    yield "`covid-mild`: opacity on the left", f"{left:.0f}%", "over 50%", left > 50
    worst = max(lobes, key=lambda name: lobes[name]["opacity_percent"])
    found = ", ".join(f"{name} {lobe['opacity_percent']:.1f}%" for name, lobe in lobes.items())
    met = worst == "LLL" and lobes["LUL"]["score"] > 0
    yield "`covid-mild`: lobes", found, "LLL the most; LUL involved", met


def _dense_rows(findings: Findings) -> Iterator[Row]:
    scan, name = findings.scan, "`covid-consolidation`"
    lung = np.stack([plane.lungs for plane in scan.slices]) > 0
    yield f"{name}: whole lungs", str(scan.whole_lungs).lower(), "true", scan.whole_lungs

    stomach = flood(
        np.stack([plane.hu for plane in scan.slices]) < GAS_BELOW_HU, STOMACH_GAS, connectivity=1
    )
    taken = 100 * float(lung[stomach].mean())
    yield f"{name}: stomach gas taken as lung", f"{taken:.1f}%", "under 1%", taken < 1

    inside = _count(lung, CONSOLIDATION)
    found = f"{inside} of {len(CONSOLIDATION)}"
    yield f"{name}: points of consolidation in the lung", found, "all", inside == len(CONSOLIDATION)
    inside = _count(lung, AORTA + TRACHEA)
    found = f"{inside} of {len(AORTA + TRACHEA)}"
    yield f"{name}: points of aorta and trachea in the lung", found, "none", inside == 0


def _count(mask: NDArray[np.bool_], points: list[tuple[int, int, int]]) -> int:
    return sum(bool(mask[point]) for point in points)
