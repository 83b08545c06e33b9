"""The share of the lungs under -950 HU."""

from dataclasses import dataclass

import cv2
import numpy as np

from inference.codes.limits import Limit
from inference.codes.methods import EmphysemaMethod
from inference.image.extent import bounding_box
from inference.image.labels import EMPHYSEMA_BELOW_HU
from inference.image.slabs import Slabs
from inference.image.slices import Slice

MOST_PLAIN_NOISE_HU = 45  # On the scan's own slices. With more, the noise itself is counted.
SMOOTHING_MM = 1.0


@dataclass(frozen=True)
class Emphysema:
    percent: float
    method: EmphysemaMethod


def measure_emphysema(slabs: Slabs, slices: list[Slice], limits: list[Limit]) -> Emphysema:
    """The percentage of the lungs under -950 HU, with the method that gave it.

    It is counted on the scan's own slices. With a sharp kernel or much noise, smoothed slabs are
    used instead.
    """
    is_plain = Limit.SHARP_KERNEL not in limits and slabs.own_noise_hu <= MOST_PLAIN_NOISE_HU
    holes = lung = 0.0
    for plane, counts, planes in zip(slices, slabs.hole_counts, slabs.planes, strict=True):
        box = bounding_box(plane.lungs)
        inside = plane.lungs[box] > 0
        if not inside.size:
            continue
        lung += len(planes) * float(np.count_nonzero(inside))
        if is_plain:
            holes += int(counts[box].sum(where=inside))
        else:
            sigma_y, sigma_x = (SMOOTHING_MM / mm for mm in plane.pixel_mm_yx)
            smooth = cv2.GaussianBlur(plane.hu[box], (0, 0), sigma_x, sigmaY=sigma_y)
            holes += len(planes) * float(np.sum(inside & (smooth < EMPHYSEMA_BELOW_HU)))
    method = EmphysemaMethod.PLAIN if is_plain else EmphysemaMethod.SMOOTHED
    return Emphysema(100 * holes / lung, method)
