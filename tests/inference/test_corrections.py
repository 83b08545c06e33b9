import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.image.labels import Lesion, Lobe, Side
from inference.segmentation.corrections import FLUID_BRUSH, Stroke, corrected
from tests.scans import phantom_findings

IN_RIGHT_LUNG, IN_CHEST_WALL = [85, 130], [30, 144]
POINTS = st.lists(st.lists(st.floats(-50, 340), min_size=2, max_size=2), min_size=1, max_size=4)
STROKES = st.builds(
    Stroke,
    st.just(0),
    st.sampled_from([0, 1, 2, FLUID_BRUSH]),
    st.floats(0.5, 50),
    POINTS,
    st.booleans(),
)


@pytest.fixture(scope="module")
def plane():
    return phantom_findings().scan.slices[55]


@given(strokes=st.lists(STROKES, max_size=4))
def test_after_any_strokes_lesions_lie_in_lobes_and_lobes_fill_the_lungs(plane, strokes):
    before, after = plane.labels, corrected(plane, strokes)
    np.testing.assert_array_equal(np.array([0, *(x.side for x in Lobe)])[after.lobes], after.lungs)
    assert not after.lesions[(after.lungs == 0) | (after.vessels > 0)].any()
    assert not (after.fluid * after.lungs).any()
    if not any(stroke.moves_outline or stroke.lesion == FLUID_BRUSH for stroke in strokes):
        np.testing.assert_array_equal(after.lungs, plane.lungs)
    np.testing.assert_array_equal(plane.labels, before)


def test_a_dab_covers_its_own_area_and_the_last_stroke_wins(plane):
    wipe, dab = (
        Stroke(0, 0, 50, [IN_RIGHT_LUNG]),
        Stroke(0, Lesion.CONSOLIDATION, 15, [IN_RIGHT_LUNG]),
    )
    added = corrected(plane, [wipe, dab]).lesions != corrected(plane, [dab, wipe]).lesions
    assert added.sum() * np.prod(plane.pixel_mm_yx) == pytest.approx(np.pi * 15**2, rel=0.1)
    assert np.argwhere(added).mean(0)[::-1] == pytest.approx(IN_RIGHT_LUNG, abs=0.5)


@pytest.mark.parametrize(("moves_outline", "side"), [(False, 0), (True, Side.RIGHT)])
def test_paint_leaves_the_lung_only_when_asked_to(plane, moves_outline, side):
    after = corrected(plane, [Stroke(0, Lesion.CONSOLIDATION, 5, [IN_CHEST_WALL], moves_outline)])
    assert after.lungs[tuple(IN_CHEST_WALL[::-1])] == side


@pytest.mark.parametrize(
    ("then", "lung", "lesion"), [(0, 0, 0), (Lesion.CONSOLIDATION, Side.RIGHT, 2)]
)
def test_painted_fluid_leaves_the_lung_and_can_be_erased_or_made_lung(plane, then, lung, lesion):
    at, fluid = tuple(IN_RIGHT_LUNG[::-1]), Stroke(0, FLUID_BRUSH, 9, [IN_RIGHT_LUNG])
    wet = corrected(plane, [fluid])
    assert (wet.fluid[at], wet.lungs[at], wet.lobes[at]) == (Side.RIGHT, 0, 0)
    after = corrected(plane, [fluid, Stroke(0, then, 5, [IN_RIGHT_LUNG])])
    assert (after.fluid[at], after.lungs[at], after.lesions[at]) == (0, lung, lesion)
