"""Train the stage model on single slices, and on bags of slices pooled as a scan's are."""

from pathlib import Path

import torch
from torch import Tensor

from export_models.folds import checkpoint_path
from export_models.stage.dataset import ImageSampler, possible_stages, shares
from export_models.stage.network import StageNet
from export_models.training import Schedule, Start, fit

BAG_SLICES, SIGNED_SLICES = 4, 12


def train(run: Path, schedule: Schedule, held_out: int | None, start: Start | None = None) -> None:
    """Train on what `prepare` wrote, without the fold `held_out`, or resume that training."""
    torch.manual_seed(schedule.seed)
    sampler, network = ImageSampler(run, held_out), StageNet()

    def batch_loss() -> Tensor:
        batch = sampler.draw(schedule.batch_size)
        features, from_image = network.image(batch.fused)
        # The head must not teach the CNN to remember the mask errors of individual slices.
        features = features.detach()
        pooled = _bags(features * batch.predicted[:, :1]) / _bags(batch.predicted[:, :1])
        return (
            _loss(from_image, batch.drawn)
            + _loss(network.head(features, shares(batch.predicted)), batch.drawn)
            + _loss(network.head(pooled, shares(_bags(batch.predicted))), _bags(batch.drawn))
            + (signed_loss() if len(sampler.signed_cases) else 0)
        )

    def signed_loss() -> Tensor:
        fused, scan_shares, stage = sampler.draw_signed_scan(SIGNED_SLICES)
        network.image.eval()  # One scan's slices would skew the batch statistics.
        pooled = network.image(fused)[0].mean(0, keepdim=True)
        network.image.train()
        probabilities: Tensor = network.head(pooled, scan_shares)
        return -(probabilities[0, stage] + 1e-3).log()

    checkpoint = checkpoint_path(run, "stage", held_out)
    fit(network, batch_loss, schedule, checkpoint, sampler.patients, start)


def _bags(rows: Tensor) -> Tensor:
    return torch.stack([bag.sum(0) for bag in rows.split(BAG_SLICES)])


def _loss(probabilities: Tensor, drawn: Tensor) -> Tensor:
    """Any stage that the radiologists' masks allow counts as right."""
    return -((probabilities * possible_stages(drawn)).sum(1) + 1e-3).log().mean()
