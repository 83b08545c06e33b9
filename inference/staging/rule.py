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
    """The stage, from opacity as 0 to 100% of the lung, and consolidation as 0 to 1 of the opacity.

    Under 1% there is none, and under 5% it is early. From 5%, it is peak if at least half is
    consolidated; early if under 15% and under a quarter is consolidated; and otherwise progression.
    """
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
    """The stages that `rule_stage` gives within the margins of these values, in order.

    More than one makes the scan borderline.
    """
    opacities = (opacity_percent * OPACITY_MARGIN**power for power in (-1, 0, 1))
    shares = (consolidation_share + SHARE_MARGIN * step for step in (-1, 0, 1))
    reached = {rule_stage(*near) for near in product(opacities, shares)}
    return [stage for stage in Stage if stage in reached]
