"""Simulate what the training patients lack: other diseases, and lung that has lost its air.

Each function changes the samples of a batch in place, with their labels.
"""

import torch
from torch import Tensor

from export_models.segmentation.contract import (
    CONSOLIDATION,
    FLUID,
    LEFT,
    LUNG,
    OPACITY,
    PIXEL_MM,
)
from export_models.segmentation.dataset import Batch
from export_models.segmentation.random_fields import (
    axes,
    blur,
    chance,
    field,
    grain,
    grow,
    uniform,
)

# Below this share of the lung lies the liver, which an airless lung could not be told from.
ABOVE_DIAPHRAGM, BELOW_HEART = 0.3, 0.12


def breathe_out(batch: Batch) -> None:
    """A shallow breath makes the lung denser, lobule by lobule and most at the back."""
    hu, lung = batch.hu, batch.targets[:, LUNG, None]
    settling = uniform(hu, 0, 1) ** 2 * 0.24 * _towards_back(lung) ** uniform(hu, 1, 3)
    squeeze = (uniform(hu, 0, 0.1) + settling) * (1 + uniform(hu, 0, 0.15) * field(hu, 22))
    batch.hu = hu - squeeze * _aerated(batch) * hu.clamp(max=0)


def settle_at_the_back(batch: Batch) -> None:
    """Lying down presses the lowest lung into a smooth band of haze. Pneumonia is patchier."""
    hu, lung = batch.hu, batch.targets[:, LUNG, None]
    band = torch.exp(-_lung_behind_mm(lung) / uniform(hu, 4, 16))
    band = band * _towards_back(lung) ** uniform(hu, 2, 6) * (1 + 0.2 * field(hu, 16))
    is_clear = batch.targets[:, OPACITY, None].mean((2, 3), keepdim=True) < 0.002
    squeeze = is_clear * uniform(hu, 0.2, 0.7) * band * _aerated(batch)
    batch.hu = hu - squeeze.clamp(0, 0.8) * hu.clamp(max=0)


def add_emphysema(batch: Batch) -> None:
    """Holes of any size, beside which the lung that is left looks grey."""
    hu, lung = batch.hu, batch.targets[:, LUNG, None]
    fine, coarse = (field(hu, int(torch.randint(*cells, ()))) for cells in ((30, 80), (8, 30)))
    mix = uniform(hu, 0, 1.57)
    level = fine * mix.cos() + coarse * mix.sin() + uniform(hu, 0, 0.8) * field(hu, 4)
    level = level + 0.5 * _differing(batch, field(hu, 40, channels=3))
    holes = torch.sigmoid((level + uniform(hu, -1.1, 0.9)) * uniform(hu, 3, 14))
    holes = holes * lung * (1 - batch.targets[:, OPACITY, None]) * (hu < uniform(hu, -700, -450))
    crowded = hu - uniform(hu, 0, 0.1) * _aerated(batch) * hu.clamp(max=0)
    batch.hu = crowded.lerp(uniform(hu, -1005, -955) + noise(batch), blur(holes, 0.5))


def add_ground_glass(batch: Batch) -> None:
    """Faint and widespread, as few of the patients have it. Unlike a shallow breath, it spares
    patches of lung, and pays no heed to gravity."""
    hu, lung = batch.hu, batch.targets[:, LUNG, None]
    level = field(hu, 7) + uniform(hu, 0.2, 0.7) * field(hu, 22) + uniform(hu, -1.2, 0.9)
    region = torch.sigmoid(level * uniform(hu, 3, 9)) * (1 - batch.targets[:, OPACITY, None])
    texture = 1 + 0.2 * field(hu, 14) + uniform(hu, 0.05, 0.25) * field(hu, 80)
    filled = region * uniform(hu, 0.14, 0.42) * texture * _aerated(batch)
    batch.hu = hu - filled.clamp(0, 0.8) * hu.clamp(max=0)
    _mark_opacity(batch, (region > 0.45) * lung, torch.zeros_like(lung), torch.ones_like(lung))


def paste_opacities(batch: Batch) -> None:
    """Lay the next sample's opacities into the lungs of one sample in five."""
    hu, targets, weights = (t.roll(1, 0) for t in (batch.hu, batch.targets, batch.weights))
    clear_lung = batch.targets[:, LUNG, None] * (1 - batch.targets[:, OPACITY, None])
    pasted = chance(hu, 0.2) * targets[:, OPACITY, None] * clear_lung
    batch.hu = batch.hu.lerp(hu, blur(pasted, 0.7))
    _mark_opacity(batch, pasted, targets[:, CONSOLIDATION, None], weights[:, CONSOLIDATION, None])


