"""The labelled scans, with what the shipped model makes of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from export_models.cases import Case, Mark, is_opacity, load_cases
from export_models.predictions import predict_slices
from inference.bundles.models import Models, load_models
from inference.image.slices import Slice

Mask = NDArray[np.bool_]
Split = Literal["train", "test"]

SHIPPED = "Shipped model"
LEAST_LUNG_PX = 500


@dataclass(frozen=True)
class Subject:
    """Arrays are upright, on the case's own grid."""

    case: Case
    models: Models | None = None  # The shipped ones, unless given

    @cached_property
    def ours(self) -> list[Slice]:
        return predict_slices(self.case, self.models or load_models())

    @cached_property
    def hu(self) -> NDArray[np.int16]:
        return self.case.ct().astype(np.int16) if self.case.kind == "volumes" else self.our("hu")

    @cached_property
    def marks(self) -> NDArray[np.uint8]:
        marks = self.case.marks()
        return np.zeros(self.hu.shape, np.uint8) if marks is None else marks

    @property
    def opacity(self) -> Mask:
        return is_opacity(self.marks)

    def our(self, layer: str) -> NDArray:
        """One array of our slices, such as "lungs", stacked as (z, y, x)."""
        return np.stack([getattr(plane, layer) for plane in self.ours])


@dataclass(frozen=True)
class DrawnSlice:
    """A slice whose lung was drawn, with our own marks on it in `ours`."""

    patient: str
    ours: Slice
    lung: Mask
    marks: NDArray[np.uint8]
    is_picture: bool

    @property
    def is_split(self) -> bool:
        """Whether ground glass and consolidation are drawn apart."""
        has_both = all((self.marks == mark).any() for mark in (Mark.GGO, Mark.CONSOLIDATION))
        return self.is_picture or has_both


def volumes(data: Path, split: Split) -> Iterator[Subject]:
    cases = [case for case in load_cases(data, split) if case.kind == "volumes"]
    return map(Subject, tqdm(cases, split, unit="scan"))


def drawn_slices(data: Path, split: Split) -> list[DrawnSlice]:
    found = []
    for case in tqdm(load_cases(data, split), split, unit="case"):
        if (lungs := case.lung()) is not None:
            subject = Subject(case)
            found += [
                DrawnSlice(case.patient, plane, lung, marks, case.kind == "slices")
                for plane, lung, marks in zip(subject.ours, lungs, subject.marks, strict=True)
                if np.count_nonzero(lung) >= LEAST_LUNG_PX
            ]
    return found


def by_kind(slices: list[DrawnSlice]) -> dict[str, list[int]]:
    """The indices of the slices that are pictures, and of those that come from volumes."""
    kinds = {"slices/": True, "volumes/": False}
    return {k: [n for n, s in enumerate(slices) if s.is_picture == v] for k, v in kinds.items()}
