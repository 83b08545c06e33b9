"""A segmented slice: the unit that is measured, fused, staged and shown."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

# All of a pixel's masks in one word: side in bits 0-1, lesion in 2-3, lobe in 4-6, vessel in 7,
# the side of any fluid in 8-9, and that of any free air in 10-11.
LESION_BIT, LOBE_BIT, VESSEL_BIT, FLUID_BIT, AIR_BIT = 2, 4, 7, 8, 10


class Plane(StrEnum):
    """In the order of the axes that they cross: z, y and x."""

    AXIAL = "axial"
    CORONAL = "coronal"
    SAGITTAL = "sagittal"


@dataclass(frozen=True)
class Slice:
    """Upright, at the scan's own pixel size. For a picture, HU and size are estimates."""

    hu: NDArray[np.int16]
    lungs: NDArray[np.uint8]  # 0, or a `Side`
    lesions: NDArray[np.uint8]  # 0, or a `Lesion`; always inside the lungs
    lobes: NDArray[np.uint8]  # A `Lobe` wherever there is lung, or 0 throughout
    vessels: NDArray[np.uint8]  # 1 in a main vessel, which is lung and never a lesion
    fluid: NDArray[np.uint8]  # 0, or a `Side`; never inside the lungs
    free_air: NDArray[np.uint8]  # The same, for air with no lung markings
    pixel_mm_yx: tuple[float, float]
    thickness_mm: float | None = None  # None for a picture

    @classmethod
    def unmarked(cls, hu: NDArray[np.int16], pixel_mm_yx: tuple[float, float]) -> Self:
        nothing = np.zeros(hu.shape, np.uint8)
        nothing.flags.writeable = False
        return cls(hu, nothing, nothing, nothing, nothing, nothing, nothing, pixel_mm_yx)

    @classmethod
    def from_labels(
        cls,
        hu: NDArray[np.int16],
        labels: NDArray[np.unsignedinteger],
        pixel_mm_yx: tuple[float, float],
        thickness_mm: float | None,
    ) -> Self:
        """A slice whose masks are unpacked from `labels`: the reverse of the property."""
        low, high = labels.astype(np.uint8), (labels >> np.uint16(FLUID_BIT)).astype(np.uint8)
        in_lung = (low & 3, low >> LESION_BIT & 3, low >> LOBE_BIT & 7, low >> VESSEL_BIT)
        masks = (*in_lung, high & 3, high >> AIR_BIT - FLUID_BIT)
        return cls(hu, *masks, pixel_mm_yx, thickness_mm)  # type: ignore[arg-type]

    def cleared(self) -> Self:
        """The same slice with nothing marked."""
        return replace(self.unmarked(self.hu, self.pixel_mm_yx), thickness_mm=self.thickness_mm)

    @property
    def labels(self) -> NDArray[np.uint16]:
        """All of the masks in one array, packed as the `_BIT` constants say."""
        packed = self.lungs | self.lesions << LESION_BIT | self.lobes << LOBE_BIT
        packed |= self.vessels << VESSEL_BIT
        in_pleura = self.fluid | self.free_air << AIR_BIT - FLUID_BIT
        return np.asarray(in_pleura.astype(np.uint16) << FLUID_BIT | packed, np.uint16)

    @property
    def chest(self) -> NDArray[np.uint8]:
        """The `Side` of all that is marked: lung, fluid or free air."""
        return self.lungs | self.fluid | self.free_air

    @property
    def spacing_mm_zyx(self) -> tuple[float, float, float]:
        """Raises `ValueError` for a picture."""
        if self.thickness_mm is None:
            raise ValueError("Pictures do not make a volume.")
        return (self.thickness_mm, *self.pixel_mm_yx)

    @property
    def per_pixel(self) -> float:
        """A pixel's volume in mL. For a picture it is an estimated area, good only as a weight."""
        return self.pixel_mm_yx[0] * self.pixel_mm_yx[1] * (self.thickness_mm or 1) / 1000