def white_out(batch: Batch) -> None:
    """Fill much of both lungs from the back, with a ragged edge and air in the bronchi."""
    hu = batch.hu
    level = field(hu, 5) + 0.25 * field(hu, 24) + 2 * axes(hu)[0] + uniform(hu, -1.2, 0.6)
    region = torch.sigmoid(level * uniform(hu, 5, 16)) * (batch.height > 0.15)
    _consolidate(batch, region, uniform(hu, -90, 50), with_bronchi=1.0)


def empty_a_lobe(batch: Batch) -> None:
    """Make one lung airless up to a fissure, or throughout. Only the ribs then outline it."""
    hu = batch.hu
    lung, left = (batch.targets[:, output, None] for output in (LUNG, LEFT))
    side = (left - chance(hu, 0.5)).abs()
    y, x = axes(hu)
    slant = uniform(hu, -1, 1) ** 3 + torch.pi * chance(hu, 0.3)  # Mostly the lobe behind
    depth = y * slant.cos() + x * slant.sin() + uniform(hu, 0.03, 0.12) * field(hu, 7)
    size = (lung * side).sum((2, 3), keepdim=True).clamp(min=1)
    depth = depth - (depth * lung * side).sum((2, 3), keepdim=True) / size
    spread = ((depth**2 * lung * side).sum((2, 3), keepdim=True) / size).sqrt() + 1e-3
    reach = uniform(hu, -1.0, 3.0)
    reach = torch.where(batch.height > ABOVE_DIAPHRAGM, reach, reach / 2 - 0.4)
    # A fissure slopes, so it lies elsewhere on the slices below and above, and is seen blurred.
    slope = _differing(batch, hu.new_tensor([-1, 0, 1]).view(1, 3, 1, 1) * field(hu, 5) * 0.12)
    edge = (depth + reach * spread + slope) * (25 + 175 * uniform(hu, 0, 1) ** 2)
    pockets = torch.sigmoid((field(hu, 20) - uniform(hu, 1.4, 3.6)) * 12)
    region = torch.sigmoid(edge) * side * (batch.height > BELOW_HEART / 2) * (1 - pockets)
    enhanced = chance(hu, 0.35) * uniform(hu, 0, 55) * (1 + 0.5 * field(hu, 24))
    _consolidate(batch, region, uniform(hu, 18, 58) + enhanced, with_bronchi=0.3)


def add_effusion(batch: Batch) -> None:
    """Pour a crescent of fluid behind one lung or both, often with collapsed lung upon it."""
    hu = batch.hu
    lung, left, fluid = (batch.targets[:, output, None] for output in (LUNG, LEFT, FLUID))
    chest, row_mm = lung + fluid, axes(hu)[0] * hu.shape[-1] / 2 * PIXEL_MM
    above_floor_mm = (row_mm - 1e3 * (chest < 0.5)).amax((2, 3), keepdim=True) - row_mm
    behind_mm = blur(_lung_behind_mm(grow(chest, 2)), 2.0) - 2 * PIXEL_MM
    level_mm = above_floor_mm.lerp(behind_mm, uniform(hu, 0.3, 0.85)) + 1.5 * field(hu, 9)
    right_mm, left_mm = (6 + 62 * uniform(hu, 0, 1) ** 1.5 for _ in range(2))
    only = uniform(hu, 0, 1)
    depth_mm = torch.where(left > 0.5, left_mm - 99 * (only < 0.3), right_mm - 99 * (only > 0.7))

    pressed_mm = chance(hu, 0.5) * depth_mm.clamp(min=0) * (0.2 + 0.3 * field(hu, 7))
    pressed = torch.sigmoid(2 * (depth_mm + pressed_mm - level_mm)) * (pressed_mm > 1.5)
    _consolidate(batch, pressed, uniform(hu, 35, 110), with_bronchi=0.5)

    region = torch.sigmoid(2 * (depth_mm - level_mm))
    poured = region * torch.maximum(_aerated(batch), grow(chest, 1))
    batch.hu = batch.hu.lerp(uniform(hu, -8, 20) + noise(batch), poured)
    _label(batch, (region > 0.5) * chest.clamp(max=1), {LUNG: 0, OPACITY: 0, FLUID: 1})
    batch.weights[:, CONSOLIDATION] *= region[:, 0] < 0.5


