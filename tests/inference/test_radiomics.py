import csv
import json

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from inference import Stage
from inference.cli.features import features_command
from inference.radiomics import Region, all_features, core_features, lung_features, with_wavelets
from tests.hospital_scans import reoriented
from tests.scans import as_nifti, datasets, phantom, phantom_findings, save


def run(capsys, *arguments):
    status = features_command(list(map(str, arguments)))
    printed = capsys.readouterr()
    return json.loads(printed.out) if status == 0 else printed.err


def test_every_reference_value_of_the_ibsi_phantom_is_matched(data, capsys):
    ibsi = data / "ibsi"
    ours = run(capsys, ibsi / "phantom.nii.gz", ibsi / "mask.nii.gz", "--bin-width", "1")
    with (ibsi / "reference.csv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter=";") if row["reference value"]]
    wrong = {
        row["tag"]: (ours[row["tag"]], row["reference value"])
        for row in rows
        if abs(float(f"{ours[row['tag']]:.3g}") - float(row["reference value"]))
        > float(row["tolerance"]) + 1e-9
    }
    assert (len(rows), wrong) == (482, {})


@settings(max_examples=15)
@given(arrays("i2", array_shapes(min_dims=3, max_dims=3, max_side=4), elements=st.integers(0, 4)))
def test_turning_a_region_changes_no_texture_in_3d(image):
    image.flat[0] = 1
    found, turned = (
        all_features(Region(one, one > 0, (1, 1, 1), bin_width=1))
        for one in (image, image.transpose(2, 0, 1)[::-1])
    )
    for name in (name for name in found if "3D" in name or name.startswith(("stat", "loc"))):
        assert found[name] == pytest.approx(turned[name], abs=1e-6), name


def test_a_core_feature_has_the_value_that_its_tag_has_in_the_full_set():
    image = np.random.default_rng(0).normal(-800, 60, (6, 7, 8))
    region = Region(image, image > -850, (2, 1, 1))
    assert core_features(region).items() <= all_features(region).items()
    flat = core_features(Region(image[0], image[0] > -850, (1, 1)))
    as_volume = all_features(Region(image[:1], image[:1] > -850, (1, 1, 1)))
    assert {name: as_volume[name] for name in flat if "morph" not in name}.items() <= flat.items()


def test_stripes_show_in_the_wavelet_band_that_crosses_them():
    image = np.tile([0.0, 100.0], (16, 8))
    inner = np.pad(np.ones((8, 8), bool), 4)
    bands = with_wavelets(Region(image, inner, (1, 1)), {})
    assert bands["wavelet_HL_stat_var"] > 5000
    assert max(bands[f"wavelet_{band}_stat_var"] for band in ("LL", "LH", "HH")) < 1e-6


def test_sicker_lungs_are_denser_and_their_volume_is_the_analysis_s():
    early, peak = (phantom_findings(stage) for stage in (Stage.EARLY, Stage.PEAK))
    clear, dense = (lung_features(findings.scan.slices) for findings in (early, peak))
    assert dense["stat_mean"] > clear["stat_mean"] + 100
    assert clear["morph_volume"] / 1000 == pytest.approx(early.scan.total.lung, rel=0.02)
    assert None not in clear.values()


def test_a_mask_is_laid_on_its_image_by_the_affine_or_refused(tmp_path, capsys):
    image = as_nifti(phantom(Stage.PEAK).volume).slicer[:, :, 40:43]
    mask = nib.Nifti1Image(phantom(Stage.PEAK).lungs.T[:, :, 40:43], image.affine)
    nib.save(reoriented(mask, "SRA"), tmp_path / "mask.nii")
    nib.save(mask.slicer[1:], tmp_path / "cut.nii")
    dicom = save(datasets(Stage.PEAK, np.s_[40:43]), tmp_path / "dicom")

    left = run(capsys, dicom, tmp_path / "mask.nii", "--core", "--label", 2, "--bin-width", "12,5")
    assert left["stat_mean"] == pytest.approx(image.get_fdata()[mask.get_fdata() == 2].mean())
    assert "not on the image's grid" in run(capsys, dicom, tmp_path / "cut.nii")
    assert "mask is empty" in run(capsys, dicom, tmp_path / "mask.nii", "--label", 9)
    assert "Widen the bins" in run(capsys, dicom, tmp_path / "mask.nii", "--bin-width", 1)


def test_a_cohort_table_has_a_row_for_each_scan_with_or_without_features(tmp_path):
    scans = [
        save(datasets(part=np.s_[40:44]), tmp_path / "part"),
        save(datasets(), tmp_path / "all"),
    ]
    assert features_command(["--lungs", *map(str, scans), "--out", str(tmp_path / "t.csv")]) == 2
    with (tmp_path / "t.csv").open(encoding="utf-8-sig") as file:
        part, whole = csv.DictReader(file)
    assert (part["stat_mean"], part["notes"]) == ("", "It does not show the whole lungs.")
    assert float(whole["stat_mean"]) == lung_features(phantom_findings().scan.slices)["stat_mean"]
