"""Judge the network's marks as pieces in 3D, where one slice alone cannot tell."""

import numpy as np
from numpy.typing import NDArray

from inference.image.pieces import by_slice, find_pieces
from inference.segmentation.network import FLUID, LEFT, LUNG, NO, OPACITY, Logits

Masks = list[NDArray[np.bool_]]

# Beside the main piece of each lung, a piece this large is lung cut off by disease.
# A smaller one is gas in the gut, the trachea, or air beside the patient.
LEAST_PIECE_SHARE = 0.25
LEAST_FLUID_ML = 10  # A healthy pleura holds about as much.


def drop_strays(logits: dict[int, Logits], voxel_ml: float, least_mean_logit: float) -> None:
    """Erase, in place, the lung and fluid that are not joined to a main piece of either lung.

    Then erase each piece of opacity or fluid whose mean logit is under `least_mean_logit`, and
    fluid under `LEAST_FLUID_ML`. `logits` are by slab number; `voxel_ml` is of their grid.
    """
    nothing = np.full_like(logits[min(logits)], NO)
    stack = [logits.get(z, nothing) for z in range(min(logits), max(logits) + 1)]

    def at(masks: Masks, output: int) -> NDArray[np.float32]:
        return np.concatenate([one[output][mask] for one, mask in zip(stack, masks, strict=True)])

    def erase(masks: Masks, output: int, is_erased: NDArray[np.bool_]) -> None:
        for found, mask, part in zip(stack, masks, by_slice(is_erased, masks), strict=True):
            if part.any():
                found[output][mask] = np.where(part, NO, found[output][mask])

    def erase_doubtful(masks: Masks, output: int, least_ml: float = 0) -> None:
        if any(mask.any() for mask in masks):
            ids = find_pieces(masks)
            is_doubtful = np.bincount(ids, at(masks, output) - least_mean_logit) < 0
            erase(masks, output, (is_doubtful | (np.bincount(ids) * voxel_ml < least_ml))[ids])

    chest = [(found[LUNG] > 0) | (found[FLUID] > 0) for found in stack]
    ids = find_pieces(chest)
    sizes = np.bincount(2 * ids + (at(chest, LEFT) > 0), minlength=2 * ids.max() + 2).reshape(-1, 2)
    is_stray = ~(sizes > LEAST_PIECE_SHARE * sizes.max(0)).any(1)[ids]
    for output in (LUNG, FLUID):
        erase(chest, output, is_stray)
    erase_doubtful([(found[LUNG] > 0) & (found[OPACITY] > 0) for found in stack], OPACITY)
    erase_doubtful([found[FLUID] > 0 for found in stack], FLUID, LEAST_FLUID_ML)
