"""Dice, precision and recall, and their uncertainty."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from inference.staging.rule import Stage

T = TypeVar("T")

BOOTSTRAP_DRAWS = 2000
REGION_OVER_MM3 = 200
BANDS = (0, 0.6, 0.75, 0.9, 1)  # Of probability


def dice(pairs: Iterable[tuple[NDArray[np.bool_], NDArray[np.bool_]]]) -> float:
    """Dice from 0 to 1, pooled over all (found, drawn) pairs. NaN if every mask is empty."""
    overlap = size = 0
    for found, drawn in pairs:
        overlap += int(np.count_nonzero(found & drawn))
        size += int(np.count_nonzero(found) + np.count_nonzero(drawn))
    return 2 * overlap / size if size else float("nan")


@dataclass(frozen=True)
class Call:
    """One slice's rule-derived stage, and the stage that a method gave it."""

    patient: str
    truth: Stage
    given: Stage
    probability: float = 1.0  # That the method gave it


def by_class(calls: list[Call]) -> dict[Stage, tuple[float, float]]:
    """Precision and recall of each stage that is true of some slice or given to one.

    A stage that is never given has precision 0, and one that is never true has recall NaN.
    """
    scores = {}
    for stage in Stage:
        right = sum(call.truth == call.given == stage for call in calls)
        given = sum(call.given == stage for call in calls)
        true = sum(call.truth == stage for call in calls)
        if given or true:
            scores[stage] = (right / max(given, 1), right / true if true else float("nan"))
    return scores


def macro(calls: list[Call]) -> tuple[float, float]:
    """Precision and recall, each as the mean over the stages of `by_class`."""
    precision, recall = np.nanmean(list(by_class(calls).values()), axis=0)
    return float(precision), float(recall)


def precision_interval(calls: list[Call]) -> tuple[float, float]:
    """The 95% bootstrap interval of the macro-precision, drawing whole patients."""
    by_patient = defaultdict(list)
    for call in calls:
        by_patient[call.patient].append(call)
    return interval(list(by_patient.values()), lambda drawn: macro(drawn)[0])


def interval(patients: list[list[T]], statistic: Callable[[list[T]], Any]) -> tuple[float, float]:
    """The 95% bootstrap interval of a statistic, drawing whole patients."""
    draws = np.random.default_rng(0).integers(len(patients), size=(BOOTSTRAP_DRAWS, len(patients)))
    scores = [statistic([one for index in draw for one in patients[index]]) for draw in draws]
    low, high = np.percentile(scores, [2.5, 97.5])
    return float(low), float(high)


def reliability(probabilities: list[float], are_right: list[bool]) -> list[tuple[object, ...]]:
    """For each band of probability that occurs: its calls, their mean, and the share right."""
    given, right = np.array(probabilities), np.array(are_right)
    bands = np.digitize(given, BANDS[1:-1])
    return [
        (
            f"{BANDS[band]:.0%} to {BANDS[band + 1]:.0%}",
            int(np.count_nonzero(bands == band)),
            f"{given[bands == band].mean():.0%}",
            f"{right[bands == band].mean():.0%}",
        )
        for band in np.unique(bands)
    ]


def detections(
    found: NDArray[np.bool_], drawn: NDArray[np.bool_], voxel_mm3: float
) -> tuple[int, int, int]:
    """Of regions over 200 mm³: how many are drawn, how many of those found, and how many false."""

    def touching(mask: NDArray[np.bool_], other: NDArray[np.bool_]) -> NDArray[np.bool_]:
        pieces, count = ndimage.label(mask)
        sizes, shared = (np.bincount(pieces[m], minlength=count + 1)[1:] for m in (mask, other))
        return np.asarray(shared[sizes * voxel_mm3 > REGION_OVER_MM3] > 0)

    hits = touching(drawn, found)
    return len(hits), int(hits.sum()), int((~touching(found, drawn)).sum())
