"""Make a few dozen patients look like many: other shapes, scanners, breaths and diseases."""

import math
from collections.abc import Callable, Collection

import torch
from torch import Tensor
from torch.nn import functional as F

from export_models.segmentation import as_pictures, other_lungs
from export_models.segmentation.contract import HU_RANGE, LEFT, LUNG, PIXEL_MM
from export_models.segmentation.dataset import Batch
from export_models.segmentation.random_fields import axes, blur, chance, field, grain, uniform

AIR_HU = -1000.0


Change = Callable[[Batch], None]


def augment(batch: Batch, crop_px: int, without: Collection[Change] = ()) -> Batch:
    """Change the batch at random, in place, and cut it to `crop_px`. `without` are skipped."""

    def sometimes(change: Change, share: float | Tensor, *, pictures: bool = True) -> None:
        chosen = ((uniform(batch.hu, 0, 1) < share) & (pictures | ~batch.is_picture)).flatten()
        if chosen.any() and change not in without:
            change(part := batch[chosen])
            batch[chosen] = part

    sometimes(other_lungs.widen_aorta, 0.4)
    sometimes(as_pictures.crop_to_lungs, 0.4 * batch.is_alone, pictures=False)
    _warp(batch, crop_px)
    sometimes(other_lungs.add_ground_glass, 0.06)
    sometimes(other_lungs.breathe_out, 0.22, pictures=False)
    sometimes(other_lungs.settle_at_the_back, 0.4, pictures=False)
    sometimes(other_lungs.add_emphysema, 0.12)
    other_lungs.paste_opacities(batch)
    sometimes(other_lungs.white_out, 0.03)
    sometimes(empty_a_lobe_evenly, 0.16, pictures=False)
    sometimes(other_lungs.add_effusion, 0.12, pictures=False)
    sometimes(other_lungs.add_bowel_gas, 0.5, pictures=False)
    sometimes(even_out_tissue, 0.2, pictures=False)
    sometimes(show_no_chest, 1 / 16)
    sometimes(add_streaks, 0.04)
    _change_scanner(batch)
    sometimes(as_pictures.narrow_window, 0.35 * batch.is_alone, pictures=False)
    sometimes(as_pictures.compress, 0.4 * batch.is_alone)
    return batch


def _warp(batch: Batch, crop_px: int) -> None:
    """Rotate, scale, shift, mirror and bend. A mirrored left lung is a right lung."""
    hu = batch.hu
    angle = uniform(hu, -1, 1).flatten() ** 3 * math.radians(30)
    zoom = crop_px / hu.shape[-1] * uniform(hu, -0.25, 0.25).flatten().exp()
    aspect = uniform(hu, -0.12, 0.12).flatten().exp()
    mirrored = chance(hu, 0.5)
    zoom_x, zoom_y = zoom * aspect * (1 - 2 * mirrored.flatten()), zoom / aspect
    shift_x, shift_y = (uniform(hu, -0.22, 0.22).flatten() for _ in range(2))
    rows = [angle.cos() * zoom_x, -angle.sin() * zoom_y, shift_x]
    rows += [angle.sin() * zoom_x, angle.cos() * zoom_y, shift_y]
    size = [len(hu), 1, crop_px, crop_px]
    grid = F.affine_grid(torch.stack(rows, 1).view(-1, 2, 3), size, align_corners=False)
    bend = torch.cat([field(hu, 6, crop_px) for _ in range(2)], 1) * uniform(hu, 0, 0.035)
    grid = grid + bend.permute(0, 2, 3, 1)

    batch.hu = F.grid_sample(hu - AIR_HU, grid, "bicubic", align_corners=False) + AIR_HU
    batch.targets = F.grid_sample(batch.targets, grid, align_corners=False)
    batch.weights = F.grid_sample(batch.weights, grid, padding_mode="border", align_corners=False)
    batch.targets[:, LEFT] = (batch.targets[:, LEFT] - mirrored[:, 0]).abs()


def empty_a_lobe_evenly(batch: Batch) -> None:
    """Make a lobe airless, and even out the grain that would show it to be simulated."""
    other_lungs.empty_a_lobe(batch)
    even_out_tissue(batch)


