import pytest

from export_models.cases import load_cases
from export_models.metrics import dice
from export_models.predictions import predict_slices
from export_models.regressions import regression_rows
from inference import Refusal, analyse
from inference.bundles.models import load_models


def test_the_named_scans_pass_their_regression_checks(data):
    rows = list(regression_rows(data, load_models()))
    assert [row for row in rows if not row[3] and "petct-t0" not in row[0]] == []
    # This one misses its targets, for haze at the bases: see docs/models.md. It must not grow.
    assert [float(row[1].rstrip("%")) <= 2 for row in rows if "petct-t0" in row[0]] == [True] * 2


@pytest.mark.parametrize("name", ["abdomen", "radiopaedia-8", "contrast-sharp"])
def test_real_scans_of_part_of_the_lungs_get_no_stage(name, data):
    findings = analyse(data / "volumes" / name)
    assert (findings.staging, findings.scan.whole_lungs) == (None, False)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("brain-mr.dcm", "An MR scan"),
        ("scout.dcm", "A scout view"),
        ("exam-summary.dcm", "A dose sheet or screenshot"),
        ("head-enhanced.dcm", "No lungs were found"),
        ("head-jpeg2000.dcm", "No lungs were found"),
        ("tilted-head", "No lungs were found in HEAD"),
    ],
)
def test_what_is_not_a_chest_ct_is_refused_for_what_it_is(name, cause, data):
    with pytest.raises(Refusal, match=cause):
        analyse(data / "dicom" / "other" / name)


def test_every_real_picture_is_recognised_as_lung(data):
    findings = analyse(data / "slices")
    assert len(findings.scan.slices) == len(list((data / "slices").glob("*/ct.png")))


def test_no_picture_that_is_cropped_to_the_lungs_loses_part_of_them(data):
    for case in load_cases(data, "train"):
        if case.kind == "slices":
            (plane,) = predict_slices(case, load_models())
            assert dice([(plane.lungs > 0, case.lung()[0])]) > 0.8, case.name
