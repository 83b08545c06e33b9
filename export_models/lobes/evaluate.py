"""Score the lobe network against the public lobe masks."""

from pathlib import Path

import numpy as np

from export_models.lobes.masks import SPACING_MM, load_lobes, lungs_of
from export_models.metrics import dice
from inference.bundles.models import Model
from inference.image.labels import Lobe
from inference.segmentation.lobes import estimate_lobes


def lobe_dice(data: Path, model: Model) -> dict[Lobe, float]:
    """Each lobe's Dice inside the drawn lungs, as the mean over test patients."""
    scores = list(lobe_dice_by_patient(data, model).values())
    return dict(zip(Lobe, np.mean(scores, axis=0).tolist(), strict=True))


def lobe_dice_by_patient(data: Path, model: Model) -> dict[str, list[float]]:
    """For each test patient, five Dice scores in the order of `Lobe`."""
    scores = {}
    for patient, drawn in load_lobes(data, "test"):
        sides = lungs_of(drawn)
        found = np.stack(estimate_lobes(list(sides), SPACING_MM, model))
        both = (sides > 0) & (drawn > 0)
        scores[patient] = [dice([(found[both] == lobe, drawn[both] == lobe)]) for lobe in Lobe]
    return scores
