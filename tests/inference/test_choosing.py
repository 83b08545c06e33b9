"""Of several visits, breaths and passes in one upload, the right one is analysed."""

from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import Dataset
from scipy import ndimage

from inference import Limit, Refusal, Stage, analyse
from inference.codes.reasons import Choice, Skip
from inference.codes.refusals import Cause
from inference.reading.identity import Identity
from inference.reading.opening import open_scan
from tests.lungs import as_series, breathed_out, hu_of
from tests.rewrites import enhanced, set_pixels
from tests.scans import datasets, new_study, phantom_findings, save

FEW = np.s_[40:46]
TODAY, LAST_YEAR = {"StudyDate": "20240320"}, {"StudyDate": "20230320"}


def refusal_of(folder):
    with pytest.raises(Refusal) as refusal:
        analyse(folder)
    return refusal.value


def assert_is_the_clean_series(findings):
    assert findings.result()["lobes"] == phantom_findings().result()["lobes"]


def test_of_two_visits_the_newer_is_analysed_even_if_only_the_older_is_whole(tmp_path):
    save(new_study(stage=Stage.NONE, **LAST_YEAR) + new_study(part=np.s_[30:60], **TODAY), tmp_path)
    today, earlier = analyse(tmp_path), analyse(tmp_path, visit=2)
    assert today.result()["series"]["acquired_at"].startswith("2024")
    assert (today.staging, earlier.staging.stage) == (None, Stage.NONE)
    assert Limit.OTHER_VISITS in today.limits


def test_last_years_scan_never_stands_in_for_todays_damaged_one(tmp_path):
    today = new_study(part=FEW, **TODAY)
    today[2].PixelData = bytes(len(today[2].PixelData))
    assert refusal_of(save(today + new_study(**LAST_YEAR), tmp_path)).code == Cause.BLANK


NOBODY = {"PatientName": "Anonymized^Patient", "PatientID": "0000", "PatientBirthDate": ""}


@pytest.mark.parametrize(
    ("first", "second"),
    [({}, {}), (NOBODY | TODAY, NOBODY | LAST_YEAR), (TODAY, LAST_YEAR | {"PatientSex": "M"})],
)
def test_studies_that_may_be_two_peoples_or_have_no_order_are_refused(first, second, tmp_path):
    save(new_study(part=FEW, **first) + new_study(part=FEW, **second), tmp_path)
    assert refusal_of(tmp_path).code == Cause.TWO_STUDIES


@pytest.mark.parametrize(
    ("identity", "is_anonymous"),
    [
        (Identity("", "Anon"), True),
        (Identity("ANONYMOUS", "Doe^Jane"), True),
        (Identity("", "Anonymous", date(1900, 1, 1)), True),
        (Identity("anon-17"), False),
        (Identity("", "Doe^Jane", date(1970, 1, 1)), False),
    ],
)
def test_a_placeholder_is_not_an_identity(identity, is_anonymous):
    assert identity.is_anonymous == is_anonymous


def test_studies_minutes_apart_are_one_visit(tmp_path):
    chest, belly = (new_study(part=FEW, StudyTime=time, **TODAY) for time in ("1000", "1004"))
    with open_scan(save(chest + belly, tmp_path)) as source:
        assert [series.visit for series in source.candidates] == [1, 1]


def test_the_deeper_breath_is_chosen_and_a_refused_series_does_not_refuse_the_study(tmp_path):
    clean = datasets()
    study = {"StudyInstanceUID": clean[0].StudyInstanceUID}
    unnamed_mip = as_series(ndimage.maximum_filter1d(hu_of(), 3, 0), **study)
    findings = analyse(save(unnamed_mip + as_series(breathed_out(), **study) + clean, tmp_path))
    assert_is_the_clean_series(findings)
    assert (findings.choice, findings.skipped["0"]) == (Choice.BREATH, Skip.REFUSED)


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.integers(0, 20), st.integers(12, 30), st.booleans()), min_size=1, max_size=3
    ),
    st.booleans(),
    st.randoms(),
)
def test_overlapping_passes_in_one_series_are_never_mixed(
    tmp_path_factory, passes, are_numbered, chance
):
    (template,), files = datasets(part=np.s_[:1]), []
    for number, (start, count, is_downwards) in enumerate(passes):
        for step in range(count)[:: -1 if is_downwards else 1]:
            one = Dataset(dict(template.items()))
            one.file_meta, one.preamble = template.file_meta, template.preamble
            one.add_new("ImagePositionPatient", "DS", [0, 0, start + number / 4 + 4 * step])
            one.add_new("InstanceNumber", "IS", len(files))
            one.add_new("AcquisitionNumber", "IS", number * are_numbered)
            del one.PixelData
            set_pixels(one, np.array([[100 * number, 999]] * 2, "u2"))
            files.append(one)
    chance.shuffle(files)
    with open_scan(save(files, tmp_path_factory.mktemp("passes"))) as source:
        assert len(source.candidates) == len(passes)
        lengths = sorted(series.slices for series in source.candidates)
    # Where the table turns round, the slice at the turn could belong to either pass.
    assert lengths == pytest.approx(
        sorted(count for _, count, _ in passes), abs=0 if are_numbered else 2
    )


def test_acquisitions_that_follow_one_another_are_one_series(tmp_path):
    slices = datasets(part=np.s_[30:60])
    for number, dataset in enumerate(slices):
        dataset.AcquisitionNumber = 9 - number // 8
    with open_scan(save(slices, tmp_path)) as source:
        assert [series.slices for series in source.candidates] == [30]


@pytest.mark.parametrize(
    ("tags", "found"),
    [
        ({"ImageType": ["DERIVED", "SECONDARY", "MIP"]}, Skip.MIP),
        ({"SeriesDescription": "Lunge MinIP 8mm", "SliceThickness": 8}, Skip.MINIP),
        ({"RescaleType": "MGML"}, Skip.MATERIAL_MAP),
        ({"NumberOfFrames": 6}, Skip.UNPLACED_FRAMES),
    ],
)
def test_what_a_header_says_is_not_true_slices_is_named(tags, found, tmp_path):
    assert refusal_of(save(datasets(part=FEW, **tags), tmp_path)).values == {"found": found}


@pytest.mark.parametrize("tags", [{"SeriesDescription": "Thins for MIP"}, {"RescaleType": "US"}])
def test_true_slices_are_not_refused_for_their_names(tags, tmp_path):
    with open_scan(save(datasets(part=FEW, **tags), tmp_path)) as source:
        assert not source.skipped


def test_contrast_and_kernel_are_read_from_an_enhanced_files_groups(tmp_path):
    whole, kernel, usage = enhanced(datasets(part=FEW)), Dataset(), Dataset()
    kernel.ConvolutionKernel, usage.ContrastBolusAgentAdministered = "B80f", "YES"
    whole.SharedFunctionalGroupsSequence[0].CTReconstructionSequence = [kernel]
    whole.PerFrameFunctionalGroupsSequence[0].ContrastBolusUsageSequence = [usage]
    with open_scan(save([whole], tmp_path)) as source:
        assert source.candidates[0].limits == (Limit.CONTRAST, Limit.SHARP_KERNEL)
