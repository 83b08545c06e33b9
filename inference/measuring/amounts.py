"""How much of the lung is ground glass and consolidation, and what lies in the pleura."""

from dataclasses import dataclass
from functools import cached_property
from operator import add

import numpy as np

from inference.image.extent import bounding_box
from inference.image.labels import Lesion, Side
from inference.image.slices import Slice
from inference.parallel import parallel_map


@dataclass(frozen=True)
class Amounts:
    """Lung, and the lesions within it, in any one unit. Percentages need some lung."""

    lung: float = 0.0
    ggo: float = 0.0
    consolidation: float = 0.0
    fluid: float = 0.0
    free_air: float = 0.0

    def __add__(self, other: "Amounts") -> "Amounts":
        return Amounts(*map(add, vars(self).values(), vars(other).values()))

    @property
    def opacity(self) -> float:
        return self.ggo + self.consolidation

    @property
    def opacity_percent(self) -> float:
        return 100 * self.opacity / self.lung

    @property
    def ggo_percent(self) -> float:
        return 100 * self.ggo / self.lung

    @property
    def consolidation_percent(self) -> float:
        return 100 * self.consolidation / self.lung

    @property
    def consolidation_share(self) -> float:
        """Of the opacity, from 0 to 1."""
        return self.consolidation / self.opacity if self.opacity else 0.0


def measure(plane: Slice) -> dict[Side, Amounts]:
    """The amounts on each side of one slice: mL in a volume, and no real unit in a picture."""
    box = bounding_box(plane.chest)
    lungs, lesions = plane.lungs[box], plane.lesions[box]
    amounts = {}
    for side in Side:
        lung = lungs == side.value
        beside = (mask[box] == side.value for mask in (plane.fluid, plane.free_air))
        masks = (lung, *(lung & (lesions == kind.value) for kind in Lesion), *beside)
        amounts[side] = Amounts(*(plane.per_pixel * int(np.count_nonzero(m)) for m in masks))
    return amounts


@dataclass(frozen=True)
class Measured:
    """Slices with their amounts. They run from feet to head, or for pictures in file order."""

    slices: list[Slice]
    amounts: list[dict[Side, Amounts]]  # By slice: mL in a volume, and no real unit in pictures

    @property
    def is_volume(self) -> bool:
        return self.slices[0].thickness_mm is not None

    def lung(self, side: Side) -> Amounts:
        """One side's amounts, summed over all slices."""
        return sum((by_side[side] for by_side in self.amounts), Amounts())

    @cached_property
    def total(self) -> Amounts:
        return self.lung(Side.RIGHT) + self.lung(Side.LEFT)

    @cached_property
    def slice_totals(self) -> list[Amounts]:
        return [sum(by_side.values(), Amounts()) for by_side in self.amounts]


def measure_all(slices: list[Slice]) -> Measured:
    return Measured(slices, list(parallel_map(measure, slices)))
