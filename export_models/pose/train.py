"""Train the pose network on upright scans, turned at random. It needs no other labels."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from export_models.folds import checkpoint_path, training_folds
from export_models.pose.network import CONTEXT_MM, SHRINK, PoseNet
from export_models.segmentation.contract import HU_RANGE, LUNG
from export_models.segmentation.dataset import HU_STEP, TRAINING_SET
from export_models.segmentation.random_fields import axes, chance, field, uniform
from export_models.training import Schedule, fit
from inference.image.labels import AIR_HU

LEAST_LUNG_SHARE = 0.03  # Of the canvas
SMOOTHING = 0.02  # Of the labels, which bounds what any one level can add to the evidence


def train(run: Path, schedule: Schedule, held_out: int | None) -> None:
    """Train on the segmentation's training set, without the fold `held_out`, or resume."""
    torch.manual_seed(schedule.seed)
    views, chances, patients = _views(run, training_folds(held_out))
    network = PoseNet()

    def batch_loss() -> Tensor:
        hu = _varied(views[torch.multinomial(chances, schedule.batch_size, replacement=True)])
        is_mirrored, is_head_down = chance(hu, 0.5) > 0, chance(hu, 0.5) > 0
        hu = torch.where(is_mirrored, hu.flip(3), hu)
        hu = torch.where(is_head_down, hu.flip(1), hu)
        turns = (torch.arange(len(hu)) % 9 - 5).clamp(min=0)  # Two in three stay upright.
        hu = torch.stack([one.rot90(int(n), (1, 2)) for one, n in zip(hu, turns, strict=True)])
        truth = torch.stack([turns == 0, ~is_mirrored.flatten(), ~is_head_down.flatten()], 1)
        is_known = truth[:, :1] | (torch.arange(3) == 0)
        targets = truth.float().clamp(SMOOTHING, 1 - SMOOTHING)
        return F.binary_cross_entropy_with_logits(network(hu), targets, is_known.float())

    fit(network, batch_loss, schedule, checkpoint_path(run, "pose", held_out), patients)


def _views(run: Path, folds: list[int]) -> tuple[Tensor, Tensor, list[str]]:
    """(n, 3, y, x); the chance of drawing each, even by patient; and those patients."""
    with np.load(run / TRAINING_SET) as stored:
        image, case, step_mm = (stored[name] for name in ("image", "case", "step_mm"))
        has_lung = stored["targets"][:, LUNG].mean((1, 2)) / 255 > LEAST_LUNG_SHARE
        middle = np.flatnonzero(has_lung & (step_mm > 0) & np.isin(stored["fold"], folds))
        patients, whose = np.unique(stored["patient"][middle], return_inverse=True)
    reach = np.rint(CONTEXT_MM / step_mm[middle, None]).clip(1).astype(int)
    trios = (middle[:, None] + reach * [-1, 0, 1]).clip(0, len(case) - 1)
    is_whole = (case[trios] == case[middle, None]).all(1)
    small = torch.cat([F.avg_pool2d(p.float(), SHRINK) for p in torch.from_numpy(image).split(64)])
    chances = torch.from_numpy(is_whole / np.bincount(whose)[whose])
    return small[trios] * HU_STEP + HU_RANGE[0], chances, patients.tolist()


def _varied(hu: Tensor) -> Tensor:
    """Other sizes, tilts and fields of view, and lungs that are partly solid."""
    angle = uniform(hu, -1, 1).flatten() ** 3 * 0.7
    zoom, aspect = (uniform(hu, *span).flatten().exp() for span in ((-0.25, 0.45), (-0.15, 0.15)))
    across, down = zoom * aspect, zoom / aspect
    shift_x, shift_y = (uniform(hu, -0.15, 0.15).flatten() for _ in range(2))
    rows = [angle.cos() * across, -angle.sin() * down, shift_x]
    rows += [angle.sin() * across, angle.cos() * down, shift_y]
    grid = F.affine_grid(torch.stack(rows, 1).view(-1, 2, 3), list(hu.shape), align_corners=False)
    grid = grid + 0.025 * field(hu, 5, channels=2).permute(0, 2, 3, 1)

    y, x = axes(hu)
    solid = torch.sigmoid(6 * (field(hu, 4) + uniform(hu, -3, 3) * x + uniform(hu, -2.5, 0.5)))
    tissue = (hu > -400).float()
    is_inside = torch.ones_like(tissue)
    for axis in (2, 3):
        is_inside *= tissue.cummax(axis)[0] * tissue.flip(axis).cummax(axis)[0].flip(axis)
    hu = hu - chance(hu, 0.4) * uniform(hu, 0.3, 1) * solid * is_inside * hu.clamp(max=0)
    in_view = torch.hypot(y + uniform(hu, -0.1, 0.1), x) < uniform(hu, 0.65, 1.5)
    lit = F.grid_sample((hu - AIR_HU) * in_view, grid, align_corners=False)
    return lit * uniform(hu, 0.95, 1.05) * (1 + 0.02 * torch.randn_like(lit)) + AIR_HU
