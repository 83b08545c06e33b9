"""The shape-prior paper's lungs: a threshold, V-Net, MC-V-Net and SP-V-Net."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from skimage.segmentation import clear_border
from torch import Tensor, nn
from torch.nn import functional as F

from export_models.metrics import dice
from export_models.studies import figures
from export_models.studies.subjects import SHIPPED, Mask, volumes
from export_models.studies.vnet import Deformation, VNet
from export_models.tables import Table
from export_models.training import Schedule, fit

AIR_BELOW_HU, LEAST_SHARE = -320, 0.01  # The paper's
GRID_ZYX = (32, 80, 80)
SCHEDULE = Schedule(steps=300, batch_size=1, learning_rate=1e-2, seed=0)
METHODS = ("V-Net", "MC-V-Net", "SP-V-Net")


def run(data: Path, out: Path) -> list[Table]:
    train = [(s.hu, lung) for s in volumes(data, "train") if (lung := s.case.lung()) is not None]
    finders = {name: trained(name, train, SCHEDULE, out) for name in METHODS}
    scores: dict[str, list[tuple[float, ...]]] = {}
    examples = []
    for subject in volumes(data, "test"):
        if (lung := subject.case.lung()) is None:
            continue
        hu, z = subject.hu, len(lung) // 2
        found = {"Threshold": prior(hu), **{name: find(hu) for name, find in finders.items()}}
        found[SHIPPED] = subject.our("lungs") > 0
        for name, mask in found.items():
            apart = surface_scores(mask, lung, subject.case.spacing_mm_zyx())
            scores.setdefault(name, []).append((dice([(mask, lung)]), *apart))
        examples.append((hu[z], lung[z], {name: mask[z] for name, mask in found.items()}))
    figures.outlines(out / "outlines.png", examples)
    header = ("Dice", "Surface Dice", "Hausdorff, mm", "Mean surface distance, mm")
    rows = [(name, *np.mean(each, axis=0)) for name, each in scores.items()]
    return [Table((f"Lungs of {len(examples)} test scan(s)", *header), rows)]


def prior(hu: NDArray[np.number]) -> Mask:
    """The paper's shape prior: the large air spaces inside the body of a (z, y, x) volume."""
    air = np.stack([clear_border(plane) for plane in hu < AIR_BELOW_HU])
    pieces, _ = ndimage.label(air)
    is_large = np.bincount(pieces.ravel()) > LEAST_SHARE * hu.size
    return np.asarray(ndimage.binary_closing(is_large[pieces] & air, np.ones((1, 5, 5))))


def surface_scores(found: Mask, truth: Mask, spacing_mm: tuple[float, ...]) -> tuple[float, ...]:
    """The share of the surfaces within a pixel of each other; their greatest and mean distance."""
    if not found.any():
        return 0, np.inf, np.inf
    surfaces = [mask & ~ndimage.binary_erosion(mask) for mask in (found, truth)]
    apart = np.concatenate(
        [ndimage.distance_transform_edt(~a, spacing_mm)[b] for a, b in (surfaces, surfaces[::-1])]
    )
    return float(np.mean(apart <= 1.5 * min(spacing_mm))), apart.max(), apart.mean()


def trained(
    method: str, examples: list[tuple[NDArray[np.int16], Mask]], schedule: Schedule, out: Path
) -> Callable[[NDArray[np.int16]], Mask]:
    """Train one of `METHODS` on (HU, lung) volumes. Gives a function from HU to a lung mask."""
    torch.manual_seed(schedule.seed)
    stacks = torch.cat([_on_grid(*_inputs(hu), lung) for hu, lung in examples])
    vnet, deformation = VNet(1 if method == "V-Net" else 2), Deformation()

    def loss(of_vnet: bool, of_deformation: bool) -> Tensor:
        batch = _augmented(stacks[torch.randint(len(stacks), (schedule.batch_size,))])
        with torch.set_grad_enabled(of_vnet):
            logits = vnet(batch.contiguous(memory_format=torch.channels_last_3d))
        answers = [logits] * of_vnet + (
            [deformation(logits, batch[:, 1:2])] if of_deformation else []
        )
        return torch.stack(
            [F.binary_cross_entropy_with_logits(a, batch[:, 2:]) for a in answers]
        ).sum()

    # The paper's three steps: the V-Net alone, the transformer alone, and then both.
    both = nn.ModuleList([vnet, deformation])
    three = [(0.2, vnet, True, False), (0.2, deformation, False, True), (0.6, both, True, True)]
    for step, (share, part, *which) in enumerate(
        three if method == "SP-V-Net" else [(1, vnet, True, False)]
    ):
        own = replace(schedule, steps=round(share * schedule.steps), seed=schedule.seed + step)
        fit(part, partial(loss, *which), own, out / f"{method} {step}.pt", patients=[])

    @torch.no_grad()
    def find(hu: NDArray[np.int16]) -> Mask:
        given = _on_grid(*_inputs(hu))
        logits = deformation(vnet(given), given[:, 1:]) if method == "SP-V-Net" else vnet(given)
        return np.asarray(F.interpolate(logits.sigmoid(), hu.shape, mode="trilinear")[0, 0] > 0.5)

    return find


def _inputs(hu: NDArray[np.int16]) -> tuple[NDArray[np.floating], Mask]:
    return hu.clip(-1000, 300) / 1000, prior(hu)


def _on_grid(*channels: NDArray[np.generic]) -> Tensor:
    return F.adaptive_avg_pool3d(torch.from_numpy(np.stack(channels, dtype=np.float32)), GRID_ZYX)[
        None
    ]


def _augmented(batch: Tensor) -> Tensor:
    """Mirror, turn and stretch everything; brighten and add noise to the CT."""
    affine = torch.eye(3, 4) + 0.06 * torch.randn(len(batch), 3, 4)
    affine[:, 0] *= torch.randn(len(batch), 1).sign()
    grid = F.affine_grid(affine, list(batch.shape), align_corners=False)
    batch = F.grid_sample(batch, grid, padding_mode="border", align_corners=False)
    batch[:, 0] += 0.03 * torch.randn(()) + 0.02 * torch.randn_like(batch[:, 0])
    return batch
