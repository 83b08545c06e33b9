"""The telemedicine paper's stage CNN, with and without fusion, and what a leaky split adds."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.model_selection import KFold, StratifiedGroupKFold
from torch import Tensor, nn

from export_models import metrics
from export_models.cases import Mark
from export_models.layers import conv
from export_models.studies import figures
from export_models.studies.classifier import outputs, train_classifier
from export_models.studies.subjects import SHIPPED, DrawnSlice, Split, drawn_slices
from export_models.tables import Table
from export_models.training import Schedule
from inference.bundles.models import load_models
from inference.measuring.amounts import Amounts, measure_all
from inference.staging.fusion import fused_image
from inference.staging.model import stage_slices
from inference.staging.rule import Stage, rule_stage

STAGES = [Stage.EARLY, Stage.PROGRESSION, Stage.PEAK]  # The paper has no fourth.
SCHEDULE = Schedule(steps=300, batch_size=16, learning_rate=2e-3, seed=0)


def alexnet() -> nn.Module:
    """AlexNet's layers at a sixth of their width, with batch norm for its response norm."""
    return nn.Sequential(
        *(nn.Conv2d(3, 16, 11, 4), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(3, 2)),
        *(conv(16, 48, size=5), nn.MaxPool2d(3, 2)),
        *(conv(48, 64), conv(64, 64), conv(64, 48), nn.MaxPool2d(3, 2), nn.Flatten()),
        *(nn.Dropout(), nn.Linear(48 * 6 * 6, 256), nn.ReLU()),
        *(nn.Dropout(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, len(STAGES))),
    )


def run(data: Path, out: Path) -> list[Table]:
    """Cross-validate on training patients. Test slices get the mean of the two folds' networks."""
    (train, stages), (test, test_stages) = (_staged(data, split) for split in ("train", "test"))
    splitters = {
        "by patient": StratifiedGroupKFold(2).split(stages, stages, [s.patient for s in train]),
        "by slice": KFold(2, shuffle=True, random_state=0).split(stages),
    }
    folds = {name: list(splitter) for name, splitter in splitters.items()}
    rows, confusions = [], {}
    for is_fused, name in ((True, "fused"), (False, "unfused")):
        images, test_images = _images(train, is_fused), _images(test, is_fused)
        for way, pairs in folds.items():
            given, votes = np.zeros_like(stages), torch.zeros(len(test), len(STAGES))
            for fold, (learn, check) in enumerate(pairs):
                torch.manual_seed(fold)
                checkpoint = out / f"{name} {way} {fold}.pt"
                labels = torch.from_numpy(stages[learn])
                network = train_classifier(alexnet(), images[learn], labels, SCHEDULE, checkpoint)
                given[check] = outputs(network, images[check]).argmax(1)
                votes += outputs(network, test_images).softmax(1)
            on_test = [STAGES[index] for index in votes.argmax(1)]
            scores = _scores(stages, [STAGES[n] for n in given]) + _scores(test_stages, on_test)
            rows.append((f"AlexNet, {name}, {way}", *scores))
            confusions[f"{name}, {way}"] = given
    rows.append((SHIPPED, "—", "—", "—", *_scores(test_stages, list(map(_shipped, test)))))

    with figures.panels(out / "confusion.png", 2, 2) as grid:
        for axes, (title, given) in zip(grid.flat, confusions.items(), strict=True):
            ConfusionMatrixDisplay.from_predictions(
                stages, given, display_labels=STAGES, ax=axes, colorbar=False
            )
            axes.set_title(title)
    header = (f"Two-fold accuracy ({len(train)} slices)", "Macro-precision", "Macro-recall")
    return [Table(("Method", *header, f"Test accuracy ({len(test)})", *header[1:]), rows)]


def _staged(data: Path, split: Split) -> tuple[list[DrawnSlice], NDArray[np.integer]]:
    slices, stages = [], []
    for one in drawn_slices(data, split):
        areas = (float(np.sum(one.marks == mark)) for mark in (Mark.GGO, Mark.CONSOLIDATION))
        drawn = Amounts(float(one.lung.sum()), *areas)
        stage = rule_stage(drawn.opacity_percent, drawn.consolidation_share)
        if one.is_split and stage in STAGES:
            slices.append(one)
            stages.append(STAGES.index(stage))
    return slices, np.array(stages)


def _images(slices: list[DrawnSlice], is_fused: bool) -> Tensor:
    """From our masks, since the stage is derived from the drawn ones.

    An image fused with itself is unchanged, so the whole lung as lesion gives the plain parenchyma.
    """
    planes = (s.ours if is_fused else replace(s.ours, lesions=s.ours.lungs) for s in slices)
    return torch.from_numpy(np.stack(list(map(fused_image, planes)))).permute(0, 3, 1, 2) / 255


def _shipped(one: DrawnSlice) -> Stage:
    total = measure_all([one.ours]).total
    return stage_slices([one.ours], [total], load_models())[0].stage if total.lung else Stage.NONE


def _scores(truth: NDArray[np.integer], given: list[Stage]) -> tuple[object, ...]:
    """Over the paper's three stages. To give none of them is a miss."""
    calls = [metrics.Call("", STAGES[t], g) for t, g in zip(truth, given, strict=True)]
    by_stage = metrics.by_class(calls)
    precision, recall = np.mean([by_stage[stage] for stage in STAGES], axis=0)
    return np.mean([call.truth == call.given for call in calls]), precision, recall
