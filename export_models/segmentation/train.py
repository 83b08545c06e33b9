"""Train either segmentation network, on a GPU when there is one."""

from collections.abc import Collection
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from export_models.folds import training_folds
from export_models.segmentation.augment import Change, augment, show_no_chest
from export_models.segmentation.contract import CONSOLIDATION, FLUID, LUNG, OPACITY
from export_models.segmentation.dataset import Batch, SliceSampler
from export_models.segmentation.network import LesionNet, SegmentationNet
from export_models.training import Schedule, Start, best_device, fit, half_precision

CROP_PX = 192
OUTPUT_WEIGHTS = (2.0, 0.6, 2.0, 0.5, 2.0)
DICE_WEIGHTS = {LUNG: 1.0, OPACITY: 1.0, CONSOLIDATION: 0.5, FLUID: 0.4}


def train(
    network: SegmentationNet | LesionNet,
    checkpoint: Path,
    schedule: Schedule,
    held_out: int | None,
    start: Start | None = None,
    *,
    without: Collection[Change] = (),
) -> None:
    """Train on the training set in the checkpoint's folder, or resume that training.

    The fold `held_out` and the augmentations in `without` are left out.
    """
    device = best_device()
    torch.backends.cudnn.benchmark = True
    sampler = SliceSampler(checkpoint.parent, training_folds(held_out), device)
    if isinstance(network, LesionNet) and start is None:
        network.encoder.load_imagenet()
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if isinstance(network, LesionNet):  # The fast one decides whether an image shows a chest.
        without = {*without, show_no_chest}

    def batch_loss() -> Tensor:
        batch = augment(sampler.draw(schedule.batch_size), CROP_PX, without)
        with half_precision(device):
            logits = network(batch.hu.contiguous(memory_format=torch.channels_last))
        return loss(logits.float().contiguous(), batch)

    # Confident pixels give gradients so small that a CPU is slow to multiply them.
    torch.set_flush_denormal(True)
    try:
        fit(network, batch_loss, schedule, checkpoint, sampler.patients, start)
    finally:
        torch.set_flush_denormal(False)  # It changes all arithmetic on this thread.


def loss(logits: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy plus Dice, each output learning only where it has a label."""
    count = logits.shape[1]
    targets, weights = batch.targets[:, :count], batch.weights[:, :count]
    entropy = F.binary_cross_entropy_with_logits(logits, targets, weights, reduction="none")
    entropies = entropy.sum((0, 2, 3)) / (weights.sum((0, 2, 3)) + 1)
    total = entropies @ logits.new_tensor(OUTPUT_WEIGHTS[:count])

    outputs = list(zip(*(t.unbind(1) for t in (logits.sigmoid(), targets, weights)), strict=True))
    for output, parts in enumerate(outputs):
        if output in DICE_WEIGHTS:
            total = total + DICE_WEIGHTS[output] * _dice_loss(*parts)
    # An early patient may have only one small lesion, so each slice's Dice also counts by itself.
    return total + 0.5 * _dice_loss(*outputs[OPACITY], by_slice=True)


def _dice_loss(chance: Tensor, truth: Tensor, weight: Tensor, *, by_slice: bool = False) -> Tensor:
    axes = (1, 2) if by_slice else (0, 1, 2)
    smoothing_px = 50
    overlap = 2 * (chance * truth * weight).sum(axes) + smoothing_px
    return 1 - (overlap / (((chance + truth) * weight).sum(axes) + smoothing_px)).mean()
