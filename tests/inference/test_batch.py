import csv

from inference.cli import batch
from inference.cli.analyse import analyse_command
from tests.faults import faulty_decoder, poison
from tests.scans import datasets, save


def summary(out):
    with (out / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_one_bad_scan_does_not_stop_the_rest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", faulty_decoder(tmp_path))
    save(poison("crash"), tmp_path / "a" / "Tórax")
    (tmp_path / "=cmd()").write_text("Not a scan")
    save(datasets(), tmp_path / "b" / "tórax")

    assert analyse_command(["a/Tórax", "=cmd()", "b/tórax", "--out", "out"]) == 2
    rows = summary(tmp_path / "out")
    assert [(row["scan"], row["folder"], row["outcome"], row["stage"]) for row in rows] == [
        ("a/Tórax", "Tórax", "failed", ""),
        ("'=cmd()", "'=cmd()", "refused", ""),
        ("b/tórax", "tórax-2", "analysed", "progression"),
    ]
    assert rows[1]["notes"].startswith("No images were found.")
    assert (tmp_path / "out" / "tórax-2" / "lesions.nii.gz").exists()


def test_a_scan_that_hangs_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", faulty_decoder(tmp_path))
    monkeypatch.setattr(batch, "MOST_SECONDS", 3)
    assert batch.analyse_all([save(poison("hang"), tmp_path / "scan")], tmp_path / "out") == 1
    assert "too long" in summary(tmp_path / "out")[0]["notes"]
