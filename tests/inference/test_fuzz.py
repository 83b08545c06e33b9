"""Damaged input gives the clean answer, or a refusal. FUZZ=50 tries 50 times as long."""

import io
import os
import random
import struct
import subprocess
import sys
import zlib

import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid
from pydicom.encaps import get_frame

from inference import Refusal, Stage, analyse
from inference.codes.refusals import Cause
from inference.image.labels import Side
from inference.reading.opening import open_scan
from tests.fuzzing.seeds import SERIES, WHOLE, small_hu, small_slices
from tests.fuzzing.seeds import nifti as small_nifti
from tests.hospital_scans import nifti, reoriented
from tests.rewrites import REWRITES, turn
from tests.scans import (
    as_files,
    as_nifti,
    datasets,
    encoded,
    phantom,
    phantom_files,
    phantom_findings,
    set_encoded,
    zipped,
)

pytestmark = pytest.mark.filterwarnings("ignore")
many = settings(max_examples=120 * int(os.environ.get("FUZZ", "1")))
CAPPED = (
    "import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, (700 * 2**20,) * 2);"
    "from inference.cli.analyse import analyse_command; sys.exit(analyse_command(sys.argv[1:]))"
)


def tiny_slices():
    return small_slices(np.s_[40:44], every_px=18)


def write(files, folder):
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def volume_in(folder):
    """None if it is refused, which must be with a code and a message that can be shown."""
    try:
        with open_scan(folder) as source:
            return source.candidates[0].load()
    except Refusal as refusal:
        code, message = refusal.code, str(refusal)
    assert code in list(Cause)
    assert not any(f"%({name})s" in message for name in ("name", "most", "found"))
    return None


def damaged(content, chance):
    content = bytearray(content)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(content) if chance.random() < 0.5 else min(len(content), 1200))
        patch = chance.choice([b"", b"\xff" * 4, b"\0" * 4, chance.randbytes(1), b"9", b"\\"])
        content[at : at + (len(patch) or 3)] = patch
    return bytes(content)


def tissues(hu):
    """The shares of air, clear lung, ground glass and solid tissue."""
    return np.bincount(np.digitize(hu, (-950, -700, -200)).ravel()) / hu.size


@many
@given(st.sampled_from(list(SERIES)), st.integers(0, 2**32))
def test_damage_to_one_slice_is_refused_or_leaves_the_chest_as_it_was(tmp_path_factory, name, seed):
    files = SERIES[name]()
    folder = write(
        files | {"4": damaged(files["4"], random.Random(seed))}, tmp_path_factory.mktemp("f")
    )
    if volume := volume_in(folder):
        assert volume.spacing_mm_zyx == pytest.approx((3, 10, 10), rel=0.02)
        # A slice that is thrown far from the rest lengthens the scan, with a gap that says so.
        if not volume.missing_k:
            hu = volume.upright(volume.hu)
            assert np.array_equal(np.delete(hu, 4, 0), np.delete(small_hu(), 4, 0))
            # Pixels have no checksum, so some damage to them cannot be seen. It must not matter.
            assert tissues(hu) == pytest.approx(tissues(small_hu()), abs=0.02)


@many
@given(st.sampled_from(list(WHOLE)), st.integers(0, 2**32))
def test_damage_to_a_file_with_a_checksum_is_refused_or_changes_no_voxel(
    tmp_path_factory, name, seed
):
    content = damaged(WHOLE[name](), random.Random(seed))
    if volume := volume_in(write({"scan": content}, tmp_path_factory.mktemp("f"))):
        hu = volume.upright(volume.hu)
        # Damage to a zip's index can hide a file, and the slices that are left are then used.
        same = [any(np.array_equal(plane, one) for one in small_hu()) for plane in hu]
        assert all(same) if name != "zip" else np.mean(same) > 0.7


@many
@given(st.sampled_from(list(SERIES)), st.floats(0.02, 0.9), st.booleans())
def test_a_slice_that_lost_its_end_is_always_refused(tmp_path_factory, name, kept, is_sealed):
    files = SERIES[name]()
    dataset = pydicom.dcmread(io.BytesIO(files["4"]))
    cut = files["4"][: 132 + round(kept * (len(files["4"]) - 132))]
    if is_sealed and name.startswith("JPEG"):  # As by a sender that finishes what it was given
        stream = get_frame(dataset.PixelData, 0, number_of_frames=1)
        set_encoded(
            dataset,
            stream[: round(kept * len(stream))] + b"\xff\xd9",
            dataset.file_meta.TransferSyntaxUID,
        )
        cut = encoded(dataset)
    assert volume_in(write(files | {"4": cut}, tmp_path_factory.mktemp("f"))) is None


def test_text_that_became_a_sequence_and_impossible_offsets_and_sizes_crash_nothing(tmp_path):
    one = encoded(small_slices(slice(44, 45))[0])
    at = one.index(b"\x08\x00\x08\x00CS") + 4
    broken = b"SQ\0\0\x10\0\0\0\xfe\xff\x00\xe0\x08\0\0\0CONDAR\0\0"
    size = struct.unpack_from("<H", one, at + 2)[0]
    far, flat = bytearray(small_nifti()), bytearray(small_nifti())
    struct.pack_into("<h", flat, 42, 0)
    struct.pack_into("<f", far, 108, 1e30)
    for content in (one[:at] + broken + one[at + 4 + size :], far, flat):
        (tmp_path / "scan").write_bytes(content)
        with pytest.raises(Refusal):
            analyse(tmp_path)


