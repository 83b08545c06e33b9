"""Every kind of scan through `lungline analyse`, and every kind of file through an upload too."""

import io
import json
import re
import zipfile

import nibabel as nib
import numpy as np
import pytest

from backend.reports.selectors import standing_ct
from backend.scans.models import Scan
from inference import Stage
from inference.cli.analyse import analyse_command
from inference.codes.refusals import Cause
from inference.result import worded
from tests.hospital_scans import LIMITED, REFUSED, SAME, among_other_files, series, white_out
from tests.scans import phantom, phantom_findings, tarred, zipped

pytestmark = [
    pytest.mark.any_database,
    pytest.mark.filterwarnings("ignore::UserWarning"),
]

# An upload keeps files, names and identities. What the pixels hold is all one to it.
ALSO_UPLOADED = (
    "zipped_cd_with_a_dicomdir",
    "whole_study",
    "nifti_in_another_axis_order",
    "enhanced_multi_frame",
    "anonymised_with_no_preamble",
    "one_name_in_three_character_sets",
    "bmp_png_and_jpeg",
    "part_of_the_lungs",
)


@pytest.fixture
def both_ways(world, tmp_path, capsys):
    """The result, or the refusal, after checking that the two ways agree on it."""

    def send(files, upload=True):
        for name, content in files.items():
            (tmp_path / "scan" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "scan" / name).write_bytes(content)
        status = analyse_command([str(tmp_path / "scan"), "--out", str(tmp_path / "out")])
        if not upload:
            return json.loads((tmp_path / "out" / "result.json").read_text())
        scan = world.worked(world.upload_files(files))
        if status:
            assert (status, scan.status, scan.result) == (2, "refused", None)
            assert world.triage.get(f"scans/{scan.pk}/")["problem_code"] in list(Cause)
            assert capsys.readouterr().err.strip() == scan.problem_for(world.triage.user)
            return scan.problem_for(world.triage.user)
        result = json.loads((tmp_path / "out" / "result.json").read_text())
        assert result | {"seconds": 0} == worded(scan.analysis.result) | {"seconds": 0}
        assert "limits" not in scan.analysis.result
        return result

    return send


def centre_of_opacity_lps(folder):
    mask = nib.load(folder / "lesions.nii.gz")
    x, y, z = nib.affines.apply_affine(mask.affine, np.argwhere(np.asarray(mask.dataobj)).mean(0))
    return -x, -y, z


@pytest.mark.parametrize("name", SAME)
def test_it_gives_the_same_result_as_the_clean_series(name, both_ways, tmp_path):
    result, clean = both_ways(SAME[name][0](), name in ALSO_UPLOADED), phantom_findings()
    expected = clean.as_json()
    assert (result["stage"], result["whole_lungs"]) == (expected["stage"], True)
    assert result["opacity_percent"] == pytest.approx(expected["opacity_percent"], abs=0.5)
    assert result["lung_ml"] == pytest.approx(expected["lung_ml"], rel=0.03)
    for side, found in result["sides"].items():
        assert found["opacity_percent"] == pytest.approx(
            expected["sides"][side]["opacity_percent"], abs=1
        )
    centre_zyx = np.argwhere([plane.lesions for plane in clean.scan.slices]).mean(0)
    centre = nib.affines.apply_affine(clean.scan.lps_from_xyz, centre_zyx[::-1])
    assert centre_of_opacity_lps(tmp_path / "out") == pytest.approx(centre, abs=2)


@pytest.mark.parametrize("name", LIMITED)
def test_it_gives_a_result_with_its_limits_stated(name, both_ways):
    build, (limits, expected) = LIMITED[name]
    result = both_ways(build(), name in ALSO_UPLOADED)
    assert set(result["limit_codes"]) == set(limits)
    assert {key: result[key] for key in expected} == expected
    assert result["opacity_percent"] > 5


