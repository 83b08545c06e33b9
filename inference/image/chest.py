"""A volume's slices as one block, which can be cut in any plane."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from inference.image.slices import Slice


class Plane(StrEnum):
    """In the order of the axes that they cross: z, y and x."""

    AXIAL = "axial"
    CORONAL = "coronal"
    SAGITTAL = "sagittal"


@dataclass(frozen=True)
class Chest:
    hu: NDArray[np.int16]  # Upright
    labels: NDArray[np.uint16]  # As in `Slice.labels`
    spacing_mm_zyx: tuple[float, float, float]

    @classmethod
    def of(cls, slices: list[Slice]) -> Self:
        spacing = slices[0].spacing_mm_zyx
        hu, labels = np.stack([s.hu for s in slices]), np.stack([s.labels for s in slices])
        return cls(hu, labels, spacing)

    def cut(self, plane: Plane, index: int) -> Slice:
        """With the head at the top, and the patient's right or front on the left."""
        axis = list(Plane).index(plane)
        hu, labels = (
            self.hu.take([index], axis).squeeze(),
            self.labels.take([index], axis).squeeze(),
        )
        if plane is not Plane.AXIAL:
            hu, labels = hu[::-1].copy(), labels[::-1].copy()
        down_mm, across_mm = np.delete(self.spacing_mm_zyx, axis).tolist()
        return Slice.from_labels(hu, labels, (down_mm, across_mm), self.spacing_mm_zyx[axis])
