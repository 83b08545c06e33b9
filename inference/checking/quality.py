"""Judge the breath, noise, metal and contrast from the pixels, since headers often omit them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.codes.limits import Limit
from inference.image.extent import bounding_box
from inference.image.labels import Side
from inference.image.resample import at_pixel_size
from inference.image.slices import Slice
from inference.measuring.amounts import Measured
from inference.parallel import parallel_map
from inference.staging.rule import ANY_STAGE_FROM_PERCENT, EARLY_UP_TO_PERCENT

SAMPLED_SLICES = 8
PIXEL_MM = 1.25  # Noise is judged as the networks see it.
SHALLOW_FROM_HU = -720  # Median of the clear lung. A full breath gives about -850.
SETTLED_FROM_HU = -680  # The same, of its back quarter
GREY_FROM_HU = -660  # Lung this dense throughout could as well be ground glass throughout.
HAZE_WITHIN_HU = 200  # Of clear lung that shallow. Ground glass stands out by more.
NOISY_FROM_HU = 45
METAL_FROM_HU, LEAST_METAL_ML = 2900, 1.0  # Bone stays under 2,000, and a clip or lead is smaller.
ENHANCED_FROM_HU, LEAST_ENHANCED_SHARE = 110, 0.15  # Of the heart and great vessels. Blood is 45.


@dataclass(frozen=True)
class Quality:
    clear_hu: float
    back_hu: float  # Of the clear lung that lies lowest, where a shallow breath shows first
    opacity_hu: float
    noise_hu: float
    enhanced_share: float
    metal_ml: float


def quality_limits(measured: Measured) -> list[Limit]:
    """The limits that a volume's pixels call for. Only `BREATHED_OUT` withholds the stage."""
    found = quality_of(measured.slices)
    is_shallow = found.clear_hu > SHALLOW_FROM_HU or found.back_hu > SETTLED_FROM_HU
    is_haze = found.opacity_hu < found.back_hu + HAZE_WITHIN_HU
    opacity = measured.total.opacity_percent
    may_be_too_high = is_shallow and is_haze and opacity >= ANY_STAGE_FROM_PERCENT
    may_be_too_low = found.clear_hu > GREY_FROM_HU
    is_slight = opacity < EARLY_UP_TO_PERCENT  # More than this is disease, whatever the breath.
    applies = {
        Limit.BREATHED_OUT: is_slight and (may_be_too_high or may_be_too_low),
        Limit.SHALLOW_BREATH: is_shallow,
        Limit.CONTRAST: found.enhanced_share > LEAST_ENHANCED_SHARE,
        Limit.NOISY: found.noise_hu > NOISY_FROM_HU,
        Limit.METAL: found.metal_ml > LEAST_METAL_ML,
    }
    return [limit for limit, is_true in applies.items() if is_true]


def quality_of(slices: list[Slice]) -> Quality:
    """Measured on a sample of the slices that hold lung. A median with no pixels is NaN."""
    with_lung = [plane for plane in slices if plane.lungs.any()]
    sample = with_lung[:: max(1, len(with_lung) // SAMPLED_SLICES)]
    clear, back, opaque, noise, blood = map(
        np.concatenate, zip(*parallel_map(_samples_hu, sample), strict=True)
    )
    metal = (np.count_nonzero(plane.hu > METAL_FROM_HU) * plane.per_pixel for plane in with_lung)
    return Quality(
        clear_hu=_median(clear),
        back_hu=_median(back),
        opacity_hu=_median(opaque),
        noise_hu=1.48 * _median(np.abs(noise)),  # A standard deviation that ignores edges
        enhanced_share=float(np.mean(blood > ENHANCED_FROM_HU)) if blood.size else 0,
        metal_ml=float(sum(metal)),
    )


def _samples_hu(plane: Slice) -> list[NDArray[np.float32]]:
    """HU of clear lung, of its back, and of opacity; soft tissue's noise; HU around the heart."""
    box = bounding_box(plane.lungs)
    hu = at_pixel_size(plane.hu[box], plane.pixel_mm_yx, PIXEL_MM)
    lungs, lesions = (
        cv2.resize(mask[box], hu.shape[::-1], interpolation=cv2.INTER_NEAREST)
        for mask in (plane.lungs, plane.lesions)
    )
    smooth = cv2.blur(hu, (5, 5))
    is_soft = cv2.erode((np.abs(smooth - 50) < 200).view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    right, left = (lungs == side.value for side in Side)
    between = (right.cumsum(1) > 0) & (left[:, ::-1].cumsum(1)[:, ::-1] > 0) & (lungs == 0)
    between[len(between) // 2 :] = False
    is_clear, back = (lungs > 0) & (lesions == 0), np.s_[len(hu) * 3 // 4 :]
    return [
        hu[is_clear],
        hu[back][is_clear[back]],
        hu[lesions > 0],
        (hu - smooth)[is_soft],
        smooth[between & (smooth > 0)],
    ]


def _median(values: NDArray[np.floating]) -> float:
    return float(np.median(values)) if values.size else np.nan
