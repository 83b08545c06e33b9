"""The shape-prior paper's diagnosis from radiomics, on the public cohort or on a site's own."""

import csv
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.segmentation import clear_border
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tqdm import tqdm

from export_models.studies import figures
from export_models.studies.cohort_table import BadTable, read_cohort
from export_models.studies.screening import Glm, Screen
from export_models.studies.subjects import SHIPPED, Mask
from export_models.tables import Table
from inference import Refusal, analyse
from inference.bundles.models import load_models
from inference.cli.features import of_whole_lungs
from inference.image.pictures import as_slice
from inference.measuring.amounts import measure_all
from inference.radiomics import Features, Region, core_features
from inference.radiomics.cohort_model import WHOLE_LUNGS, CohortModel, Term
from inference.segmentation.pictures import segment_picture
from inference.writing.tables import csv_bytes

FOLDS, LEAST_PATIENTS = 5, 10  # Of each diagnosis
CLASSIFIERS: dict[str, Any] = {
    "GLM": Glm,
    "LR": lambda: LogisticRegression(max_iter=1000),
    "KNN": KNeighborsClassifier,
    "RF": lambda: RandomForestClassifier(200, random_state=0),
    "SVM": lambda: CalibratedClassifierCV(SVC(), cv=3, ensemble=False),
}


@dataclass(frozen=True)
class Member:
    name: str
    patient: str
    is_positive: bool
    features: Features
    opacity_percent: float  # By the shipped model


def run(data: Path, out: Path, positive: str | None = None) -> list[Table]:
    """Study the public cohort if `data` is a folder, or else a site's table of scans.

    `positive` is the diagnosis to predict. Scans that are refused are listed, and left out.
    """
    if not data.exists():
        raise BadTable(f"There is no file or folder at {data}.")
    (out / "model.json").unlink(missing_ok=True)
    if data.is_dir():
        return study(list(_public_members(data / "cohort")), "covid", "two clipped slices", out)
    diagnosis, entries = read_cohort(data, positive)
    members, left_out = [], []
    for entry in tqdm(entries, unit="scan"):
        try:
            findings = analyse(entry.scan)
            features, opacity = of_whole_lungs(findings), findings.scan.total.opacity_percent
        except (Refusal, OSError) as refusal:
            tqdm.write(f"{entry.scan}: {refusal}", file=sys.stderr)
            left_out.append((entry.scan.name, refusal))
            continue
        patient = entry.patient or findings.identity.patient_id.casefold() or str(entry.scan)
        members.append(Member(entry.scan.name, patient, entry.is_positive, features, opacity))
    tables = study(members, diagnosis, WHOLE_LUNGS, out)
    return [*tables, Table(("Left out", "Why"), left_out)] if left_out else tables


def study(members: list[Member], diagnosis: str, basis: str, out: Path) -> list[Table]:
    """Cross-validate by patient, then fit the GLM to everyone and write it as model.json."""
    counts = [len({m.patient for m in members if m.is_positive is side}) for side in (True, False)]
    if min(counts) < LEAST_PATIENTS:
        raise BadTable(
            f"It takes {LEAST_PATIENTS} patients with and without {diagnosis}, not {counts}."
        )
    names = [n for n in members[0].features if all(m.features.get(n) is not None for m in members)]
    values = np.array([[m.features[name] for name in names] for m in members], float)
    labels, patients = np.array([m.is_positive for m in members]), [m.patient for m in members]
    listed = ((m.name, int(m.is_positive), *row) for m, row in zip(members, values, strict=True))
    (out / "features.csv").write_bytes(csv_bytes([("scan", diagnosis, *names), *listed]))

    chances = {name: np.zeros(len(labels)) for name in CLASSIFIERS}
    folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0)
    for learn, check in folds.split(values, labels, patients):
        select = make_pipeline(StandardScaler(), Screen()).fit(values[learn], labels[learn])
        for name, classifier in CLASSIFIERS.items():
            fitted = classifier().fit(select.transform(values[learn]), labels[learn])
            chances[name][check] = fitted.predict_proba(select.transform(values[check]))[:, 1]
    opacities = np.array([m.opacity_percent for m in members])
    chances[f"{SHIPPED}: opacity over 1%"] = opacities / (1 + opacities)
    figures.roc_curves(out / "roc.png", {name: (labels, p) for name, p in chances.items()})
    rows = [(name, *_scores(labels, p)) for name, p in chances.items()]

    scaler, screen, glm = make_pipeline(StandardScaler(), Screen(), Glm()).fit(values, labels)
    kept, (intercept, *weights) = screen.get_support(indices=True), glm.fitted_.params
    terms = [
        Term(names[n], scaler.mean_[n], scaler.scale_[n], w)
        for n, w in zip(kept, weights, strict=True)
    ]
    model = CohortModel(diagnosis, basis, len(set(patients)), rows[0][-1], intercept, terms)
    (out / "model.json").write_text(model.dumps(), encoding="utf-8")
    odds = np.exp(np.column_stack([weights, glm.fitted_.conf_int()[1:]]).clip(-20, 20))
    return [
        Table(
            (f"{model.patients} patients", "Accuracy", "Sensitivity", "Specificity", "AUC"), rows
        ),
        Table(
            ("Feature", "Odds ratio for one deviation", "95% from", "to"),
            [(term.feature, *row) for term, row in zip(terms, odds, strict=True)],
        ),
    ]


def _scores(labels: Mask, chances: NDArray[np.floating]) -> tuple[float, float, float, float]:
    right = (chances > 0.5) == labels
    return right.mean(), right[labels].mean(), right[~labels].mean(), roc_auc_score(labels, chances)


def _public_members(folder: Path) -> Iterator[Member]:
    with (folder / "index.csv").open(encoding="utf-8") as index:
        rows = list(csv.DictReader(index))
    for row in tqdm(rows, unit="patient"):
        paths = sorted(folder.glob(f"{row['patient']}-*.png"))
        pictures = [np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)) for path in paths]
        regions = [Region(p, _clipped_lung(p), (1, 1), bin_width=8, lowest=0) for p in pictures]
        each = [core_features(region) for region in regions if region.mask.any()]
        if not each:
            continue
        means = np.array([[one.get(name) for name in each[0]] for one in each], float).mean(0)
        features = {
            n: mean if np.isfinite(mean) else None for n, mean in zip(each[0], means, strict=True)
        }
        estimated = filter(None, map(as_slice, pictures))
        found = filter(None, (segment_picture(one, load_models()) for one in estimated))
        total = measure_all(list(found)).total
        opacity = total.opacity_percent if total.lung else 0.0
        yield Member(row["patient"], row["patient"], row["diagnosis"] == "covid", features, opacity)


def _clipped_lung(grey: NDArray[np.number]) -> Mask:
    """Everything over -769 HU is white here, so the lung is whatever is not, inside the body."""
    pieces, _ = ndimage.label(ndimage.binary_closing(clear_border(grey < 250), iterations=3))
    is_lung = np.bincount(pieces.ravel()) > 300
    return np.asarray(ndimage.binary_fill_holes(is_lung[pieces] & (pieces > 0)))
