import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from export_models.follow_up.evaluate import landmark_rows, verdict_rows
from export_models.follow_up.simulate import as_study
from inference import Limit, Stage
from inference.bundles.models import load_models
from inference.cli.compare import compare_command
from inference.codes.limits import ChangeLimit
from inference.follow_up import Verdict, compare
from inference.follow_up.change import judge
from inference.follow_up.comparability import obstacles
from inference.follow_up.grids import warp
from inference.follow_up.pairing import Course, name_course
from tests.scans import as_nifti, datasets, phantom, phantom_findings, save

OPPOSITE = {Course.NEW: Course.RESOLVED, Course.GROWN: Course.SHRUNK, Course.STABLE: Course.STABLE}


@given(st.tuples(*[st.integers(2, 9)] * 3), st.integers(0, 1000))
def test_our_warp_is_scipys(shape, seed):
    rng = np.random.default_rng(seed)
    image, shift = rng.random((1, *shape), "f4"), 3 * rng.standard_normal((3, *shape), "f4")
    expected = ndimage.map_coordinates(image[0], np.indices(shape) + shift, order=1, mode="nearest")
    np.testing.assert_allclose(warp(image, shift)[0], expected, atol=0.04)  # OpenCV steps by 1/32.


@given(st.floats(0, 50), st.floats(0.21, 50), st.floats(-400, 400))
def test_swapping_the_scans_swaps_a_lesions_course(smaller, larger, change_hu):
    smaller, larger = sorted((smaller, larger))
    assert (
        name_course(larger, smaller, -change_hu)
        is OPPOSITE[name_course(smaller, larger, change_hu)]
    )


def test_a_lesion_that_only_the_mask_sees_is_not_new():
    assert (name_course(0, 2, 10), name_course(0, 2, 200)) == (Course.STABLE, Course.NEW)


@pytest.mark.parametrize(
    ("opacity", "consolidation", "verdict"),
    [
        (20, -20, "no clear change"),
        (21, 0, "worse"),
        (0, 21, "worse"),
        (-21, 0, "better"),
        (-21, 21, "no clear change"),
        (21, -21, "no clear change"),
    ],
)
def test_the_verdict_goes_by_the_band_and_is_unclear_when_mixed(opacity, consolidation, verdict):
    assert judge(opacity, opacity, consolidation, band=20)[0] == verdict


@pytest.mark.parametrize("borne_out", [15, -100])
def test_a_change_in_the_marks_alone_is_no_clear_change(borne_out):
    assert judge(100, borne_out, 0, band=20) == (Verdict.NO_CLEAR_CHANGE, [ChangeLimit.MARKS_ONLY])


@pytest.mark.parametrize(
    ("difference", "obstacle"),
    [
        ({"limit_codes": [Limit.CONTRAST]}, ChangeLimit.CONTRAST),
        ({"limit_codes": [Limit.SHARP_KERNEL]}, ChangeLimit.KERNEL),
        ({"limit_codes": [Limit.CHILD]}, ChangeLimit.CHILD),
        ({"lung_ml": 1000}, ChangeLimit.BREATH),
        ({"models": {"segmentation": "other"}}, ChangeLimit.MODELS),
        ({"limit_codes": [Limit.SIDES_UNKNOWN]}, ChangeLimit.NO_STAGE),
        ({"whole_lungs": False}, ChangeLimit.NOT_WHOLE),
    ],
)
def test_unalike_scans_say_why_they_are_not_comparable(difference, obstacle):
    result = phantom_findings().result()
    assert obstacles(result, result) == []
    assert obstacles(result, result | difference) == [obstacle]


def test_scans_that_are_not_comparable_get_pictures_and_no_numbers():
    study = as_study(phantom_findings())
    with_contrast = replace(study, result=study.result | {"limit_codes": [Limit.CONTRAST]})
    change = compare(study, with_contrast).as_json()
    assert (change["verdict"], change["opacity_change_ml"]) == (Verdict.NOT_COMPARABLE, None)
    assert change["earlier_slices"] == list(range(len(study.slices)))


def test_the_command_compares_across_formats_and_refuses_two_patients(tmp_path, capsys):
    early, out = save(datasets(Stage.EARLY), tmp_path / "early"), tmp_path / "out"
    nib.save(as_nifti(phantom(Stage.PROGRESSION).volume), tmp_path / "later.nii")
    assert compare_command([str(early), str(tmp_path / "later.nii"), "--out", str(out)]) == 0
    change = json.loads((out / "change.json").read_text())
    assert (change["verdict"], change["lesions"][0]["course"]) == ("worse", "grown")
    assert change["opacity_change_ml"] > 300
    assert (out / "heat-map.png").exists()

    stranger = datasets()
    for dataset in stranger:
        dataset.PatientID = "R-200"
    assert (
        compare_command([str(early), str(save(stranger, tmp_path / "x")), "--out", str(out)]) == 2
    )
    assert "more than one patient" in capsys.readouterr().err
    assert list(out.iterdir()) == []


def test_real_follow_up_scans_register_and_get_the_right_verdicts(data):
    rows = [*landmark_rows(data), *verdict_rows(data, load_models())]
    assert [row for row in rows if not row[3]] == []


def test_the_command_orders_two_scans_across_a_clock_change(tmp_path, capsys):
    def taken(time, offset):
        tags = {"AcquisitionDateTime": f"20211031{time}", "TimezoneOffsetFromUTC": offset}
        return str(save(datasets(part=slice(36, 48), **tags), tmp_path / f"{time}{offset}"))

    summer, winter, out = taken("0245", "+0200"), taken("0215", "+0100"), ["--out", str(tmp_path)]
    assert compare_command([summer, winter, *out]) == 0
    for in_reverse in ([winter, summer], [summer, taken("0215", "")]):
        assert compare_command([*in_reverse, *out]) == 2
        assert "Give the earlier one first" in capsys.readouterr().err
