"""Draw batches of slices, each with its two neighbours, from the prepared training set."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from export_models.segmentation.contract import CONTEXT_MM, FLUID, HU_RANGE, LUNG, OPACITY

TRAINING_SET = "segmentation-data.npz"
CANVAS_PX = 320
HU_STEP = 8.0  # Finer than the 12 HU steps that the source volumes are stored in.

# Pictures are 3% of the slices, but most of the patients and of the consolidation.
SHARES = {"volumes": 0.5, "slices": 0.22, "effusion": 0.11, "screening/slices": 0.17}
NO_CONTEXT_SHARE = 0.2  # A picture has no neighbours, so volumes must sometimes do without.
THICK_SHARE = 0.15  # Of a volume's slices, joined with the next as if cut twice as thick


@dataclass
class Batch:
    hu: Tensor  # (n, 3, y, x): the slice below, the slice itself and the slice above
    targets: Tensor  # (n, output, y, x), 0..1
    weights: Tensor  # The same shape: how far each target can be trusted
    is_picture: Tensor  # (n, 1, 1, 1)
    is_alone: Tensor  # (n, 1, 1, 1): the slice stands in for its own neighbours
    height: Tensor  # (n, 1, 1, 1): from 0 at the lung bases to 1 at the apex

    def __getitem__(self, chosen: Tensor) -> "Batch":
        return Batch(**{name: values[chosen] for name, values in vars(self).items()})

    def __setitem__(self, chosen: Tensor, part: "Batch") -> None:
        for name, values in vars(self).items():
            values[chosen] = getattr(part, name)


class SliceSampler:
    """Samples patients evenly, and slices with disease more often than slices without."""

    def __init__(self, run: Path, folds: list[int], device: torch.device) -> None:
        with np.load(run / TRAINING_SET) as stored:
            kept = np.isin(stored["fold"], folds)
            data = {name: stored[name][kept] for name in stored.files}
        self.patients = sorted(set(data["patient"].tolist()))
        self.kinds = data["kind"]

        def tensor(values: object) -> Tensor:
            return torch.as_tensor(values, device=device)

        self.image, self.targets = tensor(data["image"]), tensor(data["targets"])
        self.weights, self.step_mm = tensor(data["weights"]), tensor(data["step_mm"])
        self.height, self.is_picture = tensor(data["height"]), tensor(data["kind"] == "slices")
        self.case = tensor(np.unique(data["case"], return_inverse=True)[1])

        holds = data["targets"].any(axis=(2, 3))
        slice_counts = Counter(data["patient"].tolist())
        chance = 0.5 + 0.5 * holds[:, LUNG] + 1.5 * (holds[:, OPACITY] | holds[:, FLUID])
        chance += 0.6 * (data["height"] < 0.02)  # Liver and stomach look like solid lung.
        chance += 0.6 * (data["height"] > 0.9) * holds[:, LUNG]  # An apex can look like muscle.
        chance /= np.array([slice_counts[patient] for patient in data["patient"]])
        chance[data["kind"] == "slices"] = 1
        for kind, share in SHARES.items():
            of_kind = data["kind"] == kind
            chance[of_kind] *= share / (chance[of_kind].sum() or 1)
        self.chance = tensor(chance)

    def draw(self, count: int, *, as_scanned: bool = False) -> Batch:
        """Unless `as_scanned`, some slices lose their neighbours and some are twice as thick."""
        index = torch.multinomial(self.chance, count, replacement=True)
        return self._batch(index, as_scanned=as_scanned)

    def spread_over(self, kind: str, most: int) -> Batch:
        """Slices of one kind as they were scanned, evenly spaced, and none twice."""
        places = np.flatnonzero(self.kinds == kind)
        index = torch.as_tensor(places[:: math.ceil(len(places) / most)], device=self.case.device)
        return self._batch(index, as_scanned=True)

    def _batch(self, index: Tensor, *, as_scanned: bool) -> Batch:
        step_mm = self.step_mm[index]
        reach_mm = CONTEXT_MM * (0.6 + 0.8 * torch.rand_like(step_mm))
        reach = (reach_mm / step_mm.clamp(min=1)).round().clamp(min=1).long()
        reach *= as_scanned | (torch.rand_like(step_mm) >= NO_CONTEXT_SHARE)
        is_thick = (not as_scanned) & (torch.rand_like(step_mm) < THICK_SHARE)
        reach = torch.where(is_thick & (reach > 0), 2, reach)
        trio = self._shifted(index[:, None], torch.stack([-reach, 0 * reach, reach], 1))
        partner = self._shifted(trio, is_thick[:, None].long())
        middle = partner[:, 1]
        return Batch(
            hu=(self.image[trio].float() + self.image[partner]) * HU_STEP / 2 + HU_RANGE[0],
            targets=(self.targets[index].float() + self.targets[middle]) / 510,
            weights=torch.minimum(self.weights[index], self.weights[middle]) / 255,
            is_picture=self.is_picture[index].view(-1, 1, 1, 1),
            is_alone=((step_mm == 0) | (reach == 0)).view(-1, 1, 1, 1),
            height=self.height[index].view(-1, 1, 1, 1),
        )

    def _shifted(self, index: Tensor, steps: Tensor) -> Tensor:
        """The slice so many steps further up, or the same one where its scan ends."""
        other = (index + steps).clamp(0, len(self.case) - 1)
        return torch.where(self.case[other] == self.case[index], other, index)
