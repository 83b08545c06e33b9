"""The commands from data to a bundle, for a few steps on a data set made of phantoms."""

import json
from typing import get_args

import cv2
import nibabel as nib
import numpy as np
import pytest
import torch

from export_models import training
from export_models.__main__ import main
from export_models.cases import Kind, load_cases
from export_models.lobes.masks import load_lobes
from export_models.onnx_export import check, to_onnx
from export_models.segmentation import export
from export_models.stage.dataset import possible_stages
from export_models.stage.network import StageHead
from inference import Stage
from inference.bundles.models import SHIPPED, load_models
from inference.staging.rule import rule_stage
from tests.scans import as_nifti, phantom, phantom_findings

pytestmark = pytest.mark.lengthy


@pytest.fixture
def small_data(tmp_path):
    chest, part = phantom(Stage.PROGRESSION), np.s_[30:60:4]
    affine = as_nifti(chest.volume).affine
    layers = {"ct": chest.volume.hu.T, "lung": chest.lungs.clip(0, 1), "lesion": chest.lesions}
    for kind in ("volumes", "slices"):
        (tmp_path / kind / "a").mkdir(parents=True)
        (tmp_path / kind / "index.csv").write_text(
            f"case,patient,split\na,{kind},train\nb,held,test"
        )
    (tmp_path / "lobes/train").mkdir(parents=True)
    lobes = np.stack([plane.lobes for plane in phantom_findings().scan.slices])[:, ::2, ::2]
    nib.save(nib.Nifti1Image(lobes.T, affine), tmp_path / "lobes/train/a.nii.gz")
    for name, voxels in layers.items():
        nib.save(nib.Nifti1Image(voxels[part].T, affine), tmp_path / f"volumes/a/{name}.nii.gz")
        plane = (voxels[40] + 1024) // 6 if name == "ct" else voxels[40]
        cv2.imwrite(
            tmp_path / f"slices/a/{name}.png", plane[60:230, 30:260].clip(0, 255).astype("u1")
        )
    return tmp_path


def test_the_commands_lead_from_data_to_a_bundle_that_loads(small_data, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "SAMPLES", 8)
    run, out = ["--run", str(tmp_path / "run")], tmp_path / "bundle"
    quick = [*run, "--data", str(small_data), "--batch-size", "2", "--learning-rate", "0.01"]
    # A barely trained network is unsure of every pixel, so whether int8 agrees would be chance.
    gently = [*quick, "--steps", "2", "--learning-rate", "1e-5", "--base", str(SHIPPED)]
    main(["train-segmentation", *gently])
    assert np.finfo(float).tiny / 2 > 0  # Training has left the CPU's arithmetic as it found it.
    main(["train-lesions", *gently])
    main(["train-pose", *quick, "--steps", "2"])
    main(["train-stage", *quick, "--steps", "3"])
    main(["train-lobes", *quick, "--steps", "3"])
    main(["export", *run, "--out", str(out), "--version", "7"])

    assert all(version.startswith("7+") for version in load_models(out).versions().values())
    manifest = json.loads((out / "manifest.json").read_text())["models"]
    assert manifest["lobes"]["training"]["patients"] == ["a"]
    base = json.loads((SHIPPED / "manifest.json").read_text())["models"]["segmentation"]
    seen = sorted([*base["training"]["patients"], "slices", "volumes"])
    assert manifest["segmentation"]["training"]["patients"] == seen
    assert str(tmp_path.parent).encode() not in (out / "segmentation.onnx").read_bytes()
    assert b"network.py" not in (out / "segmentation.onnx").read_bytes()


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_EVERY_STEPS", 4)
    schedule = training.Schedule(steps=12, batch_size=8, learning_rate=0.1, seed=3)

    def train(name, stop_after=None):
        torch.manual_seed(0)
        network, steps = torch.nn.Linear(3, 1), iter(range(stop_after or 99))

        def loss():
            next(steps)
            return network(torch.randn(8, 3)).square().mean()

        training.fit(network, loss, schedule, tmp_path / name, [])
        return network.weight

    with pytest.raises(StopIteration):
        train("broken.pt", stop_after=10)
    assert torch.equal(train("broken.pt", stop_after=4), train("whole.pt"))


def test_export_notices_a_graph_that_differs_from_its_network():
    head = StageHead().eval()
    example = {"features": torch.ones(1, 64), "shares": torch.tensor([[12.0, 0.3]])}
    graph, _ = to_onnx(head, [example], ["probabilities"])
    head.log_softness.data += 1
    with pytest.raises(ValueError, match="differs from torch"):
        check(head, graph, example)


def test_the_sharpened_head_is_the_stage_rule():
    head = StageHead().eval()
    head.log_softness.data.fill_(-12)
    torch.manual_seed(0)
    shares = torch.rand(500, 2) * torch.tensor([25, 1])
    stages = [list(Stage)[index] for index in head(torch.zeros(500, 64), shares).argmax(1)]
    assert stages == [rule_stage(*pair) for pair in shares.tolist()]


def test_unsplit_opacity_allows_every_stage_that_a_split_could_give():
    areas = torch.tensor([[100, 0, 0, 3], [100, 0, 0, 10], [100, 0, 0, 40], [100, 30, 5, 0]])
    assert possible_stages(areas).int().tolist() == [
        [0, 1, 0, 0],
        [0, 1, 1, 1],
        [0, 0, 1, 1],
        [0, 0, 1, 0],
    ]


def test_no_shipped_model_has_seen_a_test_patient(data):
    held_out = {case.patient for case in load_cases(data, "test", get_args(Kind))}
    held_out |= {name for name, _ in load_lobes(data, "test")}
    for model in json.loads((SHIPPED / "manifest.json").read_text())["models"].values():
        assert model["training"]["patients"]
        assert held_out.isdisjoint(model["training"]["patients"])
