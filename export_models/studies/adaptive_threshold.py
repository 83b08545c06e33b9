"""The progression paper's opacities: denser than the middle of the lungs, and not vessels."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from export_models.metrics import detections, dice
from export_models.studies import figures
from export_models.studies.subjects import SHIPPED, Mask, Subject, volumes
from export_models.tables import Table

MARGINS_HU = (50, 100, 150, 200, 250)  # The paper gives none, so one is chosen on train.
PLEURA_PX = 2


def run(data: Path, out: Path) -> list[Table]:
    def thresholded(subject: Subject, margin_hu: int) -> Mask:
        lung, vessels = (subject.our(layer) > 0 for layer in ("lungs", "vessels"))
        return opacities(subject.hu, lung, vessels, margin_hu)

    on_train = [
        [dice([(thresholded(subject, margin), subject.opacity)]) for margin in MARGINS_HU]
        for subject in volumes(data, "train")
        if subject.opacity.any()
    ]
    margin = MARGINS_HU[np.mean(on_train, axis=0).argmax()]

    counts: dict[str, list[tuple[float, ...]]] = {}
    examples = []
    for subject in volumes(data, "test"):
        drawn, voxel_mm3 = subject.opacity, float(np.prod(subject.case.spacing_mm_zyx()))
        found = {
            f"Threshold, mean + {margin} HU": thresholded(subject, margin),
            SHIPPED: subject.our("lesions") > 0,
        }
        for method, mask in found.items():
            overlap = dice([(mask, drawn)]) if drawn.any() else np.nan
            counts.setdefault(method, []).append((*detections(mask, drawn, voxel_mm3), overlap))
        z = int(drawn.sum((1, 2)).argmax()) or len(drawn) // 2
        examples.append((subject.hu[z], drawn[z], {name: mask[z] for name, mask in found.items()}))
    figures.outlines(out / "outlines.png", examples)

    rows = []
    for method, scans in counts.items():
        regions, hits, false, overlaps = np.transpose(scans)
        sensitivity = f"{hits.sum():.0f} of {regions.sum():.0f}"
        rows.append((method, sensitivity, f"{false.mean():.1f}", np.nanmean(overlaps)))
    header = (f"{len(examples)} test scans", "Regions found", "False regions a scan", "Dice")
    return [Table(header, rows)]


def opacities(hu: NDArray[np.number], lung: Mask, vessels: Mask, margin_hu: float) -> Mask:
    """Lung that is over `margin_hu` denser than the mean of its middle third. All are (z, y, x)."""
    heights = np.flatnonzero(lung.any((1, 2)))
    middle = np.array_split(heights, 3)[1]
    threshold = hu[middle][lung[middle]].mean() + margin_hu
    in_plane = np.ones((1, 3, 3))
    parenchyma = ndimage.binary_erosion(lung, in_plane, PLEURA_PX)
    parenchyma &= ~ndimage.binary_dilation(vessels, in_plane)
    # Opening takes out the small vessels, the fissures and the airway walls.
    cores = ndimage.binary_opening((hu > threshold) & parenchyma, in_plane)
    return np.asarray(ndimage.binary_dilation(cores, in_plane) & lung & ~vessels)
