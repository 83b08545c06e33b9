"""Whether the opacity that would earn a stage is only a mass, or only bands of collapse."""

from inference.codes.limits import Limit
from inference.measuring.amounts import Measured
from inference.measuring.lesions import Focus
from inference.measuring.shapes import shapes_in_pictures, shapes_in_volume
from inference.staging.rule import (
    ANY_STAGE_FROM_PERCENT,
    EARLY_UP_TO_PERCENT,
    Stage,
    stages_within_margin,
)

LEAST_EXPLAINED_SHARE = 0.6  # Of the opacity. What is left must also be too little for a stage.


def pattern_limits(measured: Measured, foci: list[Focus] | None) -> set[Limit]:
    """`ROUND_LESION` or `BANDS` if such shapes explain the opacity, so that it gets no stage.

    They must make up 60% of it, and leave under 1% of the lung opaque. From 15% opacity neither is
    given. `foci` is None for pictures, each of which may show the same round lesion.
    """
    total, slices = measured.total, measured.slices
    could_be = stages_within_margin(total.opacity_percent, total.consolidation_share)
    if could_be == [Stage.NONE] or total.opacity_percent >= EARLY_UP_TO_PERCENT:
        return set()
    if foci is None:
        groups = [list(shapes_in_pictures([plane])) for plane in slices]
    else:
        groups = [list(shapes_in_volume(slices, foci))]
    mass = sum(max((s.amount for s in one if s.is_round_and_solid), default=0) for one in groups)
    bands = sum(shape.amount for one in groups for shape in one if shape.is_band)
    rest = total.opacity - mass - bands
    is_slight = 100 * rest / total.lung < ANY_STAGE_FROM_PERCENT
    if not is_slight or mass + bands < LEAST_EXPLAINED_SHARE * total.opacity:
        return set()
    return {Limit.ROUND_LESION if mass >= bands else Limit.BANDS}
