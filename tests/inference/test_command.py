import json
import subprocess
import sys
from importlib import metadata

import pytest

from inference import analyse
from inference.cli.analyse import analyse_command
from inference.cli.sample import sample_command
from tests.scans import datasets, save

REPORT_IMPORTS = (
    "import sys; from backend.config.cli import main; status = main();"
    "assert not {'django', 'torch', 'scipy.ndimage'} & set(sys.modules); sys.exit(status)"
)


def lungline(*arguments):
    command = [sys.executable, "-c", REPORT_IMPORTS, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_analyse_writes_a_result_and_a_later_refusal_leaves_none_behind(tmp_path):
    out = tmp_path / "out"
    done = lungline("analyse", save(datasets(), tmp_path / "scan"), "--out", out)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("Stage: progression")
    masks = {f"{name}.nii.gz" for name in ("lungs", "lesions", "lobes", "vessels", "effusion")}
    written = {"result.json", "overview.png", *masks}
    assert {path.name for path in out.iterdir()} == written
    assert json.loads((out / "result.json").read_text())["whole_lungs"] is True

    (tmp_path / "notes.txt").write_text("Not a scan")
    refused = lungline("analyse", tmp_path / "notes.txt", "--out", out)
    assert refused.returncode == 2
    assert refused.stderr.startswith("No images were found.")
    assert refused.stderr.count("\n") == 1
    assert list(out.iterdir()) == []


def test_the_version_is_lunglines_own():
    assert lungline("--version").stdout.startswith(f"Lungline {metadata.version('lungline')}\n")


def test_the_sample_can_be_analysed_and_overwrites_nothing(tmp_path, capsys):
    assert sample_command([str(tmp_path / "scan"), "--stage", "early"]) == 0
    assert analyse(tmp_path / "scan").stage == "early"
    assert sample_command([str(tmp_path)]) == 2
    assert "is not empty" in capsys.readouterr().err


@pytest.mark.parametrize("theirs", ['{"format": 1}', "[]", "Not JSON"])
def test_a_refusal_deletes_nothing_of_another_programs(tmp_path, theirs):
    for name in ("result.json", "lungs.nii.gz", "notes.txt"):
        (tmp_path / name).write_text(theirs)
    assert analyse_command([str(tmp_path / "notes.txt"), "--out", str(tmp_path)]) == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == [theirs] * 3
