"""Compare two bundles on the test patients of a site's own training set."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from export_models import metrics
from export_models.cases import Case, is_opacity, load_cases
from export_models.predictions import predict_slices
from export_models.tables import Table
from inference.bundles.models import Models, load_models, manifest_of
from inference.image.labels import Lesion
from inference.measuring.amounts import measure_all
from inference.staging.assessment import assess
from inference.staging.rule import Stage


def comparison(data: Path, installed: Path, candidate: Path) -> Table:
    """Each measure for both bundles, with the candidate's gain and its 95% interval.

    Raises `SystemExit` if there is no test patient, or if either bundle has learnt from one.
    """
    cases = load_cases(data, "test")
    patients = {case.patient for case in cases}
    if not cases:
        raise SystemExit(
            "There are no test patients yet. About one in five is, so sign more scans."
        )
    for bundle in (installed, candidate):
        for model in manifest_of(bundle)["models"].values():
            if not patients.isdisjoint(model["training"]["patients"]):
                raise SystemExit(f"{bundle} has learnt from some of the test patients.")
    before, after = (_scores(cases, load_models(bundle)) for bundle in (installed, candidate))
    rows = []
    for name, old in before.items():
        gains = {p: np.subtract(after[name][p], old[p]).tolist() for p in old}
        low, high = metrics.interval(list(gains.values()), np.mean)
        means = (np.mean(np.concatenate(list(one.values()))) for one in (old, after[name], gains))
        rows.append((name, len(old), *means, f"{low:+.3f} to {high:+.3f}"))
    return Table(("Measure", "Patients", "Installed", "Candidate", "Gain", "95% interval"), rows)


def _scores(cases: list[Case], models: Models) -> dict[str, dict[str, list[float]]]:
    """By measure and patient. Masks that were only accepted are the installed model's own."""
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for case in tqdm(cases, "Comparing", unit="scan"):
        slices, marks, lung = predict_slices(case, models), case.marks(), case.lung()
        lesions, lungs = np.stack([s.lesions for s in slices]), np.stack([s.lungs for s in slices])
        if marks is not None and lung is not None and case.masks != "disputed":
            dense = Lesion.CONSOLIDATION
            pairs = {
                "Lung": (lungs > 0, lung),
                "Opacity": (lesions > 0, is_opacity(marks)),
                "Consolidation": (lesions == dense, marks == dense),
            }
            for name, pair in pairs.items():
                dice = np.nan_to_num(metrics.dice([pair]), nan=1)  # Rightly finding nothing
                scores[f"{name} Dice, {case.masks} masks"][case.patient].append(float(dice))
        if case.stage in list(Stage):
            staging = (
                lungs.any() and assess(measure_all(slices), [], models, knows_fluid=True).staging
            )
            is_right = bool(staging and staging.stage == case.stage)
            scores["Stage as signed"][case.patient].append(float(is_right))
    return scores
