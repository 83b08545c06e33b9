"""Two of the papers' methods on our own outlines: do they improve the masks of training patients?

Each patient's masks come from the cross-validated network that never saw them.
"""

from collections import defaultdict
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

from export_models.cases import Mark, load_cases
from export_models.folds import FOLDS, checkpoint_path
from export_models.metrics import detections, dice
from export_models.segmentation.export import models_without
from export_models.segmentation.network import ENCODER
from export_models.studies.adaptive_threshold import opacities
from export_models.studies.lesion_classification import OVER_PX, lasso_choice
from export_models.studies.subjects import Mask, Subject
from export_models.tables import Table
from inference.image.extent import bounding_box
from inference.image.labels import Lesion
from inference.image.slices import Slice
from inference.radiomics import Region, core_features

NETWORK = "The network alone"
MARGIN_HU = 100  # As `adaptive-threshold` chooses on these patients
LEAST_CANDIDATE_MM3 = 200


def run(data: Path, _out: Path, folder: Path) -> list[Table]:
    if not all(checkpoint_path(folder, ENCODER, fold).exists() for fold in range(FOLDS)):
        raise SystemExit(f"{folder} lacks a network for some fold. Run `cross-validate` first.")
    models = cache(partial(models_without, folder))
    regions: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    split: list[tuple[int, Slice, NDArray[np.uint8]]] = []
    for case in tqdm(load_cases(data, "train"), "Outlining", unit="case"):
        subject = Subject(case, models(case.fold))
        for plane, marks in zip(subject.ours, subject.marks, strict=True):
            if case.kind == "slices" or {Mark.GGO, Mark.CONSOLIDATION} <= set(np.unique(marks)):
                split.append((case.fold, plane, marks))
        if case.kind == "volumes" and (subject.opacity.any() or case.name == "normal"):
            voxel_mm3 = float(np.prod(case.spacing_mm_zyx()))
            for method, mask in _with_candidates(subject, voxel_mm3).items():
                overlap = dice([(mask, subject.opacity)]) if subject.opacity.any() else np.nan
                regions[method].append((*detections(mask, subject.opacity, voxel_mm3), overlap))
    rows = []
    for method, scans in regions.items():
        drawn, hits, false, overlaps = np.transpose(scans)
        found = f"{hits.sum():.0f} of {drawn.sum():.0f}"
        rows.append((method, found, f"{false.mean():.1f}", np.nanmean(overlaps)))
    return [
        Table(("Candidates", "Regions found", "False regions a scan", "Dice"), rows),
        _kinds(split),
    ]


def _with_candidates(subject: Subject, voxel_mm3: float) -> dict[str, Mask]:
    ours, lung, vessels = (subject.our(layer) > 0 for layer in ("lesions", "lungs", "vessels"))
    pieces, count = ndimage.label(opacities(subject.hu, lung, vessels, MARGIN_HU))
    sizes, shared = (np.bincount(pieces[m], minlength=count + 1) for m in (pieces > 0, ours))
    is_new = (shared == 0) & (sizes * voxel_mm3 > LEAST_CANDIDATE_MM3)
    # Vessels and the blurred edge of the lung give bright streaks. A lesion has a dim, deep core.
    cores = ndimage.binary_erosion(pieces > 0, np.ones((1, 7, 7))) & (subject.hu < -300)
    has_core = np.bincount(pieces[cores], minlength=count + 1) > 0
    return {
        NETWORK: ours,
        "With the threshold's other regions": ours | is_new[pieces],
        "With only those that have a dim core": ours | (is_new & has_core)[pieces],
    }


def _kinds(slices: list[tuple[int, Slice, NDArray[np.uint8]]]) -> Table:
    """The lesion paper's radiomics and logistic classifier, on each region that we outline."""
    patches = [
        (number, mask)
        for number, (_, plane, _) in enumerate(slices)
        for kind in Lesion
        for pieces, count in [ndimage.label(plane.lesions == kind)]
        for mask in (pieces == piece for piece in range(1, count + 1))
        if min(mask[bounding_box(mask)].shape) > OVER_PX
    ]
    described, drawn = [], []
    for number, mask in tqdm(patches, "Describing", unit="region"):
        _, plane, marks = slices[number]
        region = Region(plane.hu.clip(-1024, 296), mask, plane.pixel_mm_yx, lowest=-1024)
        described.append(core_features(region))
        drawn.append([np.count_nonzero(marks[mask] == kind) for kind in Lesion])
    names = [name for name in described[0] if all(one.get(name) is not None for one in described)]
    values = np.array([[one[name] for name in names] for one in described], float)
    truth, is_known = np.argmax(drawn, 1) + 1, np.any(drawn, 1)
    folds = np.array([slices[number][0] for number, _ in patches])

    network = [plane.lesions for _, plane, _ in slices]
    second = [lesions.copy() for lesions in network]
    for fold in range(FOLDS):
        learnt, judged = is_known & (folds != fold), np.flatnonzero(folds == fold)
        kept = values[:, lasso_choice(values[learnt], truth[learnt])]
        classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        kinds = classifier.fit(kept[learnt], truth[learnt]).predict(kept[judged])
        for index, kind in zip(judged, kinds, strict=True):
            second[patches[index][0]][patches[index][1]] = kind

    rows = []
    for method, masks in ((NETWORK, network), ("With the classifier's kind", second)):
        given = np.array([masks[number][mask][0] for number, mask in patches])
        pairs = list(zip(masks, (marks for *_, marks in slices), strict=True))
        overlaps = (dice((ours == kind, marks == kind) for ours, marks in pairs) for kind in Lesion)
        rows.append((method, float(np.mean((given == truth)[is_known])), *overlaps))
    return Table(
        (f"Kind of {is_known.sum()} regions", "Right", "GGO Dice", "Consolidation Dice"), rows
    )
