"""The lobe-severity paper: a lobe's score from five points of its density curve."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from export_models.studies import figures
from export_models.studies.subjects import SHIPPED, Split, volumes
from export_models.tables import Table
from inference.bundles.models import load_models
from inference.measuring.distribution import CURVE_HU, distribution
from inference.measuring.severity import lobe_score
from inference.segmentation.lobes import estimate_lobes

Curves = NDArray[np.floating]
Scores = NDArray[np.integer]

POINTS, TOP_SCORE = 5, 4  # As in the paper, 4 and 5 are one class.
# These have no lesion mask, and hold a tumour or only part of the lungs.
UNSCORED = ("philips-mass", "contrast-sharp", "abdomen", "radiopaedia-8")


@dataclass(frozen=True)
class ScoredLobe:
    patient: str
    curve: list[float]
    drawn: int
    shipped: int


def run(data: Path, out: Path) -> list[Table]:
    train, test = (list(_lobes(data, split)) for split in ("train", "test"))
    (curves, scores), (test_curves, test_scores) = (
        (np.array([one.curve for one in lobes]), np.array([one.drawn for one in lobes]))
        for lobes in (train, test)
    )
    patients, evidence = (
        np.array([one.patient for one in train]),
        np.zeros((len(train), TOP_SCORE + 1)),
    )
    for held_out in (patients == patient for patient in set(patients)):
        evidence[held_out] = svm_evidence(curves[~held_out], scores[~held_out], curves[held_out])
    on_test = svm_evidence(curves, scores, test_curves).argmax(1)
    rows = [
        ("SVM, each training patient left out", *_agreement(scores, evidence.argmax(1))),
        ("SVM, on test", *_agreement(test_scores, on_test)),
        (f"{SHIPPED}, on test", *_agreement(test_scores, np.array([one.shipped for one in test]))),
    ]
    classes = {score: (scores == score, evidence[:, score]) for score in np.unique(scores)}
    p_values = neighbour_tests(curves, scores)
    by_score = [
        (score, truth.sum(), roc_auc_score(truth, found), _least(p_values.get(score)))
        for score, (truth, found) in classes.items()
    ]
    figures.roc_curves(out / "roc.png", {f"Score {score}": pair for score, pair in classes.items()})
    with figures.panels(out / "curves.png", 2) as ((left, right),):
        for score in classes:
            left.plot(CURVE_HU, curves[scores == score].mean(0), label=f"Score {score}")
        for score, p in p_values.items():
            right.semilogy(CURVE_HU, p, label=f"{score} against the next")
        for axes, name in ((left, "Share of the lobe"), (right, "p")):
            axes.set(xlabel="HU", ylabel=name)
            axes.legend()
    return [
        Table(("Method", "Lobes", "Same score", "Within one"), rows),
        Table(("Score", "Training lobes", "AUC", "Least p against the next"), by_score),
    ]


def neighbour_tests(curves: Curves, scores: Scores) -> dict[int, Curves]:
    """For each score, Student's p against the next at every point of the curve."""
    common = [score for score in np.unique(scores) if np.sum(scores == score) > 1]
    return {
        low: np.nan_to_num(
            stats.ttest_ind(curves[scores == low], curves[scores == high]).pvalue, nan=1
        )
        for low, high in pairwise(common)
    }


def svm_evidence(curves: Curves, scores: Scores, unseen: Curves) -> Curves:
    """(lobe, score). The five points are the most telling of each fifth of the curve."""
    telling = np.log(np.array(list(neighbour_tests(curves, scores).values())) + 1e-300).sum(0)
    points = [part[telling[part].argmin()] for part in np.array_split(range(len(telling)), POINTS)]
    svm = make_pipeline(StandardScaler(), SVC(kernel="rbf", class_weight="balanced"))
    evidence = np.full((len(unseen), TOP_SCORE + 1), -1.0)
    evidence[:, np.unique(scores)] = svm.fit(curves[:, points], scores).decision_function(
        unseen[:, points]
    )
    return evidence


def _lobes(data: Path, split: Split) -> Iterator[ScoredLobe]:
    """The lobes are our estimates. A drawn score is of the radiologists' opacity inside one."""
    for subject in volumes(data, split):
        if subject.case.name in UNSCORED:
            continue
        spacing = subject.case.spacing_mm_zyx()
        lobes = estimate_lobes(list(subject.our("lungs")), spacing, load_models().lobes)
        slices = [replace(s, lobes=mask) for s, mask in zip(subject.ours, lobes, strict=True)]
        for lobe, found in distribution(slices).lobes.items():
            percents = (
                100 * subject.opacity[np.equal(lobes, lobe)].mean(),
                found.amounts.opacity_percent,
            )
            drawn, shipped = (min(lobe_score(percent), TOP_SCORE) for percent in percents)
            yield ScoredLobe(subject.case.patient, found.density_curve, drawn, shipped)


def _agreement(truth: Scores, given: Scores) -> tuple[object, ...]:
    return len(truth), np.mean(truth == given), np.mean(np.abs(truth - given) <= 1)


def _least(p: Curves | None) -> str:
    return "—" if p is None else f"{p.min():.1g} at {CURVE_HU[p.argmin()]:.0f} HU"
