"""Reading: each form of one series must give the very same voxels in the very same place."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import Dataset

from inference import Refusal, Stage, analyse
from inference.codes.reasons import Skip
from inference.reading.opening import open_scan
from tests.rewrites import REWRITES, enhanced, turn
from tests.scans import datasets, phantom, save, set_jpeg_lossless, zipped

PART = slice(40, 46)


@pytest.fixture
def slices():
    return datasets(part=PART)


def truth():
    return phantom(Stage.PROGRESSION).volume.hu.T[PART]


def load(path):
    with open_scan(path) as source:
        return source.candidates[0].load()


def assert_same(path):
    volume = load(path)
    np.testing.assert_array_equal(volume.upright(volume.hu), truth())
    assert volume.spacing_mm_zyx == pytest.approx((3, 1.25, 1.25), abs=0.01)


@pytest.mark.parametrize("rewrite", REWRITES)
def test_every_encoding_gives_the_same_voxels(rewrite, slices, tmp_path):
    for dataset in slices:
        REWRITES[rewrite](dataset)
    assert_same(save(slices, tmp_path))


@pytest.mark.parametrize("implicit", [True, False])
def test_files_with_no_preamble_or_meta_are_read(implicit, slices, tmp_path):
    for number, dataset in enumerate(slices):
        bare = Dataset(dict(dataset.items()))
        bare.save_as(tmp_path / str(number), implicit_vr=implicit, little_endian=True)
    assert_same(tmp_path)


@settings(max_examples=12)
@given(st.booleans(), st.booleans(), st.booleans(), st.integers(0, 99))
def test_any_direction_and_file_order_is_turned_upright(
    tmp_path_factory, flip_x, flip_y, swap, seed
):
    slices = datasets(part=PART)
    for dataset in slices:
        turn(dataset, flip_x, flip_y, swap)
    random.Random(seed).shuffle(slices)
    assert_same(save(slices, tmp_path_factory.mktemp("series")))


def test_a_zip_of_a_cd_is_read_and_the_rest_listed_as_skipped(slices, tmp_path):
    folder = save(slices, tmp_path / "series")
    files = {f"CD/Tórax 1/{path.name}": path.read_bytes() for path in folder.iterdir()}
    junk = {"__MACOSX/._0": b"\0\5\x16\7" * 40, "CD/report.pdf": b"%PDF-1.4", "CD/empty": b""}
    twice = {"CD/copy/0": files["CD/Tórax 1/0"]}
    (tmp_path / "cd.zip").write_bytes(zipped(files | junk | twice))

    assert_same(tmp_path / "cd.zip")
    with open_scan(tmp_path / "cd.zip") as source:
        assert set(junk) < set(source.skipped)
        assert list(source.skipped.values()).count(Skip.DUPLICATE) == 1


def test_uneven_gaps_are_resampled_from_each_slices_own_position(slices, tmp_path):
    del slices[2]
    volume = load(save(slices, tmp_path))
    hu = volume.upright(volume.hu)
    np.testing.assert_array_equal(np.delete(hu, 2, 0), np.delete(truth(), 2, 0))
    np.testing.assert_allclose(hu[2], truth()[[1, 3]].mean(0), atol=0.51)
    assert not volume.missing_k


def test_two_acquisitions_in_one_series_are_kept_apart(slices, tmp_path):
    second = datasets(Stage.PEAK, PART)[:-1]
    for dataset in second:
        dataset.AcquisitionNumber = 2
        for keyword in ("StudyInstanceUID", "SeriesInstanceUID"):
            dataset[keyword] = slices[0][keyword]
    assert_same(save(slices + second, tmp_path))


def test_an_enhanced_multi_frame_file_is_read(slices, tmp_path):
    assert_same(save([enhanced(slices)], tmp_path))


@pytest.mark.parametrize("compressed", [True, False])
@pytest.mark.parametrize("kept", [140, 300, 600, 20_000, -200])
def test_a_file_cut_short_anywhere_is_refused_by_name(kept, compressed, slices, tmp_path):
    if compressed:
        set_jpeg_lossless(slices[3], slices[3].pixel_array)
    cut = save(slices, tmp_path) / "3"
    cut.write_bytes(cut.read_bytes()[:kept])
    with pytest.raises(Refusal, match="The file 3 is damaged"):
        load(tmp_path)


def test_a_blank_slice_is_refused_by_name(slices, tmp_path):
    slices[2].PixelData = bytes(len(slices[2].PixelData))
    with pytest.raises(Refusal, match="The file 2 holds a blank image"):
        load(save(slices, tmp_path))


def test_two_patients_are_refused_with_both_named(slices, tmp_path):
    slices[-1].update({"PatientID": "R-200", "PatientName": "Other^Person"})
    with pytest.raises(Refusal, match=r"Zorrilla Inés R-100.*Other Person R-200"):
        load(save(slices, tmp_path))


@pytest.mark.parametrize("name", ["../escape", "/etc/escape", "a\\..\\..\\escape", "C:/escape"])
def test_a_path_that_leaves_the_zip_is_refused(name, tmp_path):
    (tmp_path / "scan.zip").write_bytes(zipped({name: b"x"}))
    with pytest.raises(Refusal, match="leads out of its zip"):
        load(tmp_path / "scan.zip")


def test_limits_are_named(slices, tmp_path):
    (tmp_path / "many.zip").write_bytes(zipped(dict.fromkeys(map(str, range(10_001)), b"")))
    with pytest.raises(Refusal, match="10,000 files"):
        load(tmp_path / "many.zip")
    for dataset in slices:
        dataset.Rows = 60_000
    with pytest.raises(Refusal, match="1024 x 1024"):
        load(save(slices, tmp_path / "large"))


APART = {"AcquisitionDate": "20211031", "AcquisitionTime": "023015.5"}
NO_TIMES = {f"{stem}Date": "" for stem in ("Acquisition", "Series", "Study")}


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        (APART, "2021-10-31T02:30:15"),
        (APART | {"TimezoneOffsetFromUTC": "-0330"}, "2021-10-31T02:30:15-03:30"),
        (APART | {"TimezoneOffsetFromUTC": "CET"}, "2021-10-31T02:30:15"),
        (APART | {"AcquisitionDateTime": "202110310231"}, "2021-10-31T02:31:00"),
        (APART | {"AcquisitionDateTime": "20211031"}, "2021-10-31T02:30:15"),
        (APART | {"AcquisitionDateTime": "2021"}, "2021-10-31T02:30:15"),
        (APART | {"AcquisitionDateTime": "2021+0100"}, "2021-10-31T02:30:15"),
        (APART | {"AcquisitionDateTime": "20211341023015"}, "2021-10-31T02:30:15"),
        ({"AcquisitionDateTime": "20211031"}, "2021-10-31T00:00:00"),
        ({"AcquisitionDateTime": "202110"}, None),
        (
            {"AcquisitionDateTime": "20211031023015", "TimezoneOffsetFromUTC": "+0200"},
            "2021-10-31T02:30:15+02:00",
        ),
        (
            {"AcquisitionDateTime": "20211031023015.25+0100", "TimezoneOffsetFromUTC": "+0200"},
            "2021-10-31T02:30:15+01:00",
        ),
    ],
)
def test_a_scan_is_timed_by_its_fullest_tags_with_any_offset(tags, expected, tmp_path):
    with open_scan(save(datasets(part=PART, **NO_TIMES | tags), tmp_path)) as source:
        acquired_at = source.candidates[0].acquired_at
    assert (acquired_at and acquired_at.isoformat()) == expected


@pytest.mark.parametrize("offset", ["-0330", None])
def test_the_result_gives_the_scanners_clock_and_its_offset_apart(offset, tmp_path):
    slices = datasets(part=PART, **APART, TimezoneOffsetFromUTC=offset)
    series = analyse(save(slices, tmp_path)).as_json()["series"]
    assert (series["acquired_at"], series["utc_offset"]) == ("2021-10-31T02:30:15", offset)
