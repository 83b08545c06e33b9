"""Keep a bundle from replacing a better one unnoticed."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from export_models import metrics
from export_models.cases import is_opacity, load_cases
from export_models.clear_lungs import Outcome, as_picture, lung_pair, outcome_of
from export_models.evaluate import SHIPPED_METHOD, Scored, stage_calls
from export_models.lobes.evaluate import lobe_dice_by_patient
from export_models.predictions import predict_slices
from export_models.tables import Table
from inference.bundles.models import Models
from inference.image.labels import Lesion

LEAST_NOISE = 0.005  # Rounding a network to 8 bits moves a Dice by about as much.
LOSSES_HEADING = "### Accepted losses"

# By row and patient: what was achieved, and what could have been. A row is the ratio of the sums.
Tallies = dict[str, dict[str, NDArray[np.float64]]]


@dataclass(frozen=True)
class Change:
    row: str
    before: float
    after: float
    interval: tuple[float, float]  # Of the gain: 95%, drawing whole patients

    @property
    def is_loss(self) -> bool:
        """Whether the whole interval is below 0, and the fall is over `LEAST_NOISE`."""
        return self.interval[1] < 0 and self.after < self.before - LEAST_NOISE


def headline_tallies(data: Path, models: Models) -> Tallies:
    """On the test patients. Higher is better in every row."""
    tallies: Tallies = defaultdict(lambda: defaultdict(lambda: np.zeros(2)))

    def add_overlap(row: str, patient: str, found: np.ndarray, drawn: np.ndarray) -> None:
        tallies[row][patient] += 2 * np.sum(found & drawn), found.sum() + drawn.sum()

    for case in load_cases(data, "test", ("volumes", "slices", "effusion")):
        if (marks := case.marks()) is None:
            continue
        one = Scored(case, predict_slices(case, models), marks)
        if case.kind == "effusion":
            fluid = np.stack([plane.fluid > 0 for plane in one.slices])
            add_overlap("Fluid Dice", case.patient, fluid, marks > 0)
        elif case.kind == "slices":
            add_overlap("Opacity Dice, slices", case.patient, *one.opacity_pair)
            for name, kind in (
                ("Ground glass", Lesion.GGO),
                ("Consolidation", Lesion.CONSOLIDATION),
            ):
                add_overlap(
                    f"{name} Dice, slices", case.patient, one.lesions == kind, marks == kind
                )
        elif is_opacity(marks).any():
            tallies["Opacity Dice, volumes"][case.patient] += metrics.dice([one.opacity_pair]), 1
        for call in stage_calls([one], models).get(SHIPPED_METHOD, []):
            tallies["Stage of slices"][case.patient] += call.given == call.truth, 1
    for case in load_cases(data, "test", ("screening/slices",)):
        findings = as_picture(case, models)
        add_overlap("Lung Dice, screening slices", case.patient, *lung_pair(case, findings))
        is_clear = outcome_of(findings) is Outcome.CLEAR
        tallies["Screening slices called clear"][case.patient] += is_clear, 1
    for patient, scores in lobe_dice_by_patient(data, models.lobes).items():
        tallies["Lobe Dice"][patient] += float(np.mean(scores)), 1
    return tallies


def changes(before: Tallies, after: Tallies) -> list[Change]:
    """Each row's score before and after, from two bundles' `headline_tallies`."""

    def scores(pairs: list[NDArray[np.float64]]) -> NDArray[np.float64]:
        achieved, possible = np.sum(pairs, axis=0).T
        return np.asarray(achieved / possible.clip(min=1))

    found = []
    for row, old in before.items():
        pairs = [np.stack([old[patient], after[row][patient]]) for patient in old]
        interval = metrics.interval([[pair] for pair in pairs], lambda d: np.diff(scores(d))[0])
        was, now = scores(pairs).tolist()
        found.append(Change(row, was, now, interval))
    return found


def as_table(found: list[Change]) -> Table:
    rows = [(c.row, c.before, c.after, "{:+.3f} to {:+.3f}".format(*c.interval)) for c in found]
    return Table(("Measure", "Last release", "This one", "Gain, 95% interval"), rows)


def answer_for_losses(found: list[Change], version: str, reason: str | None, card: Path) -> None:
    """Allow a bundle that is worse only with a `reason`, which is written in the model `card`.

    Raises `SystemExit` for a loss beyond noise that has no reason.
    """
    losses = "; ".join(f"{c.row}, from {c.before:.3f} to {c.after:.3f}" for c in found if c.is_loss)
    if not losses:
        return
    if not (reason and reason.strip()):
        raise SystemExit(
            f"Nothing was written, since this bundle is worse than the last: {losses}. To ship it "
            "all the same, give --accept-worse with the reason, which goes in the model card."
        )
    text = card.read_text(encoding="utf-8")
    if LOSSES_HEADING not in text:
        text += f"\n{LOSSES_HEADING}\n"
    entry = f"{LOSSES_HEADING}\n\n- **Version {version}.** {losses}. {reason.strip()}"
    card.write_text(text.replace(LOSSES_HEADING, entry, 1), encoding="utf-8")
