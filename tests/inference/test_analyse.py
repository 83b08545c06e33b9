"""The whole pipeline, with the shipped models, on the phantom."""

import json
import shutil
from dataclasses import replace

import cv2
import nibabel as nib
import numpy as np
import pytest
from pydicom import uid
from skimage import data as photographs

from inference import Limit, Refusal, Stage, analyse, write_outputs
from inference.bundles.models import SHIPPED, load_models
from inference.codes.reasons import Choice
from inference.image.labels import Side
from inference.writing.rendering import original
from tests.scans import as_nifti, datasets, phantom, phantom_findings, save

VOLUME = phantom(Stage.PROGRESSION).volume


def analyse_voxels(hu_ijk, folder):
    nib.save(as_nifti(replace(VOLUME, hu=hu_ijk)), folder / "ct.nii")
    return analyse(folder / "ct.nii")


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


@pytest.mark.parametrize("stage", Stage)
def test_the_phantom_shows_each_stage(stage):
    findings, drawn = phantom_findings(stage), phantom(stage)
    assert findings.staging.stage == stage
    assert findings.limits == []
    lungs = np.stack([plane.lungs for plane in findings.scan.slices])
    for side in Side:
        assert dice(lungs == side, drawn.lungs == side) > 0.9


@pytest.mark.parametrize("axes", ["RAS", "SLP", "AIR"])
def test_masks_come_back_on_the_grid_of_a_nifti_in_any_axis_order(axes, tmp_path):
    image, turn = as_nifti(VOLUME), nib.orientations
    image = image.as_reoriented(
        turn.ornt_transform(turn.io_orientation(image.affine), turn.axcodes2ornt(axes))
    )
    nib.save(image, tmp_path / "ct.nii.gz")
    write_outputs(analyse(tmp_path / "ct.nii.gz"), tmp_path / "out")
    write_outputs(phantom_findings(), tmp_path / "dicom")

    for name in ("lungs.nii.gz", "lesions.nii.gz", "lobes.nii.gz"):
        mask = nib.load(tmp_path / "out" / name)
        assert mask.shape == image.shape
        np.testing.assert_allclose(mask.affine, image.affine)
        same = [nib.as_closest_canonical(m) for m in (mask, nib.load(tmp_path / "dicom" / name))]
        np.testing.assert_array_equal(same[0].dataobj, same[1].dataobj)

    lungs = nib.load(tmp_path / "out" / "lungs.nii.gz")
    right_lung = np.argwhere(np.asarray(lungs.dataobj) == Side.RIGHT).mean(0)
    assert nib.affines.apply_affine(lungs.affine, right_lung)[0] > 30  # NIfTI's x runs rightwards.


def test_the_result_is_what_the_written_masks_measure(tmp_path):
    write_outputs(phantom_findings(), tmp_path)
    result = json.loads((tmp_path / "result.json").read_text())
    lungs, lesions = (nib.load(tmp_path / f"{n}.nii.gz").get_fdata() for n in ("lungs", "lesions"))
    assert result["lung_ml"] == pytest.approx((lungs > 0).sum() * 1.25**2 * 3 / 1000, abs=0.1)
    assert result["ggo_percent"] == pytest.approx(
        100 * (lesions == 1).sum() / (lungs > 0).sum(), abs=0.01
    )
    assert not lesions[lungs == 0].any()
    assert "Zorrilla" not in json.dumps(result)


def test_thin_slices_give_the_same_result(tmp_path):
    affine = VOLUME.lps_from_ijk @ np.diag([1, 1, 1 / 3, 1])
    thin = replace(VOLUME, hu=VOLUME.hu.repeat(3, axis=2), lps_from_ijk=affine)
    nib.save(as_nifti(thin), tmp_path / "ct.nii")
    found, expected = analyse(tmp_path).scan.total, phantom_findings().scan.total
    assert found.lung == pytest.approx(expected.lung, rel=1e-3)
    assert found.opacity_percent == pytest.approx(expected.opacity_percent, abs=0.01)


@pytest.mark.parametrize(
    ("part", "limit"),
    [
        (np.s_[:, :, 30:], Limit.BASES_CUT),
        (np.s_[:, :, :65], Limit.APEX_CUT),
        (np.s_[70:220, :, :], Limit.SIDES_CUT),
        (np.s_[:, :, 50:51], Limit.APEX_CUT),
    ],
)
def test_part_of_the_lungs_gets_no_stage(part, limit, tmp_path):
    result = analyse_voxels(VOLUME.hu[part], tmp_path).as_json()
    assert (result["stage"], result["stage_probabilities"]) == (None, None)
    assert result["whole_lungs"] is False
    assert limit in result["limit_codes"]
    assert limit.sentence in result["limits"]
    assert {plane["stage"] for plane in result["slices"]} == {None}


def test_a_gap_through_the_lungs_gets_no_stage_and_is_not_measured(tmp_path):
    slices = datasets()
    del slices[45:55]
    findings = analyse(save(slices, tmp_path))
    assert findings.staging is None
    assert Limit.GAP in findings.limits
    assert not any(plane.lungs.any() for plane in findings.scan.slices[45:55])


