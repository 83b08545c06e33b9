"""Rule-made masks for what the radiologists did not draw. They are never used for scoring."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.morphology import disk

from inference.image.body import body_mask

Mask = NDArray[np.bool_]

AERATED_BELOW_HU = -450
AIRWAY_MAX_MM2 = 700
AIRWAY_FROM_MIDLINE_MM = 35
AIRWAY_BELOW_HU = -900
PATCH_FROM_MM = 8


def threshold_lung(hu: NDArray[np.float32], opacity: Mask, pixel_mm: float) -> Mask:
    """The two large air spaces in the body, with their opacities and without the trachea."""
    air = np.stack([_air_without_airways(plane, pixel_mm) for plane in hu]) | opacity
    # Opening parts the lungs from bowel gas that touches them through the diaphragm.
    cores, _ = ndimage.label(ndimage.binary_opening(air, np.ones((1, 3, 3))))
    sizes = np.bincount(cores.ravel())
    sizes[0] = 0
    lung = (sizes >= 0.25 * sizes.max())[cores] | opacity
    return np.stack([_without_vessels(plane) for plane in lung])


def doubtful_rim(lung: Mask, pixel_mm: float) -> Mask:
    """Where a threshold and a radiologist would differ: the pleura, the hila and any notch."""
    bridge, margin = disk(round(12 / pixel_mm)), disk(2)
    rims = []
    for plane in lung.astype(np.uint8):
        outer = cv2.dilate(cv2.morphologyEx(plane, cv2.MORPH_CLOSE, bridge), margin)
        rims.append(outer > cv2.erode(plane, margin))
    return np.stack(rims)


def dense_patches(hu: NDArray[np.float32], lung: Mask, pixel_mm: float) -> Mask:
    """What is dense and wider than a vessel, in a lung that nobody marked: it may be a lesion."""
    dense = (ndimage.gaussian_filter(hu, (0, 1, 1)) > AERATED_BELOW_HU) & lung
    wide = disk(round(PATCH_FROM_MM / 2 / pixel_mm))[None]
    return np.asarray(ndimage.binary_dilation(ndimage.binary_opening(dense, wide), wide))


def left_of_mediastinum(lung: Mask, midline_px: float) -> Mask:
    """Which pixels of one slice lie nearer to the left lung than to the right."""
    beyond_midline = np.broadcast_to(np.arange(lung.shape[1]) > midline_px, lung.shape)
    cores, count = ndimage.label(ndimage.binary_erosion(lung, iterations=2))
    if count == 0:
        return beyond_midline
    left = np.zeros_like(lung)
    for core in (cores == number for number in range(1, count + 1)):
        share = beyond_midline[core].mean()
        lungs_touch = 0.2 < share < 0.8
        left[core] = beyond_midline[core] if lungs_touch else share > 0.5
    nearest = ndimage.distance_transform_edt(
        cores == 0, return_distances=False, return_indices=True
    )
    return left[tuple(nearest)]


def _air_without_airways(hu: NDArray[np.float32], pixel_mm: float) -> Mask:
    tissue = ndimage.binary_fill_holes(hu > AERATED_BELOW_HU) & body_mask(hu, pixel_mm)
    air: Mask = tissue & (ndimage.gaussian_filter(hu, 0.7) < AERATED_BELOW_HU)
    if not air.any():
        return air
    midline_px = np.nonzero(tissue)[1].mean()
    _, pieces, stats, centres = cv2.connectedComponentsWithStats(air.astype(np.uint8))
    small = stats[:, cv2.CC_STAT_AREA] * pixel_mm**2 < AIRWAY_MAX_MM2
    central = np.abs(centres[:, 0] - midline_px) * pixel_mm < AIRWAY_FROM_MIDLINE_MM
    for number in np.flatnonzero(small & central):
        if np.percentile(hu[pieces == number], 25) < AIRWAY_BELOW_HU:
            air[pieces == number] = False
    return air


def _without_vessels(lung: Mask) -> Mask:
    pieces, count = ndimage.label(lung)
    whole = np.zeros_like(lung)
    for number in range(1, count + 1):  # One at a time, or closing would join the two lungs.
        closed = cv2.morphologyEx((pieces == number).astype(np.uint8), cv2.MORPH_CLOSE, disk(3))
        whole |= ndimage.binary_fill_holes(closed)
    return whole
