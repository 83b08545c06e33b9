"""Guess the density and scale that an 8-bit picture of a slice has lost.

The guesses are good enough to feed the network. No millilitre is ever derived from them.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.image.labels import AIR_HU, SOFT_TISSUE_HU

TYPICAL_LUNGS_WIDTH_MM = 265.0
TYPICAL_LUNGS_DEPTH_MM = 225.0
# Low enough to find the trachea on a picture cropped to the lungs, which shows no other air.
AIR_PERCENTILE = 0.3


def estimate_hu(grey: NDArray[np.number]) -> NDArray[np.float32]:
    """Stretch grey levels so that the darkest become air and the usual bright one soft tissue."""
    levels = grey.astype(np.float32)
    smooth = cv2.GaussianBlur(levels, (0, 0), 1.0)
    air, brightest = np.percentile(smooth, [AIR_PERCENTILE, 95])
    tissue = np.median(smooth[smooth >= air + 0.7 * (brightest - air)])
    gain = (SOFT_TISSUE_HU - AIR_HU) / max(float(tissue - air), 1.0)
    return ((levels - air) * gain + AIR_HU).astype(np.float32)


def estimate_pixel_mm(lungs_width_px: int, lungs_depth_px: int) -> float:
    """The pixel size at which lungs of this extent would be an average adult's."""
    return min(TYPICAL_LUNGS_WIDTH_MM / lungs_width_px, TYPICAL_LUNGS_DEPTH_MM / lungs_depth_px)
