"""Stage a scan from its pooled image features and its whole-lung shares."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inference.bundles.models import Model, Models
from inference.image.slices import Slice
from inference.measuring.amounts import Amounts
from inference.parallel import parallel_map
from inference.staging.fusion import fused_image
from inference.staging.rule import Stage, stages_within_margin


@dataclass(frozen=True)
class Staging:
    stage: Stage
    probabilities: dict[Stage, float]
    borderline_between: list[Stage]  # Empty unless the shares lie near a boundary


def stage_slices(
    slices: list[Slice], amounts: list[Amounts], models: Models
) -> tuple[Staging, list[Staging]]:
    """The stage of the slices together, and of each. Every slice must hold some lung.

    The whole is staged from pooled features and summed `amounts`, never by a vote of the slices:
    one small dense patch makes its own slices peak while the scan is early.
    """
    features = list(parallel_map(lambda plane: read_image(plane, models.stage_image)[0], slices))
    pooled = np.average(features, axis=0, weights=[amount.lung for amount in amounts])
    each = [_stage(*pair, models.stage_head) for pair in zip(features, amounts, strict=True)]
    return _stage(pooled, sum(amounts, Amounts()), models.stage_head), each


def read_image(plane: Slice, model: Model) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The CNN's features of the fused image, and its stage probabilities from the image alone."""
    features, probabilities = model.run(fused=fused_image(plane)[None])
    return features[0], probabilities[0]


def decide(probabilities: NDArray[np.floating], amounts: Amounts) -> Staging:
    """The likeliest of the stages that `stages_within_margin` allows for these amounts.

    `probabilities` are in the order of `Stage`. A stage that is not allowed is cut to at most half
    the probability of the one chosen.
    """
    allowed = stages_within_margin(amounts.opacity_percent, amounts.consolidation_share)
    chances = {stage: float(p) + 1e-9 for stage, p in zip(Stage, probabilities, strict=True)}
    stage = max(allowed, key=chances.__getitem__)
    for ruled_out in set(Stage).difference(allowed):
        chances[ruled_out] = min(chances[ruled_out], chances[stage] / 2)
    total = sum(chances.values())
    between = allowed if len(allowed) > 1 else []
    return Staging(stage, {name: chance / total for name, chance in chances.items()}, between)


def _stage(features: NDArray[np.floating], amounts: Amounts, head: Model) -> Staging:
    shares = np.array([[amounts.opacity_percent, amounts.consolidation_share]], np.float32)
    (probabilities,) = head.run(features=features[None].astype(np.float32), shares=shares)
    return decide(probabilities[0], amounts)
