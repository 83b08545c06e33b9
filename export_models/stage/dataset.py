"""Draw batches of fused images with their measured shares and rule-derived stages."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from inference.staging.fusion import FUSED_PX
from inference.staging.rule import Stage, rule_stage

TRAINING_SET = "stage-data.npz"
SPLICED_SHARE = 0.6


@dataclass(frozen=True)
class Batch:
    fused: Tensor  # (n, y, x, rgb), bytes
    predicted: Tensor  # (n, 4): area of lung, GGO, consolidation and unsplit opacity
    drawn: Tensor  # The same, from the radiologists' masks


def shares(areas: Tensor) -> Tensor:
    """(n, 2): opacity as a percentage of the lung, and consolidation as a share of the opacity."""
    opacity = areas[:, 1:].sum(1)
    return torch.stack([100 * opacity / areas[:, 0], areas[:, 2] / opacity.clamp(min=1e-9)], 1)


def possible_stages(areas: Tensor) -> Tensor:
    """(n, stage): which stages the rule could give, however the unsplit opacity were split."""
    possible = torch.zeros(len(areas), len(Stage), dtype=torch.bool)
    for row, (lung, ggo, consolidation, unsplit) in enumerate(areas.tolist()):
        opacity = ggo + consolidation + unsplit
        for dense in np.linspace(consolidation, consolidation + unsplit, 5):
            stage = rule_stage(100 * opacity / lung, dense / max(opacity, 1e-9))
            possible[row, list(Stage).index(stage)] = True
    return possible


class ImageSampler:
    """Few slices have both lesions drawn, so half of one image is often spliced to another's."""

    def __init__(self, run: Path, held_out: int | None) -> None:
        with np.load(run / TRAINING_SET) as stored:
            kept = stored["fold"] != (-1 if held_out is None else held_out)
            patients = stored["patient"][kept].tolist()
            self.fused, self.predicted, self.drawn, self.scan_stage, self.scan_shares, is_drawn = (
                torch.from_numpy(stored[name][kept])
                for name in ("fused", "predicted", "drawn", "scan_stage", "scan_shares", "is_drawn")
            )
            self.case = torch.from_numpy(np.unique(stored["case"][kept], return_inverse=True)[1])
        counts = Counter(patients)
        self.patients = sorted(counts)
        self.chance = torch.tensor([counts[patient] ** -0.7 for patient in patients]) * is_drawn
        self.signed_cases = self.case[self.scan_stage >= 0].unique()

    def draw_signed_scan(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """Slices of one scan, drawn by their area of lung; its shares; and its signed stage."""
        case = self.signed_cases[torch.randint(len(self.signed_cases), ())]
        areas = self.predicted[:, :, 0].sum(1) * (self.case == case)
        rows = torch.multinomial(areas, count, replacement=True)
        return self.fused[rows], self.scan_shares[rows[:1]], self.scan_stage[rows[0]]

    def draw(self, count: int) -> Batch:
        first, other = torch.multinomial(self.chance, 2 * count, replacement=True).view(2, -1)
        second = torch.where(torch.rand(count) < SPLICED_SHARE, other, first)
        middle = FUSED_PX // 2
        fused = torch.cat([self.fused[first, :, :middle], self.fused[second, :, middle:]], 2)
        for axis in (1, 2):  # Where a lesion lies has no bearing on the stage.
            flipped = torch.rand(count) < 0.5
            fused[flipped] = fused[flipped].flip(axis)
        fused = fused.roll(torch.randint(-4, 5, (2,)).tolist(), (1, 2))
        return Batch(
            fused,
            predicted=self.predicted[first, 0] + self.predicted[second, 1],
            drawn=self.drawn[first, 0] + self.drawn[second, 1],
        )