def even_out_tissue(batch: Batch) -> None:
    """Give all soft tissue one grain, or the network would tell simulated lung by its grain."""
    hu = batch.hu
    is_soft = ((hu > -60) & (hu < 160)).float()
    level = blur(blur(hu * is_soft, 2.0), 1.0) / blur(blur(is_soft, 2.0), 1.0).clamp(min=0.01)
    level = level + field(hu, 20) * uniform(hu, 0, 9) + field(hu, 7) * uniform(hu, 0, 9)
    batch.hu = hu.lerp(level + other_lungs.noise(batch) * 0.7, is_soft * uniform(hu, 0.75, 1))


def show_no_chest(batch: Batch) -> None:
    """Swap the slices for overlapping textured shapes, which is what photographs are made of."""
    hu = batch.hu
    scene = uniform(hu, -1000, 200).expand_as(hu[:, :1])
    for cells in (3, 3, 4, 6, 10, 20, 60):
        y, x = (axis - uniform(hu, -1, 1) for axis in axes(hu))
        box = (x.abs() < uniform(hu, 0, 4 / cells)) & (y.abs() < uniform(hu, 0, 4 / cells))
        blob = field(hu, cells) > uniform(hu, 0.2, 2.5)
        shade = uniform(hu, -1100, 300) + field(hu, 5) * uniform(hu, 0, 200)
        texture = field(hu, 64) * uniform(hu, 0, 1) ** 3 * 200
        scene = torch.where(torch.where(chance(hu, 0.4) > 0, box, blob), shade + texture, scene)
    batch.hu[:] = blur(scene, 0.6)
    batch.targets[:], batch.weights[:] = 0, 0
    batch.weights[:, LUNG] = 1


def add_streaks(batch: Batch) -> None:
    """Rays of light and dark that fade with the distance from a piece of metal."""
    hu = batch.hu
    y, x = ((axis - uniform(hu, -0.9, 0.9)) * hu.shape[-1] / 2 * PIXEL_MM for axis in axes(hu))
    turns = torch.randint(3, 70, (len(hu), 12, 1, 1), device=hu.device)
    waves = torch.sin(2 * turns * torch.atan2(y, x) + uniform(hu, 0, 7, channels=12))
    fading = torch.exp(-torch.hypot(y, x) / uniform(hu, 30, 120))
    rays = blur(waves.sum(1, keepdim=True), 0.6) / 2.4 * fading * uniform(hu, 80, 450)
    batch.hu = hu + rays * torch.maximum(hu > AIR_HU + 5, chance(hu, 0.5))


def _change_scanner(batch: Batch) -> None:
    """Other slice thickness, kernel, dose and calibration; for a lone slice, other windows."""
    hu = batch.hu.lerp(batch.hu.mean(1, keepdim=True), chance(batch.hu, 0.2) * 0.7)
    noise = grain(hu)
    noise = torch.where(batch.is_alone, noise[:, :1], noise)
    # The air between raised arms lies inside the body's outline, and keeps its noise.
    in_body = torch.maximum(blur((hu > AIR_HU + 5).float(), 1.0), chance(hu, 0.4))
    noise_hu = uniform(hu, 0, 1) ** 3 * 40 + chance(hu, 0.09) * uniform(hu, 20, 100)
    hu = hu + noise * in_body * noise_hu
    hu = hu + (blur(hu, 1.0) - hu) * uniform(hu, -0.8, 0.9)

    # A scanner has water right to a few HU. In a picture, its level is a guess.
    spread = 1 + 0.6 * batch.is_alone
    level = ((hu - HU_RANGE[0]) / -HU_RANGE[0]).clamp(min=0)
    level = level ** (spread * uniform(hu, -0.1, 0.1)).exp()
    air_hu = HU_RANGE[0] + spread * uniform(hu, -30, 30)
    water_hu = uniform(hu, -1, 1) * torch.where(batch.is_alone, 60, 10)
    brightest_hu = HU_RANGE[1] - chance(hu, 0.3) * uniform(hu, 0, 180) * spread
    batch.hu = torch.minimum(air_hu + level * (water_hu - air_hu), brightest_hu)
