"""From signed reports to a site's own model, and back."""

import csv
import io
import json
import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from backend.analytics.agreement import kappa
from backend.analytics.training_set import pseudonym, split_of
from export_models.__main__ import main
from export_models.segmentation import export
from inference.bundles.models import SHIPPED, load_models
from inference.radiomics.cohort_model import WHOLE_LUNGS, CohortModel, Term
from tests.backend.words import words_of
from tests.scans import IDENTITY, phantom_files, phantom_findings, zipped

ERASE = {"slice": 40, "lesion": 0, "radius_mm": 50, "points_xy": [[200, 180]]}


def lungline(*arguments):
    call_command(*map(str, arguments), stdout=(printed := io.StringIO()))
    return printed.getvalue()


def scan_in(world, split):
    while split_of(pseudonym((episode := world.register()).patient_id)) != split:
        pass
    return world.analysed(
        episode, replace(IDENTITY, patient_id=episode.patient.record_number, name="")
    )


@pytest.mark.any_database
@pytest.mark.lengthy
def test_signed_reports_become_a_model_that_is_compared_installed_and_rolled_back(
    world, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(export, "SAMPLES", 8)
    corrected, disputed, held_out = (scan_in(world, s) for s in ("train", "train", "test"))
    for scan in (corrected, held_out):
        world.radiologist.post(f"scans/{scan.pk}/correct/", replaces=0, strokes=[ERASE])
        world.sign(scan, correction=1)
    world.sign(disputed, stage="peak")
    world.analysed()  # Nobody signs this one.

    data, bundle = tmp_path / "site", tmp_path / "bundle"
    assert lungline("training_set", data) == "2 scans to train on and 1 to test on.\n"
    index = (data / "volumes" / "index.csv").read_text("utf-8-sig")
    assert sorted(tuple(row[2:]) for row in list(csv.reader(index.splitlines()))[1:]) == [
        ("test", "progression", "corrected", "drawn"),
        ("train", "peak", "disputed", "drawn"),
        ("train", "progression", "corrected", "drawn"),
    ]
    assert not any(str(word) in index for word in ("Fictional", corrected.pk, corrected.patient_pk))
    painted, own = (
        np.count_nonzero(nib.load(data / "volumes" / pseudonym(scan.pk) / "lesion.nii.gz").dataobj)
        for scan in (corrected, disputed)
    )
    assert painted < own

    quick = ["--steps", "4", "--batch-size", "2", "--run", str(tmp_path / "run")]
    main(["fine-tune", "--data", str(data), *quick, "--out", str(bundle), "--version", "site1"])
    main(["compare", "--data", str(data), str(bundle)])
    assert "| Stage as signed | 1 | 1.000 | 1.000 |" in capsys.readouterr().out

    tuned, shipped = (load_models(folder).versions() for folder in (bundle, SHIPPED))
    assert {name for name in tuned if tuned[name] == shipped[name]} == {
        "segmentation",
        "pose",
        "lobes",
    }
    assert tuned["lesions"] in lungline("models", "--install", bundle)
    assert world.worked(world.upload(zipped(phantom_files()))).result["models"] == tuned
    assert shipped["lesions"] in lungline("models", "--roll-back")
    with pytest.raises(CommandError, match="No bundle model"):
        lungline("models", "--roll-back")

    (data / "volumes" / "index.csv").write_text(index.replace("train", "test"))
    with pytest.raises(SystemExit, match="has learnt from some of the test patients"):
        main(["compare", "--data", str(data), str(bundle)])


def swap_two_graphs(models):
    models["lobes"] |= {key: models["stage_head"][key] for key in ("file", "sha256")}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda models: models["lobes"].update(sha256="0"), "checksum"),
        (swap_two_graphs, "inputs or outputs of lobes"),
        (lambda models: models["lesions"]["contract"].update(pixel_mm=40), "phantom"),
        (lambda models: models.pop("stage_head"), "not a whole bundle"),
    ],
)
@pytest.mark.any_database
@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_bundle_that_cannot_be_trusted_is_not_installed(db, tmp_path, spoil, cause):
    copy = shutil.copytree(SHIPPED, tmp_path / "bundle")
    manifest = json.loads((copy / "manifest.json").read_text())
    spoil(manifest["models"])
    (copy / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(CommandError, match=cause):
        lungline("models", "--install", copy)


@pytest.mark.any_database
def test_an_installed_cohort_model_shows_its_probability_and_what_each_feature_adds(
    world, tmp_path
):
    terms = [Term("stat_mean", -800, 50, 0.5), Term("morph_sphericity", 0.4, 0.1, -0.1)]
    model = CohortModel("<b>COVID</b>", WHOLE_LUNGS, 40, 0.81, -1, terms)
    (tmp_path / "model.json").write_text(model.dumps())
    lungline("models", "--install", tmp_path / "model.json")
    scan = world.worked(world.upload(zipped(phantom_files())))

    table = world.triage.download(f"/api/v1/scans/{scan.pk}/features.csv").decode("utf-8-sig")
    mean_hu = float(dict(csv.reader(table.splitlines()))["stat_mean"])
    page = world.triage.page(f"{scan.get_absolute_url()}details/")
    assert f"stat_mean +{(mean_hu + 800) / 100:.2f}" in words_of(page)
    assert "&lt;b&gt;COVID" in page
    assert "COVID" not in world.slip().page("/my/")


def test_agreement_counts_the_version_in_force_against_the_models_own_stage(world):
    agreed, amended, retracted = (world.analysed() for _ in range(3))
    for scan in (agreed, amended, retracted):
        world.sign(scan)
    world.sign(amended, amends=1, stage="peak", amendment_reason="Denser")
    world.triage.post(f"scans/{retracted.pk}/retract/", reason="Wrong patient")
    amended.analysis.result["series"]["scanner"] = "Acme 64"
    amended.analysis.save()

    seen = world.radiologist.get("agreement/")
    assert {to: n for to, n in seen["matrix"]["progression"].items() if n} == {
        "progression": 1,
        "peak": 1,
    }
    assert {name: row["percent"] for name, row in seen["by_scanner"].items()} == {
        "": 100,
        "Acme 64": 0,
    }
    assert list(seen["by_model"]) == [phantom_findings().models["lesions"]]
    assert world.admin.get("agreement/?scanner=Acme+64")["reports"] == 1
    assert "Acme 64" in world.admin.page("/agreement/")
    assert world.hire("far", "radiologist", world.north).get("agreement/")["reports"] == 0


@given(st.lists(st.tuples(*[st.sampled_from("abc")] * 2), min_size=1))
def test_kappa_is_cohens(pairs):
    if len({stage for pair in pairs for stage in pair}) == 1:
        assert kappa(pairs) is None
    else:
        assert kappa(pairs) == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))
