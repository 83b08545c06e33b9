"""Archives, inside one another and among a viewer's own."""

import struct
import tarfile
import tempfile
import zipfile

import pytest

from inference import Refusal
from inference.codes.reasons import Skip
from inference.codes.refusals import Cause
from inference.reading.opening import open_scan
from tests.inference.test_dicom import PART, assert_same
from tests.scans import as_files, datasets, tarred, zipped

INSTALLER = zipped({"viewer.dll": b"MZ"}, zipfile.ZIP_LZMA)


@pytest.fixture(scope="module")
def files():
    return as_files(datasets(part=PART), "CT/IM")


@pytest.mark.parametrize(
    "pack",
    [
        tarred,
        lambda files: tarred({f"./{name}": content for name, content in files.items()}, "w"),
        lambda files: zipped({"a.zip": zipped(files, zipfile.ZIP_DEFLATED)}, zipfile.ZIP_DEFLATED),
        lambda files: zipped({"a": tarred({"b": zipped(files)})}),
    ],
)
def test_the_scan_is_found_inside_and_no_copy_of_it_is_left(pack, files, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    (tmp_path / "scan").write_bytes(pack(files))
    assert_same(tmp_path / "scan")
    assert list(scratch.iterdir()) == []


def test_a_cds_viewer_is_skipped_however_large_or_oddly_packed(files, tmp_path):
    classes = dict.fromkeys(map("{}.class".format, range(10_001)), b"")
    viewer = {
        "setup.zip": INSTALLER,
        "viewer.jar": zipped({"META-INF/MANIFEST.MF": b""} | classes),
        "viewer.dat": struct.pack("<64I", *range(8, 72)),
    }
    (tmp_path / "cd.zip").write_bytes(zipped(files | viewer))
    with open_scan(tmp_path / "cd.zip") as source:
        assert source.skipped == dict.fromkeys(viewer, Skip.NOT_SCAN) | {"setup.zip": Skip.UNOPENED}


def header_that_claims_3_gb():
    entry = tarfile.TarInfo("a")
    entry.type, entry.size = tarfile.XHDTYPE, 3 * 2**30
    return entry.tobuf() + bytes(2048)


@pytest.mark.parametrize(
    ("pack", "cause"),
    [
        (
            lambda files: zipped({"a": zipped({"b": zipped({"c": zipped(files)})})}),
            Cause.TOO_NESTED,
        ),
        (lambda files: zipped(files | {"b": zipped(files, zipfile.ZIP_BZIP2)}), Cause.LOCKED_ZIP),
        (lambda _: INSTALLER, Cause.LOCKED_ZIP),
        (lambda _: tarred({"../escape": b"x"}), Cause.PATH_LEAVES_ZIP),
        (lambda _: header_that_claims_3_gb(), Cause.TOO_MANY_FILES),
        (lambda files: tarred(files)[:-4000], Cause.DAMAGED),
        (lambda files: (whole := tarred(files, "w"))[: whole.rindex(b"CT/IM5")], Cause.DAMAGED),
        (lambda _: b"NRRD0004\ntype: short\n", Cause.OTHER_FORMAT),
        (lambda _: zipped({"scan.7z": b"7z\xbc\xaf\x27\x1c"}), Cause.OTHER_FORMAT),
    ],
)
def test_what_cannot_be_unpacked_whole_is_refused_for_its_cause(pack, cause, files, tmp_path):
    (tmp_path / "scan").write_bytes(pack(files))
    with pytest.raises(Refusal) as refusal, open_scan(tmp_path / "scan"):
        pass
    assert refusal.value.code == cause
