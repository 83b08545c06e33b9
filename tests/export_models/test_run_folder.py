"""A run folder resumes only on the training set that it was started from."""

import shutil

import pytest

from export_models.__main__ import main
from export_models.run_folder import tie_to_data

FILES = ("volumes/index.csv", "volumes/one/lesion.nii.gz", "installed/manifest.json")


@pytest.fixture
def data(tmp_path):
    for name in FILES:
        (path := tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("first")
    return tmp_path / "site"


@pytest.fixture
def run(tmp_path, data):
    tie_to_data(tmp_path / "run", data)
    (tmp_path / "run" / "lesions.pt").touch()
    return tmp_path / "run"


@pytest.mark.parametrize("changed", FILES)
def test_fine_tuning_on_a_newer_training_set_does_not_export_the_old_weights(run, data, changed):
    (data / changed).write_text("second")
    out = run.parent / "candidate"
    with pytest.raises(SystemExit, match="Use a new --run"):
        main(["fine-tune", f"--data={data}", f"--run={run}", f"--out={out}", "--version=2"])
    assert not out.exists()


def test_a_run_resumes_on_a_copy_of_its_training_set(run, data):
    before = {path: path.read_bytes() for path in run.iterdir()}
    tie_to_data(run, shutil.copytree(data, run.parent / "copy"))
    assert {path: path.read_bytes() for path in run.iterdir()} == before
