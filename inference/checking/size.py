"""Is this chest an adult's, and can its voxel size be true?"""

import numpy as np

from inference.codes.refusals import Cause, Refusal
from inference.image.extent import extent
from inference.image.slabs import Slabs
from inference.image.slices import Slice
from inference.measuring.amounts import Measured

ADULT_FROM_YEARS = 18
# Across both lungs, inside the ribs. Disease and breath hardly change it.
LEAST_ADULT_WIDTH_MM = 205
LEAST_ADULT_ML = 1400  # With fluid and free air. A small adult who has breathed out has more.
# The greatest width in mm, and the least and greatest ratio of height to width.
POSSIBLE = (400, 0.33, 1.6)
USUAL = (330, 0.55, 1.25)  # Stricter, for voxels of exactly 1 mm, which a lost header leaves
SCANNER_MATRIX = (512, 512)  # At 1 mm this is wider than a scanner sees.


def chest_size_mm(slices: list[Slice]) -> tuple[float, float]:
    """The width and height of the lungs with any fluid or free air."""
    heights, (_rows, columns) = extent([plane.chest for plane in slices])
    thickness_mm, _, column_mm = slices[0].spacing_mm_zyx
    return (columns.stop - columns.start) * column_mm, len(heights) * thickness_mm


def is_childs_age(age_years: float | None) -> bool:
    return age_years is not None and age_years < ADULT_FROM_YEARS


def is_child_sized(measured: Measured) -> bool:
    """Whether the chest is narrower, or holds less, than any adult's. It needs whole lungs."""
    is_narrow = chest_size_mm(measured.slices)[0] < LEAST_ADULT_WIDTH_MM
    total = measured.total
    return is_narrow or total.lung + total.fluid + total.free_air < LEAST_ADULT_ML


def check_proportions(slabs: Slabs, slices: list[Slice], *, is_whole: bool) -> None:
    """Raises `Refusal` if the voxel size gives the chest an impossible width or shape.

    The shape is judged only if `is_whole`: if no part of the lungs is cut off.
    """
    width_mm, height_mm = chest_size_mm(slices)
    may_be_reset = np.allclose(slabs.grid.spacing_mm_zyx, 1, atol=1e-6)
    most_width_mm, flattest, tallest = USUAL if may_be_reset else POSSIBLE
    if (
        width_mm > most_width_mm
        or (is_whole and not flattest < height_mm / width_mm < tallest)
        or (may_be_reset and slabs.hu[0].shape == SCANNER_MATRIX)
    ):
        raise Refusal(Cause.PROPORTIONS, width=round(width_mm), height=round(height_mm))
