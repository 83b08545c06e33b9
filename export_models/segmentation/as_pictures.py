"""Do to lone slices what saving them as pictures does.

Corners, margins, lettering and turns are left out, since analysis undoes those before the network.
"""

import torch

from export_models.segmentation.contract import FLUID, LUNG
from export_models.segmentation.dataset import Batch
from export_models.segmentation.random_fields import chance, grow, uniform

AIR_HU, SOFT_TISSUE_HU = -1000.0, 40.0
BLOCK_PX = 8


def crop_to_lungs(batch: Batch) -> None:
    """Crop to the chest. All pictures of pneumonia are cropped, so a crop must not imply it."""
    chest = batch.targets[:, LUNG, None] + batch.targets[:, FLUID, None]
    chest = grow(chest, int(torch.randint(1, 6, ()))) > 0.5
    inside = torch.ones_like(chest)
    for axis in (2, 3):
        holds = chest.any(5 - axis, keepdim=True)
        inside &= holds.cummax(axis)[0] & holds.flip(axis).cummax(axis)[0].flip(axis)
    batch.hu = torch.where(inside | ~chest.any((2, 3), keepdim=True), batch.hu, AIR_HU)


def narrow_window(batch: Batch) -> None:
    """Clip air to black or soft tissue to white, and take those for air and soft tissue."""
    hu = batch.hu
    black_hu = AIR_HU - 24 + chance(hu, 0.4) * uniform(hu, 24, 110)
    white_hu = uniform(hu, -280, 200)
    air_hu, tissue_hu = black_hu.clamp(min=AIR_HU), white_hu.clamp(max=SOFT_TISSUE_HU)
    level = (hu.clamp(black_hu, white_hu) - air_hu) / (tissue_hu - air_hu)
    batch.hu = AIR_HU + level * (SOFT_TISSUE_HU - AIR_HU)


def compress(batch: Batch) -> None:
    """Round each block's waves, the finest most coarsely, as JPEG does."""
    hu = batch.hu[:, 1:2]
    order, blocks = torch.arange(BLOCK_PX, device=hu.device), hu.shape[-1] // BLOCK_PX
    waves = torch.cos(torch.pi * order[:, None] * (order + 0.5) / BLOCK_PX)
    waves = torch.block_diag(*[waves / waves.norm(dim=1, keepdim=True)] * blocks)
    fineness = order.repeat(blocks)
    step_hu = uniform(hu, 3, 22) * (1 + 0.5 * (fineness[:, None] + fineness))
    rounded = (waves @ hu @ waves.T / step_hu).round() * step_hu
    batch.hu = (waves.T @ rounded @ waves).expand_as(batch.hu)
