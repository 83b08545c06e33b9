"""The stage as a rule on the shares of the lung. It labels training data and bounds the model."""

from enum import StrEnum
from itertools import product

ANY_STAGE_FROM_PERCENT = 1.0
PEAK_FROM_PERCENT = 5.0
EARLY_UP_TO_PERCENT = 15.0
EARLY_UP_TO_SHARE = 0.25
PEAK_FROM_SHARE = 0.5

# "Near a boundary": opacity within a factor of 1.15 of one, or consolidation within 5 points.
# Two radiologists' masks of one scan differ by more.
OPACITY_MARGIN = 1.15
SHARE_MARGIN = 0.05


class Stage(StrEnum):
    """How far the CT pattern has evolved. It says nothing of urgency."""

    NONE = "none"
    EARLY = "early"
    PROGRESSION = "progression"
    PEAK = "peak"


def rule_stage(opacity_percent: float, consolidation_share: float) -> Stage:
    """`consolidation_share` is of the opacity, from 0 to 1."""
    if opacity_percent < ANY_STAGE_FROM_PERCENT:
        return Stage.NONE
    if opacity_percent < PEAK_FROM_PERCENT:
        return Stage.EARLY
    if consolidation_share >= PEAK_FROM_SHARE:
        return Stage.PEAK
    if opacity_percent < EARLY_UP_TO_PERCENT and consolidation_share < EARLY_UP_TO_SHARE:
        return Stage.EARLY
    return Stage.PROGRESSION


def stages_within_margin(opacity_percent: float, consolidation_share: float) -> list[Stage]:
    """The stages that these shares could mean, in order. More than one makes them borderline."""
    opacities = (opacity_percent * OPACITY_MARGIN**power for power in (-1, 0, 1))
    shares = (consolidation_share + SHARE_MARGIN * step for step in (-1, 0, 1))
    reached = {rule_stage(*near) for near in product(opacities, shares)}
    return [stage for stage in Stage if stage in reached]
