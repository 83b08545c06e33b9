"""Train the lobe network."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from export_models.folds import FOLDS, checkpoint_path
from export_models.lobes.masks import SPACING_MM, load_lobes, lungs_of
from export_models.lobes.network import LobeNet
from export_models.training import Schedule, best_device, fit, half_precision
from inference.image.labels import Lobe, Side
from inference.segmentation.lobes import GRID_ZYX, on_grid, size_mm

TRAINING_SET = "lobe-data.npz"
SKEW, BEND, SHIFT = 0.04, 0.025, 0.02  # Spreads, where the grid runs from -1 to 1


def prepare(data: Path, run: Path) -> None:
    """Write the training patients' lungs and lobes, on `GRID_ZYX`, into the run folder."""
    names, sizes, lungs, lobes = [], [], [], []
    for name, mask in tqdm(load_lobes(data, "train"), "Preparing", unit="case"):
        sides = lungs_of(mask)
        # Marked wherever there is lung, so that both land on the same grid.
        within = np.where(sides > 0, np.where(mask > 0, mask, np.uint8(255)), np.uint8(0))
        names.append(name)
        sizes.append(size_mm(list(sides), SPACING_MM))
        lungs.append(np.rint(255 * on_grid(list(sides), list(Side))).astype(np.uint8))
        lobes.append(np.rint(255 * on_grid(list(within), list(Lobe))).astype(np.uint8))
    run.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(run / TRAINING_SET, patient=names, sizes=sizes, lungs=lungs, lobes=lobes)


def train(run: Path, schedule: Schedule, held_out: int | None) -> None:
    """Train on what `prepare` wrote, without the fold `held_out`, or resume that training."""
    device = best_device()
    torch.manual_seed(schedule.seed)
    with np.load(run / TRAINING_SET) as stored:
        kept = np.arange(len(stored["patient"])) % FOLDS != held_out
        patients = stored["patient"][kept].tolist()
        sizes, lungs, lobes = (
            torch.from_numpy(stored[n][kept]).to(device) for n in ("sizes", "lungs", "lobes")
        )
    lobes = torch.cat([F.avg_pool3d(part / 255, 2) for part in lobes.split(16)])
    network = LobeNet().to(device)

    def batch_loss() -> Tensor:
        chosen = torch.randint(len(lungs), (schedule.batch_size,), device=device)
        grid = _random_grid(len(chosen), device)
        shapes = F.grid_sample(lungs[chosen] / 255, grid.movedim(1, -1), align_corners=False)
        coarse = F.avg_pool3d(grid, 2).movedim(1, -1)
        jitter = (SKEW * torch.randn(len(chosen), 3, device=device)).exp()
        with half_precision(device):
            logits = network(shapes, sizes[chosen] * jitter)
        return _loss(logits.float(), F.grid_sample(lobes[chosen], coarse, align_corners=False))

    fit(network, batch_loss, schedule, checkpoint_path(run, "lobes", held_out), patients)


def _random_grid(count: int, device: torch.device) -> Tensor:
    """(count, xyz, *GRID_ZYX): the identity, skewed, shifted and bent."""
    knots = torch.linspace(-1, 1, 5, device=device)
    identity = torch.stack(torch.meshgrid(knots, knots, knots, indexing="ij")[::-1])
    matrix = torch.eye(3, device=device) + SKEW * torch.randn(count, 3, 3, device=device)
    moved = torch.einsum("nab,bzyx->nazyx", matrix, identity)
    moved += BEND * torch.randn_like(moved) + SHIFT * torch.randn(count, 3, 1, 1, 1, device=device)
    return F.interpolate(moved, GRID_ZYX, mode="trilinear", align_corners=True)


def _loss(logits: Tensor, truth: Tensor) -> Tensor:
    """The side is given, so each lung's lobes compete only with one another."""
    log_chance = torch.cat([logits[:, :3].log_softmax(1), logits[:, 3:].log_softmax(1)], 1)
    room = torch.cat([part.sum(1, True).expand_as(part) for part in truth.split(3, 1)], 1)
    found, axes = log_chance.exp() * room, (2, 3, 4)
    error = (found - truth).square().sum(axes) / (found.square() + truth.square()).sum(axes).add(1)
    return -(truth * log_chance).sum() / truth.sum() + 3 * error.mean()