def test_a_whole_series_outranks_a_partial_one_with_more_slices(tmp_path):
    whole, partial, series = datasets()[::2], datasets()[24:], uid.generate_uid()
    for dataset in partial:
        dataset.update({"SeriesInstanceUID": series, "SeriesDescription": "Upper chest"})
    findings = analyse(save(partial + whole, tmp_path))
    assert findings.scan.whole_lungs
    chosen = findings.as_json()["series"]
    (other,) = chosen["others"]
    assert (chosen["reason_code"], other["description"]) == (Choice.WHOLE, "Upper chest")

    asked = analyse(tmp_path, series=other["number"]).as_json()
    assert (asked["series"]["description"], asked["whole_lungs"]) == ("Upper chest", False)
    with pytest.raises(Refusal, match="no series 3"):
        analyse(tmp_path, series=3)


def test_a_child_gets_overlays_and_no_stage(tmp_path):
    slices = datasets()
    for dataset in slices:
        dataset.PatientAge = "009Y"
    findings = analyse(save(slices, tmp_path))
    assert (findings.staging, findings.limits) == (None, [Limit.CHILD])
    assert findings.scan.total.opacity_percent > 10


def test_a_pillow_under_the_patient_is_not_ground_glass(tmp_path):
    hu = phantom(Stage.NONE).volume.hu.copy()
    pillow = hu[50:240, 238:280]
    pillow[pillow < -900] = np.random.default_rng(0).normal(-650, 90, (pillow < -900).sum())
    findings = analyse_voxels(hu, tmp_path)
    assert findings.staging.stage == Stage.NONE
    assert findings.scan.total.lung == pytest.approx(
        phantom_findings(Stage.NONE).scan.total.lung, rel=0.01
    )


@pytest.mark.parametrize("hollows", [[(0, 62)], [(-45, 38), (45, 38)]])
def test_a_hollow_object_is_not_a_chest(hollows, tmp_path):
    x, y, z = np.ogrid[-180:180:1.25, -180:180:1.25, -144:144:3]
    hu = np.where((x / 110) ** 2 + (y / 90) ** 2 + (z / 130) ** 2 < 1, 40, -1000)
    for centre, radius in hollows:
        hu[(x - centre) ** 2 + y**2 + (z / 1.6) ** 2 < radius**2] = -1000
    hu = hu + np.random.default_rng(0).normal(0, 12, hu.shape)
    with pytest.raises(Refusal, match="No lungs were found"):
        analyse_voxels(hu.astype(np.int16), tmp_path)


@pytest.mark.parametrize("scale", [lambda hu: hu + 1024, lambda hu: (hu + 1024) // 8])
def test_values_that_are_not_hounsfield_units_are_refused(scale, tmp_path):
    with pytest.raises(Refusal, match="not Hounsfield"):
        analyse_voxels(scale(VOLUME.hu), tmp_path)


@pytest.mark.parametrize(
    "affine", [None, [[1, 1, 0, 0], [0, 1e-30, 0, 0], [0, 0, 3, 0], [0, 0, 0, 1]]]
)
def test_a_nifti_with_no_orientation_is_refused(affine, tmp_path):
    image = nib.Nifti1Image(VOLUME.hu, None)
    image.header.set_sform(affine and np.array(affine))
    nib.save(image, tmp_path / "ct.nii")
    with pytest.raises(Refusal, match="left and right are unknown"):
        analyse(tmp_path)


@pytest.mark.parametrize("suffix", ["png", "bmp", "jpg"])
def test_a_picture_gets_its_own_stage_and_no_millilitres(suffix, tmp_path):
    picture = cv2.resize(original(phantom_findings().scan.slices[34]), (420, 420))[30:400]
    cv2.imwrite(tmp_path / f"slice.{suffix}", picture)
    findings = analyse(tmp_path / f"slice.{suffix}")
    write_outputs(findings, tmp_path / "out")

    result = findings.as_json()
    assert (result["input"], result["stage"]) == ("pictures", "progression")
    assert (result["lung_ml"], result["whole_lungs"]) == (None, False)
    assert result["limit_codes"] == [Limit.PICTURES]
    lungs = cv2.imread(tmp_path / "out" / "lungs.png", cv2.IMREAD_UNCHANGED)
    assert lungs.shape == (370, 420)
    assert (
        np.argwhere(lungs == Side.RIGHT)[:, 1].mean()
        < 210
        < np.argwhere(lungs == Side.LEFT)[:, 1].mean()
    )


@pytest.mark.parametrize(
    "name", ["camera", "coins", "astronaut", "brick", "moon", "page", "coffee"]
)
def test_a_photograph_is_never_staged(name, tmp_path):
    cv2.imwrite(tmp_path / "photo.png", getattr(photographs, name)())
    with pytest.raises(Refusal, match=r"No lungs were found|is a photograph"):
        analyse(tmp_path)


def test_dicom_with_no_pixel_spacing_is_treated_as_pictures(tmp_path):
    slices = datasets(part=slice(40, 42))
    for dataset in slices:
        del dataset.PixelSpacing
    result = analyse(save(slices, tmp_path)).as_json()
    assert (result["input"], result["lung_ml"]) == ("pictures", None)


def test_the_shipped_models_are_small_and_a_changed_one_is_rejected(tmp_path):
    assert sum(path.stat().st_size for path in SHIPPED.glob("*.onnx")) < 40e6
    copy = shutil.copytree(SHIPPED, tmp_path / "weights")
    with (copy / "stage_head.onnx").open("ab") as file:
        file.write(b"\0")
    with pytest.raises(ValueError, match="checksum"):
        load_models(copy)
