"""The kinds of figure that the studies share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score, roc_curve

from inference.writing.rendering import LUNG_WINDOW_HU

Outlined = tuple[NDArray[np.number], NDArray[np.bool_], dict[str, NDArray[np.bool_]]]


@contextmanager
def panels(path: Path, columns: int = 1, rows: int = 1) -> Iterator[Any]:
    figure = Figure((4.2 * columns, 3.8 * rows), layout="constrained")
    yield figure.subplots(rows, columns, squeeze=False)
    figure.savefig(path, dpi=110)


def outlines(path: Path, examples: Sequence[Outlined]) -> None:
    """A row for each slice and a column for each method: its mask in orange, the truth in blue."""
    with panels(path, len(examples[0][2]), len(examples)) as grid:
        for row, (hu, truth, by_method) in zip(grid, examples, strict=True):
            for axes, (method, found) in zip(row, by_method.items(), strict=True):
                axes.imshow(hu, "gray", vmin=LUNG_WINDOW_HU[0], vmax=LUNG_WINDOW_HU[1])
                for mask, colour in ((truth, "tab:blue"), (found, "tab:orange")):
                    if mask.any():
                        axes.contour(mask, [0.5], colors=colour, linewidths=0.8)
                axes.set(title=method, xticks=[], yticks=[])


def roc_curves(path: Path, curves: dict[str, tuple[NDArray[np.bool_], NDArray[np.number]]]) -> None:
    with panels(path) as ((axes,),):
        for name, (truth, scores) in curves.items():
            if 0 < truth.sum() < len(truth):
                label = f"{name} ({roc_auc_score(truth, scores):.2f})"
                axes.plot(*roc_curve(truth, scores)[:2], label=label)
        axes.set(xlabel="1 - specificity", ylabel="Sensitivity")
        axes.legend(title="AUC", fontsize="small")
