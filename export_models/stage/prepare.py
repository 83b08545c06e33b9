"""Fused images of the training patients, from the masks that our own network gives them.

Where the run has a network that never saw a patient, that one is used, so that the stage model
meets the faults that it will meet in use.
"""

from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from export_models.cases import Case, Mark, is_opacity, load_cases
from export_models.predictions import predict_slices
from export_models.segmentation.export import models_without
from export_models.stage.dataset import TRAINING_SET
from inference.bundles.models import Models
from inference.image.extent import bounding_box
from inference.image.slices import Slice
from inference.measuring.amounts import measure_all
from inference.staging.fusion import fused_image
from inference.staging.rule import Stage

LEAST_LUNG_PX = 500
KINDS = (Mark.GGO, Mark.CONSOLIDATION, Mark.UNSPLIT_OPACITY)


def prepare(data: Path, run: Path) -> None:
    """Write each training slice's fused image, with its found and drawn areas, into `run`."""
    models = cache(partial(models_without, run))
    cases = [case for case in load_cases(data, "train") if case.marks() is not None]
    rows = [row for case in tqdm(cases, "Fusing") for row in _rows(case, models(case.fold))]
    arrays = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    np.savez_compressed(run / TRAINING_SET, allow_pickle=False, **arrays)


def _rows(case: Case, models: Models) -> list[dict[str, object]]:
    marks, lung, slices = case.marks(), case.lung(), predict_slices(case, models)
    assert marks is not None
    if lung is None:
        lung = np.stack([plane.lungs > 0 for plane in slices]) | is_opacity(marks)
    total = measure_all(slices).total
    return [
        {
            "fused": fused_image(plane),
            "predicted": _halves(plane, plane.lungs > 0, plane.lesions),
            "drawn": _halves(plane, lung[z], marks[z]),
            "pixels": np.float32(max(plane.lungs[bounding_box(plane.lungs)].shape) ** 2),
            "is_drawn": case.masks != "disputed",
            "scan_stage": list(Stage).index(Stage(case.stage)) if case.stage in list(Stage) else -1,
            "scan_shares": np.float32([total.opacity_percent, total.consolidation_share]),  # type: ignore[arg-type]
            "case": case.name,
            "patient": case.patient,
            "fold": case.fold,
        }
        for z, plane in enumerate(slices)
        if min(np.count_nonzero(plane.lungs), np.count_nonzero(lung[z])) >= LEAST_LUNG_PX
    ]


def _halves(plane: Slice, lung: NDArray[np.bool_], marks: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Lung and each of `KINDS` in the two halves of the fused image, as shares of that image."""
    box = bounding_box(plane.lungs)
    middle = (box[1].start + box[1].stop) // 2
    masks = np.stack([lung, *(marks == kind for kind in KINDS)])
    areas = [half.sum(axis=(1, 2)) for half in (masks[..., :middle], masks[..., middle:])]
    return np.array(areas, np.float32) / max(plane.lungs[box].shape) ** 2
