"""Make neighbouring slices agree. The network marks each alone, which leaves stripes."""

import math

import cv2
import numpy as np

from inference.segmentation.network import CONSOLIDATION, FLUID, LUNG, OPACITY, Logits

# A Gaussian's width along the body. Fluid lies in sheets, and changes more slowly than opacity.
SPREAD_MM = {OPACITY: 2.0, CONSOLIDATION: 2.0, FLUID: 4.0}
MOST_LOGIT = 6.0  # So that one very sure slice cannot outvote both of its neighbours


def agree_in_3d(logits: dict[int, Logits], step_mm: float) -> None:
    """Smooth the logits of opacity, consolidation and fluid along the body, in place.

    `logits` are by slab number, and the slabs are `step_mm` apart.
    """
    for output, spread_mm in SPREAD_MM.items():
        if all(one[output].max() <= 0 for one in logits.values()):
            continue
        reach = round(2 * spread_mm / step_mm)
        bounded = {z: one[output].clip(-MOST_LOGIT, MOST_LOGIT) for z, one in logits.items()}
        for z, one in logits.items():
            near = [k for k in range(z - reach, z + reach + 1) if k in logits]
            weights = [math.exp(-(((k - z) * step_mm / spread_mm) ** 2) / 2) for k in near]
            mean = np.zeros_like(bounded[z])
            for k, weight in zip(near, weights, strict=True):
                cv2.scaleAdd(bounded[k], weight / sum(weights), mean, mean)
            one[output] = mean
    for one in logits.values():
        np.minimum(one[LUNG], -one[FLUID], out=one[LUNG], where=one[FLUID] > 0)
