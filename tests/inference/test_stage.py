import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.bundles.models import load_models
from inference.measuring.amounts import Amounts
from inference.staging.model import decide
from inference.staging.rule import Stage, rule_stage, stages_within_margin

percents, shares = st.floats(0, 100), st.floats(0, 1)


@pytest.mark.parametrize(
    ("opacity", "share", "stage"),
    [
        (0, 0, "none"),
        (0.99, 1, "none"),
        (1, 1, "early"),
        (4.99, 1, "early"),
        (5, 0.5, "peak"),
        (5, 0.49, "progression"),
        (5, 0.25, "progression"),
        (14.99, 0.24, "early"),
        (15, 0, "progression"),
        (100, 0.5, "peak"),
    ],
)
def test_the_rule_at_each_boundary(opacity, share, stage):
    assert rule_stage(opacity, share) == stage


@given(percents, shares, st.lists(st.floats(0, 1), min_size=4, max_size=4))
def test_no_model_output_contradicts_the_shares_unless_called_borderline(opacity, share, output):
    amounts = Amounts(100, opacity * (1 - share), opacity * share)
    staging = decide(np.array(output), amounts)

    by_rule = rule_stage(amounts.opacity_percent, amounts.consolidation_share)
    assert staging.stage == by_rule or {staging.stage, by_rule} <= set(staging.borderline_between)
    assert staging.probabilities[staging.stage] == max(staging.probabilities.values())
    assert sum(staging.probabilities.values()) == pytest.approx(1)


def test_only_shares_near_a_boundary_are_borderline():
    assert stages_within_margin(14.5, 0.1) == [Stage.EARLY, Stage.PROGRESSION]
    assert stages_within_margin(30, 0.48) == [Stage.PROGRESSION, Stage.PEAK]
    assert stages_within_margin(30, 0.1) == [Stage.PROGRESSION]


@given(percents, shares, st.integers(0, 99))
def test_the_shipped_head_gives_probabilities(opacity, share, seed):
    features = np.random.default_rng(seed).uniform(0, 5, (1, 64)).astype("f4")
    head = load_models().stage_head
    (chances,) = head.run(features=features, shares=np.array([[opacity, share]], "f4"))
    assert chances.min() > -1e-6
    assert chances.sum() == pytest.approx(1, abs=1e-4)
