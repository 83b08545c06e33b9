"""Make the stage's probabilities carry the error of the masks, and show how well they do.

It needs masks from networks that never saw their patients, so it follows `cross-validate`.
"""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from export_models.folds import FOLDS, checkpoint_path
from export_models.metrics import reliability
from export_models.segmentation.network import ENCODER
from export_models.stage.dataset import TRAINING_SET, possible_stages, shares
from export_models.stage.network import StageHead, StageNet
from export_models.tables import Table
from export_models.training import trained

SOFTNESSES = np.geomspace(0.02, 0.6, 24).tolist()


@dataclass(frozen=True)
class Calls:
    """A row for each slice, and one for each whole scan."""

    features: Tensor
    shares: Tensor
    possible: Tensor  # (n, stage): what the radiologists' masks allow
    weight: Tensor  # A scan counts as much as all of its slices, and a picture as a fifth of that.
    fold: Tensor
    is_scan: Tensor


@torch.no_grad()
def calibrate(run: Path) -> Table:
    """Fit the softness of the run's stage model, and save it in its checkpoint.

    The table scores each fold with a softness that was fitted on the other folds.
    """
    if not all(checkpoint_path(run, ENCODER, fold).exists() for fold in range(FOLDS)):
        raise SystemExit("Run cross-validate, and then train-stage, in this run folder first.")
    checkpoint = checkpoint_path(run, "stage", None)
    network = trained(StageNet(), checkpoint)
    head, calls = network.head, _calls(run, network)
    chances = torch.zeros(calls.possible.shape)
    for fold in range(FOLDS):
        _fit_softness(head, calls, calls.weight * (calls.fold != fold))
        chances[calls.fold == fold] = head(calls.features, calls.shares)[calls.fold == fold]
    _fit_softness(head, calls, calls.weight)
    torch.save(torch.load(checkpoint) | {"network": network.state_dict()}, checkpoint)

    # Where the masks do not split the opacity, several stages are right, and nothing is learnt.
    is_known = calls.possible.sum(1) == 1
    sure, given = chances.max(1)
    is_right = calls.possible.gather(1, given[:, None])[:, 0]
    rows = [
        (name, *row)
        for name, chosen in (("Slices", ~calls.is_scan), ("Scans", calls.is_scan))
        for row in reliability(
            sure[chosen & is_known].tolist(), is_right[chosen & is_known].tolist()
        )
    ]
    return Table(("Of", "Probability given", "Calls", "Mean probability", "Right"), rows)


def _fit_softness(head: StageHead, calls: Calls, weight: Tensor) -> None:
    def surprise(softness: tuple[float, float]) -> float:
        head.log_softness = torch.tensor(softness).log()
        allowed = (head(calls.features, calls.shares) * calls.possible).sum(1)
        return float(-(weight * (allowed + 1e-3).log()).sum())

    surprise(min(product(SOFTNESSES, repeat=2), key=surprise))


def _calls(run: Path, network: StageNet) -> Calls:
    with np.load(run / TRAINING_SET) as stored:
        fused, predicted, drawn, fold = (
            torch.from_numpy(stored[name]) for name in ("fused", "predicted", "drawn", "fold")
        )
        case = torch.from_numpy(np.unique(stored["case"], return_inverse=True)[1])
        pixels = torch.from_numpy(stored["pixels"])[:, None]
    features = torch.cat([network.image(part)[0] for part in fused.split(64)])
    predicted, drawn, sizes = predicted.sum(1) * pixels, drawn.sum(1) * pixels, case.bincount()
    scans = [case == one for one in range(len(sizes)) if sizes[one] > 1]
    lung = predicted[:, :1]

    def with_scans(values: Tensor) -> Tensor:
        return torch.cat([values, *(values[scan].sum(0, keepdim=True) for scan in scans)])

    return Calls(
        features=with_scans(features * lung) / with_scans(lung),
        shares=shares(with_scans(predicted)),
        possible=possible_stages(with_scans(drawn)),
        weight=with_scans(1 / sizes[case].clamp(min=5)),
        fold=with_scans(fold) // with_scans(torch.ones_like(fold)),
        is_scan=torch.arange(len(case) + len(scans)) >= len(case),
    )