def test_the_command_refuses_an_x_ray_though_the_app_takes_it(tmp_path, capsys):
    build, cause = REFUSED["x_ray"]
    for name, content in build().items():
        (tmp_path / name).write_bytes(content)
    assert analyse_command([str(tmp_path), "--out", str(tmp_path / "out")]) == 2
    assert re.search(cause, capsys.readouterr().err)


@pytest.mark.parametrize("name", [name for name in REFUSED if name != "x_ray"])
def test_it_is_refused_with_its_cause(name, both_ways):
    build, cause = REFUSED[name]
    assert re.search(cause, both_ways(build()))


def test_white_out_lungs_stay_inside_the_mask_and_score_highest(both_ways):
    result, drawn = both_ways(white_out(), upload=False), phantom(Stage.PROGRESSION)
    assert result["lung_ml"] > 0.85 * np.count_nonzero(drawn.lungs) * drawn.volume.voxel_ml
    assert result["stage"] == "peak"
    assert result["severity_score"] >= 20


def test_staff_see_what_was_skipped_and_get_the_originals_back_byte_for_byte(world):
    files = among_other_files()
    scan = world.worked(world.upload_files(files))
    page = world.triage.page(scan.get_absolute_url())
    assert "Files skipped: 5" in page
    assert "Thumbs.db" in page
    back = zipfile.ZipFile(
        io.BytesIO(world.triage.download(f"/api/v1/scans/{scan.pk}/originals.zip"))
    )
    assert {name: back.read(name) for name in back.namelist()} == files


def test_staff_can_choose_another_series_and_a_signed_report_still_stands(world):
    files = series("Upper", np.s_[30:60]) | series("Whole") | series("Apex", np.s_[60:75])
    first = world.worked(world.upload_files(files))
    assert "it suits the models best" in world.triage.page(first.get_absolute_url())
    numbers = {one["description"]: one["number"] for one in first.result["series"]["others"]}
    assert world.triage.attempt(f"scans/{first.pk}/series/", series=9).status_code == 400

    def choose(scan, name):
        chosen = world.radiologist.post(f"scans/{scan.pk}/series/", series=numbers[name])
        return world.worked(Scan.objects.get(pk=chosen["id"]))

    second = choose(first, "Upper")
    assert (second.result["series"]["description"], second.result["stage"]) == ("Upper", None)
    assert world.worked(first).status == "replaced"
    assert second.get_absolute_url() in world.triage.page(first.get_absolute_url())

    world.sign(second)
    third = choose(second, "Apex")
    assert (world.worked(second).status, third.status) == ("ready", "ready")
    assert world.triage.get("comparisons/")["results"] == []

    world.triage.post(f"scans/{third.pk}/retract/", reason="Wrong patient")
    assert {scan.status for scan in Scan.objects.all()} == {"retracted"}


def test_each_visit_in_an_upload_is_a_scan_of_its_own_and_all_go_if_the_patient_is_wrong(world):
    part = np.s_[40:50]
    visits = series("Now", part, StudyDate="20210320") | series(
        "Then", part, StudyDate="20200320", stage=Stage.NONE
    )
    today = world.worked(world.upload_files({"cd.zip": zipped({"a.tar.gz": tarred(visits)})}))
    earlier = Scan.objects.exclude(pk=today.pk).get()
    assert [(one.status, one.acquired_at.year) for one in (today, earlier)] == [
        ("ready", 2021),
        ("ready", 2020),
    ]
    assert standing_ct(world.episode).scan == today
    assert world.triage.attempt(f"scans/{today.pk}/series/", series=2).status_code == 403

    (original,) = earlier.original_series.all()
    served = world.triage.download(f"/dicomweb/studies/{original.study_uid}")
    assert visits["Then/3"] in served
    assert visits["Now/3"] not in served

    world.triage.post(f"scans/{earlier.pk}/retract/", reason="Wrong patient")
    assert {scan.status for scan in Scan.objects.all()} == {"retracted"}
