"""An image, a mask on it, and the grey levels that texture is counted in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from inference.codes.refusals import Cause, Refusal

BIN_WIDTH = 25.0
MOST_LEVELS = 512


@dataclass(frozen=True)
class Region:
    """Indexed (z, y, x), or (y, x) for a single picture. `bin_width` is in the image's unit.

    Measuring it raises `Refusal` if the mask is empty, covers a value that is not a number, or
    spans over `MOST_LEVELS` bins.
    """

    image: NDArray[np.number]
    mask: NDArray[np.bool_]
    spacing_mm: tuple[float, ...]
    bin_width: float = BIN_WIDTH
    lowest: float | None = None  # Where the first bin starts, if not at the region's minimum

    @cached_property
    def box(self) -> tuple[slice, ...]:
        axes = set(range(self.mask.ndim))
        filled = (np.flatnonzero(self.mask.any(tuple(axes - {axis}))) for axis in sorted(axes))
        return tuple(slice(where[0], where[-1] + 1) for where in filled)

    @cached_property
    def values(self) -> NDArray[np.float64]:
        """Raises `Refusal` if there are none, or if one is not a number."""
        values = self.image[self.mask].astype(float)
        if not (values.size and np.isfinite(values).all()):
            raise Refusal(Cause.MASK_EMPTY)
        return values

    @cached_property
    def grey(self) -> NDArray[np.uint16]:
        """The level of each of `values`, from 1."""
        lowest = self.values.min() if self.lowest is None else self.lowest
        bins = (self.values - lowest) // self.bin_width
        if bins.max() >= MOST_LEVELS:
            raise Refusal(Cause.TOO_MANY_LEVELS, most=MOST_LEVELS)
        return (bins + 1).astype(np.uint16)

    @cached_property
    def levels(self) -> NDArray[np.uint16]:
        """`grey` in its place within `box`, with 0 outside the mask."""
        grey, inside = self.grey, self.mask[self.box]
        levels = np.zeros(inside.shape, np.uint16)
        levels[inside] = grey
        return levels
