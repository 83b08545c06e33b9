"""Choose the lesion network over folds of the training patients."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from export_models.folds import FOLDS, checkpoint_path
from export_models.segmentation.contract import CONSOLIDATION, FLUID, LUNG, OPACITY
from export_models.segmentation.dataset import Batch, SliceSampler
from export_models.segmentation.network import LesionNet
from export_models.segmentation.train import train
from export_models.tables import Table
from export_models.training import Schedule, best_device, half_precision, trained

SLICES_PER_FOLD = 256
JUDGED = [LUNG, OPACITY, CONSOLIDATION, FLUID]
WEIGHTS = {"network": "last", "average": "averaged"}


def cross_validate(run: Path, schedule: Schedule, encoders: list[str]) -> Table:
    """Train each encoder without each fold in turn, and give its Dice on that fold.

    Each Dice is pooled over the fold's slices, drawn as in training and not augmented.
    """
    scores: dict[tuple[str, ...], list[list[float]]] = {}
    for fold in range(FOLDS):
        sampler = SliceSampler(run, [fold], best_device())
        torch.manual_seed(0)
        batch = sampler.draw(SLICES_PER_FOLD, as_scanned=True)
        for encoder in encoders:
            checkpoint = checkpoint_path(run, encoder, fold)
            torch.manual_seed(schedule.seed)
            train(LesionNet(encoder), checkpoint, schedule, fold)
            for weights, name in WEIGHTS.items():
                network = trained(LesionNet(encoder), checkpoint, weights)
                network.add_logit_offsets()
                straight = logits_of(network, batch.hu)
                both = straight + logits_of(network, batch.hu.flip(3)).flip(3)
                for flips, logits in (("no", straight), ("yes", both)):
                    scores.setdefault((encoder, name, flips), []).append(dice_of(logits, batch))
    rows = [
        (*key, *(f"{d.mean():.3f} ({d.min():.2f}-{d.max():.2f})" for d in np.transpose(folds)))
        for key, folds in scores.items()
    ]
    return Table(("Encoder", "Weights", "Flips", "Lung", "Opacity", "Consolidation", "Fluid"), rows)


@torch.no_grad()
def logits_of(network: nn.Module, hu: Tensor) -> Tensor:
    network.to(hu.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    with half_precision(hu.device):
        parts = [network(p.contiguous(memory_format=torch.channels_last)) for p in hu.split(4)]
    return torch.cat(parts)


def dice_of(logits: Tensor, batch: Batch) -> list[float]:
    """The Dice of each of `JUDGED`, over the pixels whose label is known."""
    found = logits > 0
    found[:, OPACITY] &= found[:, LUNG]
    known = batch.weights[:, JUDGED] > 0.5
    found, drawn = found[:, JUDGED] & known, (batch.targets[:, JUDGED] > 0.5) & known
    size = found.sum((0, 2, 3)) + drawn.sum((0, 2, 3))
    return (2 * (found & drawn).sum((0, 2, 3)) / size.clamp(min=1)).tolist()
