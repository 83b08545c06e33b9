"""Check that a scan shows a chest, and all of both lungs. A network finds lung in any hollow."""

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.codes.limits import Limit
from inference.image.body import TISSUE_FROM_HU, body_mask
from inference.image.labels import SOFT_TISSUE_HU, Side
from inference.image.slabs import Slabs
from inference.image.slices import Slice
from inference.measuring.amounts import Measured
from inference.parallel import parallel_map

LEAST_LUNG_CM2 = 15  # On the fullest slice. Sinuses and the trachea are smaller.
LEAST_PATTERN_HU = 20  # Vessels make lung vary by more than this. A hollow is even.
LEAST_WALL_SHARE = 0.6  # Of the band around the lungs that must be tissue
LEAST_PLATEAU_SHARE = 0.5  # Of the body around the lungs that must be of about one density

# Airless lung looks like any soft tissue, so it is believed only as a pair of some size.
LEAST_AERATED_SHARE = 0.3
LEAST_AIRLESS_LUNG_CM2 = 25

# How much lung an end slice may hold, as a share of the fullest slice. The bases taper to slivers.
MOST_AT_APEX, MOST_AT_BASES = 0.07, 0.11
LEAST_HEIGHT_MM = 100
MOST_STEP_MM = 20.5  # Even steps sample the lung fairly, but past this they miss whole lesions.
LEAST_SIDE_SHARE = 0.12
MOST_OPEN_SHARE = 0.04  # Of the lungs' outline that may lack a chest wall


def shows_lungs(measured: Measured) -> bool:
    """Whether at least half of the five slices with the most lung pass `looks_like_lung`."""
    areas = [amounts.lung for amounts in measured.slice_totals]
    fullest = [measured.slices[z] for z in np.argsort(areas)[-5:] if areas[z]]
    return 2 * sum(parallel_map(looks_like_lung, fullest)) >= max(1, len(fullest))


def looks_like_lung(plane: Slice) -> bool:
    """Whether the mask is large enough, has vessels in it, and lies in a wall of soft tissue."""
    lung = (plane.lungs > 0).astype(np.uint8)
    pixel_mm = float(np.mean(plane.pixel_mm_yx))
    core = cv2.erode(lung, _disc(3 / pixel_mm)) > 0
    if np.count_nonzero(lung) * pixel_mm**2 < 100 * LEAST_LUNG_CM2 or not core.any():
        return False
    hu = cv2.GaussianBlur(plane.hu.astype(np.float32), (0, 0), 1.2 / pixel_mm)
    outside = cv2.dilate(lung, _disc(2 / pixel_mm)) == 0
    wall = outside & (cv2.dilate(lung, _disc(6 / pixel_mm)) > 0)
    around = outside & body_mask(hu, pixel_mm)
    smaller_cm2 = min(np.count_nonzero(plane.lungs == side) for side in Side) * pixel_mm**2 / 100
    is_aerated = np.mean(hu[core] < TISSUE_FROM_HU) >= LEAST_AERATED_SHARE
    return bool(
        (is_aerated or smaller_cm2 >= LEAST_AIRLESS_LUNG_CM2)
        and around.any()
        and wall.any()
        and hu[core].std() >= LEAST_PATTERN_HU
        and np.mean(hu[wall] > TISSUE_FROM_HU) >= LEAST_WALL_SHARE
        and np.mean(np.abs(hu[around] - SOFT_TISSUE_HU) < 200) >= LEAST_PLATEAU_SHARE
    )


def missing_parts(slabs: Slabs, measured: Measured, *, lung_in_gap: bool) -> list[Limit]:
    """The limits that say why a volume does not show the whole lungs. Empty if it does.

    `lung_in_gap` is whether lung was found at a level that was never scanned.
    """
    step_mm = slabs.grid.spacing_mm_zyx[0]
    areas = np.array(
        [a.lung / len(zs) for a, zs in zip(measured.slice_totals, slabs.planes, strict=True)]
    )
    planes_with_lung = sum(len(zs) for zs, area in zip(slabs.planes, areas, strict=True) if area)
    volumes = [measured.lung(side).lung for side in Side]
    applies = {
        Limit.APEX_CUT: areas[-1] > MOST_AT_APEX * areas.max(),
        Limit.BASES_CUT: areas[0] > MOST_AT_BASES * areas.max(),
        Limit.GAP: lung_in_gap or step_mm > MOST_STEP_MM,
        Limit.SIDES_CUT: _open_share(measured.slices) > MOST_OPEN_SHARE,
        Limit.ONE_LUNG: min(volumes) < LEAST_SIDE_SHARE * sum(volumes),
    }
    found = [limit for limit, is_true in applies.items() if is_true]
    if not found and planes_with_lung * step_mm < LEAST_HEIGHT_MM:
        return [Limit.TOO_SHORT]
    return found


def _open_share(slices: list[Slice]) -> float:
    """The share of the lungs' outline, from 0 to 1, that has no chest wall beside it."""
    with_lung = [plane for plane in slices if plane.lungs.any()]
    outline_px = open_px = 0
    for plane in with_lung[:: max(1, len(with_lung) // 12)]:
        pixel_mm = float(np.mean(plane.pixel_mm_yx))
        lung = (plane.lungs > 0).astype(np.uint8)
        body = body_mask(plane.hu, pixel_mm).astype(np.uint8)
        outline = lung > cv2.erode(lung, _disc(1), borderValue=0)
        walled = cv2.erode(body, _disc(3 / pixel_mm), borderValue=0) > 0
        outline_px += int(np.count_nonzero(outline))
        open_px += int(np.count_nonzero(outline & ~walled))
    return open_px / outline_px


def _disc(radius_px: float) -> NDArray[np.uint8]:
    width = 2 * max(1, round(radius_px)) + 1
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width)), np.uint8)
