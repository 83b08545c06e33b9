"""The lesion paper: lung field, ground glass or consolidation, by radiomics and deep features."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, lasso_path
from sklearn.metrics import balanced_accuracy_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from export_models.studies import figures
from export_models.studies.classifier import outputs, train_classifier
from export_models.studies.mfpn import DeepFeatures, mfpn
from export_models.studies.subjects import SHIPPED, DrawnSlice, Split, drawn_slices
from export_models.tables import Table
from export_models.training import Schedule
from inference.image.extent import bounding_box
from inference.image.resample import resize
from inference.radiomics import Region, core_features, with_wavelets

Values = NDArray[np.floating]

CLASSES = ("Lung field", "Ground glass", "Consolidation")  # Numbered as in the masks
OVER_PX, PATCH_PX, KEPT = 9, 64, 20
SCHEDULE = Schedule(steps=300, batch_size=16, learning_rate=5e-4, seed=0)
CLASSIFIERS: dict[str, Any] = {
    "Logistic": lambda: LogisticRegression(max_iter=1000),
    "KNN": KNeighborsClassifier,
    "Bayesian": GaussianNB,
    "Random forest": lambda: RandomForestClassifier(200, random_state=0),
    "XGBoost": lambda: XGBClassifier(n_estimators=100, max_depth=4, n_jobs=1),
    "Neural network": lambda: MLPClassifier((32,), alpha=0.1, max_iter=1000, random_state=0),
}


@dataclass(frozen=True)
class Patch:
    region: Region
    kind: int
    shipped: int  # What most of the region is in our masks

    def radiomics(self) -> dict[str, float | None]:
        return with_wavelets(self.region, core_features(self.region))

    def picture(self) -> Values:
        region = self.region
        grey = ((region.image + 1024) / 1320 * region.mask)[region.box]
        return resize(grey, (PATCH_PX, PATCH_PX))[None]


def run(data: Path, out: Path) -> list[Table]:
    """Training patches are cut to the rarest class. Test keeps all, so accuracy is balanced."""
    train, test = _balanced(_patches(data, "train")), _patches(data, "test")
    kinds, truth = (np.array([patch.kind for patch in patches]) for patches in (train, test))

    described = [patch.radiomics() for patch in (*train, *test)]
    names = [name for name in described[0] if all(one.get(name) is not None for one in described)]
    radiomics = np.array([[one[name] for name in names] for one in described], float)
    kept = lasso_choice(radiomics[: len(train)], kinds)

    torch.manual_seed(0)
    pictures, features = (
        torch.from_numpy(np.stack([p.picture() for p in (*train, *test)])),
        DeepFeatures(),
    )
    features.encoder.load_imagenet()
    network = mfpn(features, len(CLASSES))
    train_classifier(
        network, pictures[: len(train)], torch.from_numpy(kinds), SCHEDULE, out / "mfpn.pt"
    )
    deep = outputs(features, pictures).numpy()

    sets = {
        "Radiomics": radiomics[:, kept],
        "Deep": deep,
        "Both": np.hstack([radiomics[:, kept], deep]),
    }
    chances = {
        name: {
            which: make_pipeline(StandardScaler(), classifier())
            .fit(values[: len(train)], kinds)
            .predict_proba(values[len(train) :])
            for which, values in sets.items()
        }
        for name, classifier in CLASSIFIERS.items()
    }
    rows: list[tuple[object, ...]] = [
        (name, *(balanced_accuracy_score(truth, p.argmax(1)) for p in by_set.values()))
        for name, by_set in chances.items()
    ]
    for name, given in (
        ("The MFPN's own answer", outputs(network, pictures[len(train) :]).argmax(1).numpy()),
        (SHIPPED, np.array([patch.shipped for patch in test])),
    ):
        rows.append((name, "—", balanced_accuracy_score(truth, given), "—"))
    best = chances["XGBoost"]["Both"]
    figures.roc_curves(
        out / "roc.png", {c: (truth == n, best[:, n]) for n, c in enumerate(CLASSES)}
    )
    return [
        Table((f"Balanced accuracy: {len(train)} patches to learn, {len(test)} test", *sets), rows),
        Table(("LASSO's features, in order of entry",), [(names[n],) for n in kept]),
    ]


def lasso_choice(values: Values, kinds: NDArray[np.integer]) -> NDArray[np.intp]:
    """The indices of the first `KEPT` features to get a weight as LASSO's penalty falls."""
    targets = np.eye(len(CLASSES))[kinds]
    with warnings.catch_warnings(action="ignore"):  # The far end of the path need not converge.
        weights = lasso_path(
            StandardScaler().fit_transform(values), targets - targets.mean(0), eps=0.01
        )[1]
    return np.argsort(-np.abs(weights).any(0).sum(1), kind="stable")[:KEPT]


def patches_of(one: DrawnSlice) -> Iterator[Patch]:
    for kind in range(len(CLASSES)):
        pieces, count = ndimage.label(one.lung & (one.marks == kind))
        for mask in (pieces == number for number in range(1, count + 1)):
            if min(mask[bounding_box(mask)].shape) > OVER_PX:
                hu = one.ours.hu.clip(-1024, 296)
                shipped = int(np.bincount(one.ours.lesions[mask]).argmax())
                yield Patch(Region(hu, mask, one.ours.pixel_mm_yx, lowest=-1024), kind, shipped)


def _patches(data: Path, split: Split) -> list[Patch]:
    return [p for one in drawn_slices(data, split) if one.is_split for p in patches_of(one)]


def _balanced(patches: list[Patch]) -> list[Patch]:
    by_kind = [[p for p in patches if p.kind == kind] for kind in range(len(CLASSES))]
    size, chance = min(map(len, by_kind)), np.random.default_rng(0)
    return [group[n] for group in by_kind for n in chance.permutation(len(group))[:size]]