def widen_aorta(batch: Batch) -> None:
    """An old aorta bulges into the left lung beside the spine: round and dense, yet not lung."""
    hu = batch.hu
    axis_mm = (torch.arange(hu.shape[-1], device=hu.device) - hu.shape[-1] / 2) * PIXEL_MM
    # Only the middle of the canvas can be touched, which saves most of the work.
    near = slice(hu.shape[-1] // 2 - 16, hu.shape[-1] // 2 + 64)
    x = axis_mm[near].view(1, 1, 1, -1) - uniform(hu, 20, 40)
    y = axis_mm[near].view(1, 1, -1, 1) - uniform(hu, 15, 48)
    disc = torch.sigmoid((uniform(hu, 14, 23) - (x**2 + y**2).sqrt()) * uniform(hu, 1.2, 3))
    hu, targets, weights = (t[..., near, near] for t in (batch.hu, batch.targets, batch.weights))
    in_lung = (disc * targets[:, LUNG, None]).sum((2, 3), keepdim=True) / disc.sum((2, 3), True)
    disc = disc * (in_lung > 0.1) * (in_lung < 0.85)
    hu.lerp_(torch.maximum(hu, uniform(hu, 20, 70) + 20 * torch.randn_like(disc)), disc)
    for output in (LUNG, OPACITY):
        targets[:, output] *= 1 - disc[:, 0]
        weights[:, output] = torch.maximum(weights[:, output], disc[:, 0])
    weights[:, CONSOLIDATION] *= 1 - disc[:, 0]


def add_bowel_gas(batch: Batch) -> None:
    """Put a stomach in the soft tissue. Gas on a level of fluid looks like lung over a solid lobe,
    but it has no vessels, and a wall of its own."""
    hu, lung = batch.hu, batch.targets[:, LUNG, None]
    y, x = axes(hu)
    x = (x - uniform(hu, -0.7, 0.7)) / uniform(hu, 0.12, 0.5)
    y = (y - uniform(hu, -0.35, 0.15)) / uniform(hu, 0.12, 0.55)
    outline = x**2 + y**2 + 0.12 * field(hu, 9) + _differing(batch, uniform(hu, -0.2, 0.2, 3))
    chest = lung + batch.targets[:, FLUID, None] + (hu[:, 1:2] < -400) + (hu[:, 1:2] > 180)
    room = (1 - grow(chest.clamp(max=1), 3)) * (batch.height < BELOW_HEART)
    is_gas = (y < uniform(hu, -0.6, 1.1)).float()
    content_hu = torch.lerp(uniform(hu, -5, 45), uniform(hu, -1010, -950), blur(is_gas, 0.6))
    batch.hu = hu.lerp(content_hu + noise(batch), blur((outline < 1) * room, 0.9))


def _consolidate(batch: Batch, region: Tensor, tissue_hu: Tensor, with_bronchi: float) -> None:
    hu, lung = batch.hu, batch.targets[:, LUNG, None]
    bronchi = (field(hu, 72) > uniform(hu, 1.7, 2.8)) * chance(hu, with_bronchi) * lung
    uneven_hu = field(hu, 48) * uniform(hu, 0, 1) ** 2 * 30
    solid_hu = tissue_hu + uneven_hu + noise(batch) - 700 * blur(bronchi, 0.5)
    batch.hu = hu.lerp(solid_hu, region * torch.maximum(_aerated(batch), lung))
    seen = region.expand_as(hu)[:, 1:2]
    _mark_opacity(batch, (seen > 0.4) * lung, (seen > 0.6).float(), torch.ones_like(lung))


def _aerated(batch: Batch) -> Tensor:
    """The air of the lungs on all three slices, with its blurred edge and without the fat."""
    near = grow(batch.targets[:, LUNG, None], 6)
    return near * grow((batch.hu < -300).float(), 2) * (batch.hu < 0)


def noise(batch: Batch) -> Tensor:
    """A scanner's noise in HU, of a random strength for each sample."""
    return _differing(batch, grain(batch.hu)) * (4 + 24 * uniform(batch.hu, 0, 1) ** 2)


def _differing(batch: Batch, planes: Tensor) -> Tensor:
    """`planes`, but three times the middle one for a sample that has no neighbours."""
    return torch.where(batch.is_alone, planes[:, 1:2], planes)


def _lung_behind_mm(lung: Tensor) -> Tensor:
    return lung.flip(2).cumsum(2).flip(2) * PIXEL_MM


def _towards_back(lung: Tensor) -> Tensor:
    """For each row, the share of the lung that lies in front of it."""
    rows = lung.sum(3, keepdim=True)
    return rows.cumsum(2) / rows.sum(2, keepdim=True).clamp(min=1)


def _mark_opacity(batch: Batch, where: Tensor, consolidation: Tensor, known: Tensor) -> None:
    _label(batch, where, {LUNG: 1, OPACITY: 1})
    batch.targets[:, CONSOLIDATION].lerp_(consolidation[:, 0], where[:, 0])
    batch.weights[:, CONSOLIDATION].lerp_(known[:, 0], where[:, 0])


def _label(batch: Batch, where: Tensor, values: dict[int, float]) -> None:
    for output, value in values.items():
        batch.targets[:, output] += where[:, 0] * (value - batch.targets[:, output])
        batch.weights[:, output] += where[:, 0] * (1 - batch.weights[:, output])
