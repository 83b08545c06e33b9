"""Measure a model bundle on the test patients, through the product's own code."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from export_models import metrics
from export_models.cases import Case, Mark, is_opacity, load_cases
from export_models.clear_lungs import false_alarm_table, screening_rows
from export_models.follow_up.evaluate import landmark_rows, verdict_rows
from export_models.lobes.evaluate import lobe_dice
from export_models.metrics import Call, dice
from export_models.other_lungs import check_rows, effusion_rows
from export_models.predictions import predict_slices
from export_models.regressions import regression_rows
from export_models.robustness import robustness_rows
from export_models.tables import Row, Table
from inference.bundles.models import Models
from inference.image.labels import Lesion
from inference.image.slices import Slice
from inference.measuring.amounts import Amounts, measure
from inference.staging.model import read_image, stage_slices
from inference.staging.rule import Stage, rule_stage

SHIPPED_METHOD = "Image with shares (shipped)"


@dataclass(frozen=True)
class Scored:
    """A case, with the slices that the models marked and the marks that the radiologists drew."""

    case: Case
    slices: list[Slice]
    marks: NDArray[np.uint8]

    @property
    def lesions(self) -> NDArray[np.uint8]:
        return np.stack([plane.lesions for plane in self.slices])

    @property
    def opacity_pair(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        return self.lesions > 0, is_opacity(self.marks)


def report(data: Path, models: Models) -> str:
    """Markdown tables: the targets, false alarms, the stage by method, and its probabilities."""
    scored, regions = [], []
    for case in tqdm(load_cases(data, "test"), "Evaluating", unit="case"):
        slices, marks = predict_slices(case, models), case.marks()
        if marks is not None:
            scored.append(Scored(case, slices, marks))
        if case.kind == "volumes":
            found = np.stack([plane.lesions for plane in slices]) > 0
            drawn = np.zeros_like(found) if marks is None else is_opacity(marks)
            regions.append(metrics.detections(found, drawn, float(np.prod(case.spacing_mm_zyx()))))
    calls = stage_calls(scored, models)
    shipped = calls[SHIPPED_METHOD]
    are_right = [call.truth == call.given for call in shipped]
    drawn_regions, hits, false = np.sum(regions, axis=0).tolist()
    false /= len(regions)
    targets = [
        *_dice_rows(scored),
        (
            "Stage of slices",
            f"{sum(are_right)} of {len(shipped)}",
            "at least 63",
            sum(are_right) >= 63,
        ),
        ("Regions over 200 mm³ found", f"{hits} of {drawn_regions}", "at least 27", hits >= 27),
        ("False regions a scan", f"{false:.1f}", "at most 5", false <= 5),
        *screening_rows(data, models),
        *effusion_rows(data, models),
        _lobe_row(data, models),
        *regression_rows(data, models),
        *check_rows(data, models),
        *robustness_rows(data, models),
        *landmark_rows(data),
        *verdict_rows(data, models),
    ]
    rows = [
        (name, value, goal, goal and ("yes" if met else "**no**"))
        for name, value, goal, met in targets
    ]
    tables = (
        Table(("Measure", "Found", "Target", "Met"), rows),
        false_alarm_table(data, models),
        _stage_table(calls),
        Table(
            ("Probability given", "Slices", "Mean probability", "Right"),
            metrics.reliability([call.probability for call in shipped], are_right),
        ),
    )
    return "\n\n".join(map(str, tables))


def _dice_rows(scored: list[Scored]) -> Iterator[Row]:
    volumes = [one for one in scored if one.case.kind == "volumes"]
    pictures = [one for one in scored if one.case.kind == "slices"]
    lung_pairs = (
        (np.stack([plane.lungs > 0 for plane in one.slices]), lung)
        for one in volumes
        if (lung := one.case.lung()) is not None
    )
    yield _at_least("Lung Dice", dice(lung_pairs), 0.98)

    each = [dice([one.opacity_pair]) for one in volumes]
    name = f"Opacity Dice, mean of the volumes ({', '.join(f'{d:.3f}' for d in each)})"
    yield _at_least(name, float(np.mean(each)), 0.87)

    yield _at_least("Opacity Dice, slices", dice(one.opacity_pair for one in pictures), 0.84)
    for name, lesion, goal in (
        ("Ground glass", Lesion.GGO, 0.78),
        ("Consolidation", Lesion.CONSOLIDATION, 0.65),
    ):
        pairs = ((one.lesions == lesion, one.marks == lesion) for one in pictures)
        yield _at_least(f"{name} Dice, slices", dice(pairs), goal)


def _lobe_row(data: Path, models: Models) -> Row:
    scores = lobe_dice(data, models.lobes)
    each = ", ".join(f"{lobe.name} {score:.2f}" for lobe, score in scores.items())
    return _at_least(f"Lobe Dice, mean ({each})", float(np.mean(list(scores.values()))), 0.91)


def stage_calls(scored: list[Scored], models: Models) -> dict[str, list[Call]]:
    """By method, the stage that it gives each slice, beside the rule-derived one.

    It covers every picture, and each slice of a volume with both kinds of lesion drawn.
    """
    calls: dict[str, list[Call]] = {}
    for one in scored:
        lung = one.case.lung()
        if lung is None:
            continue
        for plane, marks, drawn_lung in zip(one.slices, one.marks, lung, strict=True):
            ggo, consolidation = (np.count_nonzero(marks == m) for m in list(Mark)[:2])
            if one.case.kind == "volumes" and not (ggo and consolidation):
                continue
            drawn = Amounts(float(drawn_lung.sum()), float(ggo), float(consolidation))
            truth = rule_stage(drawn.opacity_percent, drawn.consolidation_share)
            for method, given in _stages(plane, models).items():
                calls.setdefault(method, []).append(Call(one.case.patient, truth, *given))
    return calls


def _stages(plane: Slice, models: Models) -> dict[str, tuple[Stage, float]]:
    methods = ("Image alone", SHIPPED_METHOD, "Rule on our masks")
    found = sum(measure(plane).values(), Amounts())
    if not found.lung:
        return dict.fromkeys(methods, (Stage.NONE, 0.0))  # Counted as a miss, never left out.
    from_image, ours = (
        read_image(plane, models.stage_image)[1],
        stage_slices([plane], [found], models)[0],
    )
    stages = (
        (list(Stage)[int(from_image.argmax())], float(from_image.max())),
        (ours.stage, ours.probabilities[ours.stage]),
        (rule_stage(found.opacity_percent, found.consolidation_share), 1.0),
    )
    return dict(zip(methods, stages, strict=True))


def _stage_table(calls: dict[str, list[Call]]) -> Table:
    counts = Counter(call.truth for call in calls[SHIPPED_METHOD])
    rows = []
    for method, made in calls.items():
        (precision, recall), (low, high) = metrics.macro(made), metrics.precision_interval(made)
        scores = metrics.by_class(made)
        rows.append(
            (
                method,
                f"{sum(call.truth == call.given for call in made)} of {len(made)}",
                f"{precision:.3f} ({low:.2f}-{high:.2f})",
                f"{recall:.3f}",
                *(
                    "{:.2f} / {:.2f}".format(*scores[s]).replace("nan", "-") if s in scores else "-"
                    for s in Stage
                ),
            )
        )
    classes = (f"{stage}, n = {counts[stage]}" for stage in Stage)
    return Table(("Method", "Right", "Macro-precision (95%)", "Macro-recall", *classes), rows)


def _at_least(name: str, found: float, goal: float) -> Row:
    return name, f"{found:.4f}", f"at least {goal:.2f}", found >= goal
