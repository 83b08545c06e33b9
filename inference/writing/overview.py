"""One picture of a whole analysis: the result, a few slices in each view, and a legend."""

import cv2
import numpy as np

from inference.codes.limits import Limit
from inference.findings import Findings
from inference.image.labels import Lesion
from inference.writing import rendering
from inference.writing.rendering import OVERVIEW_ROWS, OVERVIEW_TILE_PX, Rgb

LINE_PX, INSET_PX = 24, 8
WHITE = (255, 255, 255)
LEGEND = {
    "Lung": rendering.LUNG_COLOUR,
    "Ground glass": rendering.LESION_COLOURS[Lesion.GGO],
    "Consolidation": rendering.LESION_COLOURS[Lesion.CONSOLIDATION],
    "Pleural fluid": rendering.FLUID_COLOUR,
    "Air with no lung markings": rendering.FREE_AIR_COLOUR,
}


def overview_png(findings: Findings) -> bytes:
    tiles = rendering.sheet([_row(findings, z) for z in _slices_to_show(findings)])
    limits = ", ".join(limit.replace("_", " ") for limit in findings.limits) or "none"
    lines = [*findings.headlines(), f"Limits: {limits}. A draft for a clinician."]
    image = np.pad(tiles, ((len(lines) * LINE_PX + INSET_PX, LINE_PX + INSET_PX), (0, 0), (0, 0)))
    for number, line in enumerate(lines, 1):
        _write(image, line, INSET_PX, number * LINE_PX)
    x, y = INSET_PX, len(image) - INSET_PX - 2
    for name, colour in LEGEND.items():
        image[y - 12 : y + 2, x : x + 14] = colour
        x = _write(image, name, x + 20, y) + LINE_PX
    return rendering.png(image)


def _slices_to_show(findings: Findings) -> list[int]:
    """The most marked slice of each band of the lungs, from the top down or in file order."""
    scan = findings.scan
    totals = scan.slice_totals
    with_lung = [z for z, total in enumerate(totals) if total.lung][:: -1 if scan.is_volume else 1]
    return [
        max(
            band.tolist(), key=lambda z: (totals[z].free_air > 0, totals[z].opacity, totals[z].lung)
        )
        for band in np.array_split(with_lung, min(OVERVIEW_ROWS, len(with_lung)))
    ]


def _row(findings: Findings, z: int) -> list[Rgb]:
    scan = findings.scan
    plane = scan.slices[z]
    tiles = [rendering.render(plane, view, OVERVIEW_TILE_PX) for view in rendering.VIEWS]
    place = f"{'Slice' if scan.is_volume else 'Picture'} {z + 1} of {len(scan.slices)}"
    for tile, caption in zip(tiles, (place, "Overlay", "Fused map"), strict=True):
        _write(tile, caption, INSET_PX, LINE_PX - 4)
        if Limit.SIDES_UNKNOWN not in findings.limits:
            _write(tile, "R", 2, len(tile) // 2)
            _write(tile, "L", tile.shape[1] - 14, len(tile) // 2)
    return tiles


def _write(image: Rgb, text: str, x: int, y: int) -> int:
    """In white on a black ground. Gives the column at which it ends."""
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
    image[max(0, y - height - 1) : y + below, max(0, x - 1) : x + width + 1] = 0
    cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, WHITE, 1, cv2.LINE_AA)
    return x + width
