"""Are a volume's values those of true CT slices? Headers can be wrong about that."""

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.codes.reasons import Skip
from inference.codes.refusals import Cause, Refusal
from inference.image.body import body_mask
from inference.image.resample import roughly
from inference.image.volume import HU_LIMITS, Volume
from inference.reading import bounds

FAT_BELOW_HU, LEAST_FAT_SHARE = -45, 0.02  # Of the soft tissue
MUSCLE_FROM_HU = 25  # In a patient with no fat, most soft tissue is over this.
# Along the body, noise makes as many one-slice peaks as troughs. Overlapping slabs share each
# extreme with a neighbour, so a MIP has hardly any such peaks, and a MinIP hardly any troughs.
LEAST_BALANCE, LEAST_EXTREMES = 0.4, 500
PROJECTION_SLICES = 32
AIR_BELOW_HU, AIR_PIXEL_MM = -920, 3.0  # A calibrated scanner is within 20 HU of -1000.
LEAST_UNPADDED_SHARE = 0.3


def check_values(volume: Volume) -> None:
    """Raises `Refusal` for an impossible grid, other units than HU, or a projection."""
    upright = volume.upright(volume.hu)
    bounds.check_grid(*upright.shape)
    bounds.check_spacing(volume.spacing_mm_zyx, upright.shape)
    if not _is_hounsfield(upright[:: max(1, len(upright) // 16), ::4, ::4]):
        raise Refusal(Cause.NOT_HOUNSFIELD)
    if _has_grey_air(upright[:: max(1, len(upright) // 6)], volume.spacing_mm_zyx[1:]):
        raise Refusal(Cause.NOT_HOUNSFIELD)
    start = max(0, len(upright) - PROJECTION_SLICES) // 2
    if projection := _projection(upright[start : start + PROJECTION_SLICES, ::6, ::6]):
        raise Refusal(Cause.NO_AXIAL_CT, found=projection)


def _is_hounsfield(sample: NDArray[np.int16]) -> bool:
    air, soft_tissue, bone = (sample < -600, np.abs(sample) < 200, sample > 600)
    if air.mean() < 0.01 or soft_tissue.mean() < 0.01 or bone.sum() > 1.5 * soft_tissue.sum():
        return False
    # An iodine map keeps air and water, and has all soft tissue near to water.
    flat = np.ascontiguousarray(sample).reshape(-1, sample.shape[2])
    core = cv2.erode(soft_tissue.reshape(flat.shape).astype(np.uint8), np.ones((3, 3), np.uint8))
    tissue = cv2.blur(flat, (3, 3))[core > 0]
    has_fat = np.count_nonzero(tissue < FAT_BELOW_HU) >= LEAST_FAT_SHARE * tissue.size
    return bool(has_fat or np.median(tissue) > MUSCLE_FROM_HU)


def _has_grey_air(planes: NDArray[np.int16], pixel_mm_yx: tuple[float, float]) -> bool:
    """Whether values were squeezed: there is no true air in the patient, nor beside the skin."""
    inside, beside = [], []
    for plane in planes:
        hu = roughly(plane, pixel_mm_yx, AIR_PIXEL_MM)
        body = body_mask(hu, AIR_PIXEL_MM)
        near, far = (cv2.dilate(body.view(np.uint8), np.ones((n, n), np.uint8)) for n in (5, 15))
        inside.append(hu[body])
        beside.append(hu[far > near])
    within, around = np.concatenate(inside), np.concatenate(beside)
    unpadded = around[around > HU_LIMITS[0] + 1]
    if not within.size or unpadded.size <= LEAST_UNPADDED_SHARE * around.size:
        return False
    return bool(min(np.percentile(within, 0.1), np.percentile(unpadded, 20)) > AIR_BELOW_HU)


def _projection(hu: NDArray[np.int16]) -> Skip | None:
    """`MIP` or `MINIP` if these neighbouring planes are such a projection, or else None."""
    below, here, above = hu[:-2], hu[1:-1], hu[2:]
    tissue = np.abs(here) < 200
    peaks = np.count_nonzero(tissue & (here > below) & (here > above))
    troughs = np.count_nonzero(tissue & (here < below) & (here < above))
    if max(peaks, troughs) < LEAST_EXTREMES or min(peaks, troughs) > LEAST_BALANCE * max(
        peaks, troughs
    ):
        return None
    return Skip.MIP if peaks < troughs else Skip.MINIP
