"""Find the patient, so that the table, pillows and blankets cannot be taken for lung."""

import cv2
import numpy as np
from numpy.typing import NDArray

TISSUE_FROM_HU = -400  # Foam and cloth lie well below this, and fat well above.
TABLE_SHELL_MM = 8  # Anything thinner is a table, a tube or a lead.
# A tight field of view can cut the chest wall in pieces, so more than the largest piece counts.
LEAST_PIECE_SHARE = 0.15
OPEN_AIR_BELOW_HU, OPEN_AIR_MM = -925, 7  # Over this width. Lung is denser, unless it is destroyed.


def body_mask(hu: NDArray[np.number], pixel_mm: float) -> NDArray[np.bool_]:
    """The convex outline of the patient on one axial slice; empty if there is no tissue.

    A hull, unlike hole filling, keeps a lung whose chest wall lies outside the field of view.
    """
    tissue = cv2.morphologyEx(
        (hu > TISSUE_FROM_HU).view(np.uint8), cv2.MORPH_OPEN, _square(TABLE_SHELL_MM, pixel_mm)
    )
    pieces, _ = cv2.findContours(tissue, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    body = np.zeros_like(tissue)
    if pieces:
        least_area = LEAST_PIECE_SHARE * max(map(cv2.contourArea, pieces))
        outline = np.vstack([piece for piece in pieces if cv2.contourArea(piece) >= least_area])
        cv2.fillConvexPoly(body, cv2.convexHull(outline), 1)
    return body.view(bool)


def outside(hu: NDArray[np.float32], pixel_mm: float) -> NDArray[np.bool_]:
    """The pixels of one slice that are not the patient, including air between raised arms."""
    beyond, square = ~body_mask(hu, pixel_mm), _square(OPEN_AIR_MM, pixel_mm)
    air = (cv2.blur(hu, square.shape) < OPEN_AIR_BELOW_HU).view(np.uint8)
    count, labels = cv2.connectedComponents(air, connectivity=4)
    pieces = np.asarray(labels, np.int32)
    is_open = np.bincount(pieces[beyond], minlength=count).astype(bool)
    is_open[0] = False
    return np.asarray(beyond | cv2.dilate(is_open[pieces].view(np.uint8), square).view(bool))


def _square(width_mm: float, pixel_mm: float) -> NDArray[np.uint8]:
    return np.ones((round(width_mm / pixel_mm) | 1,) * 2, np.uint8)
