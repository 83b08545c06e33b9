"""Take each kind of simulation out of training in turn, and score patients that it never saw."""

from dataclasses import replace
from pathlib import Path

import torch

from export_models.folds import checkpoint_path
from export_models.segmentation import as_pictures, augment, other_lungs
from export_models.segmentation.contract import CONSOLIDATION, LUNG, OPACITY
from export_models.segmentation.cross_validate import dice_of, logits_of
from export_models.segmentation.dataset import SHARES, Batch, SliceSampler
from export_models.segmentation.network import LesionNet
from export_models.segmentation.train import train
from export_models.tables import Table
from export_models.training import Schedule, Start, best_device, trained
from inference.staging.rule import ANY_STAGE_FROM_PERCENT

GROUPS: dict[str, set[augment.Change]] = {
    "Faint ground glass": {other_lungs.add_ground_glass},
    "Emphysema and streaks": {other_lungs.add_emphysema, augment.add_streaks},
    "Airless lobes and fluid": {
        augment.empty_a_lobe_evenly,
        augment.even_out_tissue,
        other_lungs.add_effusion,
    },
    "Crops, windows and JPEG": {
        as_pictures.crop_to_lungs,
        as_pictures.narrow_window,
        as_pictures.compress,
    },
}
BRANCH_SHARE = 0.3  # Of the shared run's steps and learning rate
MOST_SLICES = 64  # Of each kind
HEADER = (
    *("Left out", "Pictures: opacity", "Consolidation", "Consolidation found, of drawn"),
    *("Volumes: opacity", "Fluid", "Screening slices over 1%"),
)


def ablate(run: Path, schedule: Schedule, fold: int) -> Table:
    """One run from the ImageNet start is shared, and a short branch of it leaves out each group.

    Two branches leave out nothing, and differ in their seed alone. That shows the noise.
    """
    shared = checkpoint_path(run, "ablation", fold)
    torch.manual_seed(schedule.seed)
    train(LesionNet(), shared, schedule, fold)
    start = Start(trained(LesionNet(), shared).state_dict(), {"rounds": [], "patients": []})
    steps, rate = round(BRANCH_SHARE * schedule.steps), BRANCH_SHARE * schedule.learning_rate
    short = replace(schedule, steps=steps, learning_rate=rate, seed=schedule.seed + 1)
    branches = [
        ("Nothing", short, set[augment.Change]()),
        ("Nothing, with another seed", replace(short, seed=short.seed + 1), set()),
        *((name, short, group) for name, group in GROUPS.items()),
    ]
    batches, rows = _held_out(run, fold), []
    for number, (name, own, group) in enumerate(branches):
        checkpoint = checkpoint_path(run, f"ablation{number}", fold)
        train(LesionNet(), checkpoint, own, fold, start, without=group)
        network = trained(LesionNet(), checkpoint)
        network.add_logit_offsets()
        rows.append((name, *_scores(network, batches)))
    return Table(HEADER, rows)


def _held_out(run: Path, fold: int) -> dict[str, Batch]:
    sampler = SliceSampler(run, [fold], best_device())
    return {kind: sampler.spread_over(kind, MOST_SLICES) for kind in SHARES}


def _scores(network: LesionNet, batches: dict[str, Batch]) -> list[float | str]:
    logits = {kind: logits_of(network, batch.hu) for kind, batch in batches.items()}
    dice = {kind: dice_of(logits[kind], batch) for kind, batch in batches.items()}
    pictures = batches["slices"]
    known = pictures.weights[:, CONSOLIDATION] > 0.5
    found = (logits["slices"][:, CONSOLIDATION] > 0)[known].sum()
    drawn = (pictures.targets[:, CONSOLIDATION] > 0.5)[known].sum()
    lung, opacity = (logits["screening/slices"][:, output] > 0 for output in (LUNG, OPACITY))
    is_over = 100 * (lung & opacity).sum((1, 2)) > ANY_STAGE_FROM_PERCENT * lung.sum((1, 2))
    return [
        *dice["slices"][1:3],
        float(found / drawn),
        dice["volumes"][1],
        dice["effusion"][3],
        f"{int(is_over.sum())} of {len(is_over)}",
    ]
