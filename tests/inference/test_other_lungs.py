"""Lungs that are not pneumonia, or that no longer look like lung."""

import json

import nibabel as nib
import numpy as np
import pytest

from export_models.cases import load_cases
from export_models.metrics import dice
from inference import Limit, Stage, analyse, write_outputs
from inference.bundles.models import SHIPPED, load_models
from inference.image.labels import Lobe, Side
from tests.lungs import analysed, breathed_out, filled, hu_of, noise, with_effusion
from tests.scans import phantom, phantom_findings


def layer(findings, name):
    return findings.scan.unslabbed([getattr(plane, name) for plane in findings.scan.slices])


@pytest.mark.parametrize("side", Side)
def test_fluid_is_measured_by_side_and_is_neither_lung_nor_opacity(side, tmp_path):
    hu, fluid = with_effusion(side)
    write_outputs(findings := analysed(hu), tmp_path)
    result = json.loads((tmp_path / "result.json").read_text())
    mask = np.asarray(nib.load(tmp_path / "effusion.nii.gz").dataobj).T

    voxel_ml = phantom(Stage.NONE).volume.voxel_ml
    assert dice([(mask == 1, fluid)]) > 0.75
    assert result["effusion_ml"][side.name.lower()] == pytest.approx(
        mask.sum() * voxel_ml, rel=0.02
    )
    assert not layer(findings, "lungs")[mask > 0].any()
    assert (result["stage"], result["limit_codes"]) == ("none", ["effusion"])


def test_a_dry_chest_has_no_fluid_and_a_bundle_of_the_first_release_does_not_know(tmp_path):
    assert phantom_findings().result()["effusion_ml"] == {"right": 0, "left": 0}
    manifest = json.loads((SHIPPED / "manifest.json").read_text())
    for name in ("lesions", "pose"):
        del manifest["models"][name]
    for entry in manifest["models"].values():
        (tmp_path / entry["file"]).write_bytes((SHIPPED / entry["file"]).read_bytes())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))

    write_outputs(older := analysed(hu_of(), models=load_models(tmp_path)), tmp_path / "out")
    assert (older.result()["effusion_ml"], older.staging.stage) == (None, Stage.PROGRESSION)
    assert not (tmp_path / "out" / "effusion.nii.gz").exists()


def test_the_lung_between_holes_is_not_ground_glass_and_the_holes_are_measured():
    hu, lungs = hu_of(Stage.NONE), phantom(Stage.NONE).lungs > 0
    holes = lungs & (hu < -600) & (noise((1.2, 3, 3)) > 0.4)
    result = analysed(np.where(holes, -990, hu)).result()
    assert result["stage"] == "none"
    assert 0.4 < result["emphysema_percent"] / (100 * holes.sum() / lungs.sum()) < 1.1
    assert phantom_findings(Stage.NONE).result()["emphysema_percent"] < 0.5


def test_an_airless_lobe_is_lung_and_is_counted():
    lobe = layer(phantom_findings(Stage.NONE), "lobes") == Lobe.RUL
    findings = analysed(filled(hu_of(Stage.NONE), lobe, 35))
    counted = (layer(findings, "lungs") == Side.RIGHT) & (layer(findings, "lesions") > 0)
    assert counted[lobe].mean() > 0.7
    assert findings.scan.whole_lungs


@pytest.mark.parametrize(("share", "stages"), [(0.2, ("none", None)), (0.28, (None,))])
def test_lungs_breathed_out_get_no_pneumonia_stage_and_grey_ones_no_all_clear(share, stages):
    result = analysed(breathed_out(Stage.NONE, share)).result()
    assert result["stage"] in stages
    assert Limit.SHALLOW_BREATH in result["limit_codes"]
    assert result["emphysema_percent"] is None


def test_real_fluid_is_found_and_is_not_opacity(data):
    cases = {case.name: case for case in load_cases(data, "train", ("effusion",))}
    findings, drawn = analyse(cases["lung1-001"].ct_path), cases["lung1-001"].marks() > 0
    assert dice([(layer(findings, "fluid") == Side.LEFT, drawn)]) > 0.7
    assert (layer(findings, "lesions") > 0)[drawn].mean() < 0.05