@settings(max_examples=5 * int(os.environ.get("FUZZ", "1")))
@given(st.integers(0, 2**32))
def test_a_whole_scan_with_a_damaged_file_gives_the_same_answer_or_says_why_not(
    tmp_path_factory, seed
):
    files, chance = dict(phantom_files()), random.Random(seed)
    name = chance.choice(list(files))
    folder = write(files | {name: damaged(files[name], chance)}, tmp_path_factory.mktemp("whole"))
    if volume_in(folder):
        found, clean = analyse(folder), phantom_findings()
        assert found.limits or found.staging.stage == clean.staging.stage
        assert found.scan.total.opacity_percent == pytest.approx(
            clean.scan.total.opacity_percent, abs=0.5
        )


numbers = st.sampled_from([0, 1, -1, 1e-9, 0.02, 3, 0.7071, 9e5, -9e5])
odd_values = st.fixed_dictionaries(
    {},
    optional={
        "ImagePositionPatient": st.lists(numbers, min_size=2, max_size=3),
        "ImageOrientationPatient": st.lists(numbers, min_size=6, max_size=6),
        "PixelSpacing": st.lists(numbers, max_size=2),
        "SliceThickness": numbers,
        "RescaleSlope": numbers,
        "AcquisitionNumber": st.integers(0, 2),
        "NumberOfFrames": st.sampled_from([0, 2, 2**31 - 1]),
        "BitsStored": st.sampled_from([0, 1, 17]),
        "PatientAge": st.sampled_from(["", "²²Y", "999999999999W"]),
    },
)


@settings(max_examples=many.max_examples // 3)
@given(odd_values, st.sets(st.integers(0, 3)))
def test_a_series_with_odd_geometry_never_crashes_the_analysis(tmp_path_factory, values, which):
    slices = tiny_slices()
    for index in which:
        slices[index].update(values)
    with pytest.raises(Refusal):  # They are too small to hold lungs.
        analyse(write(as_files(slices), tmp_path_factory.mktemp("fuzz")))


def assert_same_findings(folder):
    found, expected = analyse(folder).scan, phantom_findings().scan
    assert found.lung(Side.LEFT).opacity > 1.2 * found.lung(Side.RIGHT).opacity
    assert np.array_equal([s.labels for s in found.slices], [s.labels for s in expected.slices])


@settings(max_examples=3)
@given(st.permutations(["RL", "AP", "SI"]), st.lists(st.integers(0, 1), min_size=3, max_size=3))
def test_any_axis_order_and_flip_gives_the_same_findings(tmp_path_factory, axes, ends):
    codes = [axis[end] for axis, end in zip(axes, ends, strict=True)]
    image = reoriented(as_nifti(phantom(Stage.PROGRESSION).volume), codes)
    assert_same_findings(write(nifti(image), tmp_path_factory.mktemp("turned")))


@settings(max_examples=3)
@given(st.tuples(*[st.booleans()] * 3), st.randoms(), st.text("aZ é.9_-", max_size=6))
def test_any_slice_order_and_naming_gives_the_same_findings(tmp_path_factory, flips, chance, stem):
    slices = datasets()
    for dataset in slices:
        turn(dataset, *flips)
    chance.shuffle(slices)
    assert_same_findings(write(as_files(slices, stem), tmp_path_factory.mktemp("shuffled")))


def zip_that_claims_5_gb():
    content = bytearray(zipped({"a": b"x", "b": b"x"}))
    for entry in (content.index(b"PK\1\2"), content.rindex(b"PK\1\2")):
        struct.pack_into("<I", content, entry + 24, 2_500_000_000)
    return content


def zip_of_two_million_entries():
    content = zipped({"a": b""})
    start, end = content.index(b"PK\1\2"), content.index(b"PK\5\6")
    index = content[start:end] * 2_000_000
    return (
        content[:start]
        + index
        + content[end : end + 12]
        + struct.pack("<IIH", len(index), start, 0)
    )


def deflated_gigabyte():
    (dataset,) = datasets(part=np.s_[:1])
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    content = encoded(dataset)
    deflater = zlib.compressobj(wbits=-15)
    megabyte = deflater.compress(bytes(2**20)) + deflater.flush(zlib.Z_FULL_FLUSH)
    return content[: 144 + struct.unpack_from("<I", content, 140)[0]] + megabyte * 1024


def jpeg_that_claims_8_gb():
    (dataset,) = datasets(part=np.s_[:1])
    REWRITES["JPEG Lossless"](dataset)
    return encoded(dataset).replace(b"\x10\x01\x20\x01\x20", b"\x10\xff\x00\xff\x00")


def nifti_that_claims_6_gb():
    image = as_nifti(phantom(Stage.NONE).volume)
    header = image.header.copy()
    header.set_data_shape((1024, 1024, 3000))
    return header.binaryblock + bytes(4096)


@pytest.mark.parametrize(
    ("build", "limit"),
    [
        (zip_that_claims_5_gb, "4 GB"),
        (zip_of_two_million_entries, "10,000 files"),
        (deflated_gigabyte, "512 MB"),
        (jpeg_that_claims_8_gb, "damaged"),
        (nifti_that_claims_6_gb, "4 GB"),
    ],
)
def test_input_past_the_limits_is_refused_under_a_memory_cap(build, limit, tmp_path):
    (tmp_path / "scan").write_bytes(build())
    command = [sys.executable, "-c", CAPPED, tmp_path / "scan", "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2, done.stderr
    assert limit in done.stderr
