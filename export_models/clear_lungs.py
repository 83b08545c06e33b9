"""False alarms: how often screening patients, most of whom have clear lungs, are given a stage."""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tqdm import tqdm

from export_models import pictures
from export_models.cases import Case, load_cases
from export_models.metrics import dice
from export_models.tables import Row, Table
from inference import Findings, Refusal, Stage, analyse
from inference.bundles.models import Models
from inference.image.resample import resize

MOST_STAGED, MOST_UNANSWERED = 6, 5


class Outcome(StrEnum):
    CLEAR = "clear"
    STAGED = "given a stage"
    UNANSWERED = "refused or withheld"


def as_picture(
    case: Case, models: Models, window: tuple[int, int] = pictures.WINDOWS[0], trim: str = "plain"
) -> Findings | None:
    """The findings for a screening slice that was saved as a JPEG. None if it is refused."""
    grey = pictures.TRIMS[trim](pictures.windowed(case.ct()[0], *window))
    with TemporaryDirectory() as folder:
        (path := Path(folder, "slice.jpg")).write_bytes(pictures.as_jpeg(grey))
        try:
            return analyse(path, models=models)
        except Refusal:
            return None


def outcome_of(findings: Findings | None) -> Outcome:
    if findings is None or findings.stage is None:
        return Outcome.UNANSWERED
    return Outcome.CLEAR if findings.stage is Stage.NONE else Outcome.STAGED


def lung_pair(case: Case, findings: Findings | None) -> tuple[np.ndarray, np.ndarray]:
    """The lung that was found, and the one drawn. A refused picture counts as no lung found."""
    drawn = np.asarray(case.lung())[0]
    found = resize(findings.masks["lungs"][0] > 0, drawn.shape) > 0.5 if findings else drawn & False
    return found, drawn


def false_alarm_table(data: Path, models: Models) -> Table:
    """By window and trim, how many patients are staged or unanswered. Each has one slice."""
    cases = load_cases(data, "test", ("screening/slices",))
    rows = []
    for window in tqdm(pictures.WINDOWS, "Clear lungs", unit="window"):
        counts = [
            Counter(outcome_of(as_picture(case, models, window, trim)) for case in cases)
            for trim in pictures.TRIMS
        ]
        is_met = all(
            one[Outcome.STAGED] <= MOST_STAGED and one[Outcome.UNANSWERED] <= MOST_UNANSWERED
            for one in counts
        )
        cells = (f"{one[Outcome.STAGED]}; {one[Outcome.UNANSWERED]}" for one in counts)
        rows.append(("{}, {}".format(*window), *cells, "yes" if is_met else "**no**"))
    title = f"Level, width: of {len(cases)} patients, {Outcome.STAGED}; {Outcome.UNANSWERED}"
    met = f"At most {MOST_STAGED}; {MOST_UNANSWERED}"
    return Table((title, *map(str.capitalize, pictures.TRIMS), met), rows)


def screening_rows(data: Path, models: Models) -> Iterator[Row]:
    """Lung Dice on the screening slices as JPEG, and the result of each screening volume."""
    cases = load_cases(data, "test", ("screening/slices",))
    overlap = dice(lung_pair(case, as_picture(case, models)) for case in cases)
    yield "Lung Dice, screening slices as JPEG", f"{overlap:.4f}", "at least 0.98", overlap >= 0.98
    for case in load_cases(data, "test", ("screening/volumes",)):
        findings = analyse(case.ct_path, models=models)
        found = f"{findings.opacity_percent:.2f}%, {findings.stage or 'withheld'}"
        yield f"`{case.name}`: opacity and stage", found, "", True
