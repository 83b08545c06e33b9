"""Are a volume's values those of true CT slices? Headers can be wrong about that."""

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.codes.reasons import Skip
from inference.codes.refusals import Cause, Refusal
from inference.image.volume import Volume
from inference.reading import bounds

FAT_BELOW_HU, LEAST_FAT_SHARE = -45, 0.02  # Of the soft tissue
MUSCLE_FROM_HU = 25  # In a patient with no fat, most soft tissue is over this.
# Along the body, noise makes as many one-slice peaks as troughs. Overlapping slabs share each
# extreme with a neighbour, so a MIP has hardly any such peaks, and a MinIP hardly any troughs.
LEAST_BALANCE, LEAST_EXTREMES = 0.4, 500
PROJECTION_SLICES = 32


def check_values(volume: Volume) -> None:
    """Raises `Refusal` for an impossible grid, other units than HU, or a projection."""
    upright = volume.upright(volume.hu)
    bounds.check_grid(*upright.shape)
    bounds.check_spacing(volume.spacing_mm_zyx, upright.shape)
    if not _is_hounsfield(upright[:: max(1, len(upright) // 16), ::4, ::4]):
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


def _projection(hu: NDArray[np.int16]) -> Skip | None:
    below, here, above = hu[:-2], hu[1:-1], hu[2:]
    tissue = np.abs(here) < 200
    peaks = np.count_nonzero(tissue & (here > below) & (here > above))
    troughs = np.count_nonzero(tissue & (here < below) & (here < above))
    if max(peaks, troughs) < LEAST_EXTREMES or min(peaks, troughs) > LEAST_BALANCE * max(
        peaks, troughs
    ):
        return None
    return Skip.MIP if peaks < troughs else Skip.MINIP
