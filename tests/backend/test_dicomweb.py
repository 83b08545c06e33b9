"""Searching and reading studies, and the de-identified download."""

import io
import json
import zipfile
from dataclasses import replace
from functools import reduce
from importlib import resources
from uuid import uuid4

import numpy as np
import pydicom
import pytest
from dicomanonymizer.dicom_anonymization_databases import dicomfields_2026c as profile
from django.test import Client
from pydicom import uid
from pydicom.datadict import dictionary_has_tag, dictionary_VR
from pydicom.pixels import apply_rescale, pack_bits
from pydicom.valuerep import STR_VR

from backend.exchange.anonymise import DUMMIES, LINKS, REPLACED, deidentified
from backend.exchange.dicomweb.decoding import in_explicit_little_endian
from inference import analyse
from tests.hospital_scans import series
from tests.rewrites import REWRITES, enhanced
from tests.scans import IDENTITY, as_files, datasets, encoded, phantom_files, set_encoded, zipped

PART = np.s_[40:44]
pytestmark = [pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.fixture
def slices(world):
    slices = datasets(part=PART, StudyDate="20210314", AccessionNumber="A1")
    REWRITES["JPEG Lossless"](slices[0])
    world.worked(world.upload(zipped(as_files(slices, "CD/"))))
    return slices


def search(person, query=""):
    return person.api.get(f"/dicomweb/studies?{query}")


def test_studies_are_found_by_keyword_tag_pattern_and_range(world, slices):
    study = slices[0].StudyInstanceUID
    hits = ["PatientID=R-100", "00100010=zorr*", "PatientName=Z?rrilla^*", "AccessionNumber=A1"]
    hits += ["StudyDate=20210301-", "StudyDate=20210314", f"StudyInstanceUID=1.2,{study}"]
    hits += ["ModalitiesInStudy=MR,CT&includefield=all&fuzzymatching=false&PatientID="]
    misses = ["PatientID=R-10", "PatientName=.*", "StudyDate=-20210313", "offset=1", "PatientID=(["]
    for query in hits + misses:
        found = [one["0020000D"]["Value"] for one in search(world.triage, query).json()]
        assert found == ([[study]] if query in hits else []), query
    for query in ("BodyPartExamined=CHEST", "limit=-1", "PatientName=*a*a*a*a*a"):
        assert search(world.triage, query).status_code == 400


def test_a_viewer_gets_metadata_and_frames_as_they_were_sent(world, slices):
    at = f"/dicomweb/studies/{slices[0].StudyInstanceUID}/series/{slices[0].SeriesInstanceUID}"
    described = json.loads(world.triage.download(f"{at}/metadata"))
    assert [pydicom.Dataset.from_json(one).ImagePositionPatient for one in described] == [
        dataset.ImagePositionPatient for dataset in slices
    ]
    jpeg, plain = (f"{at}/instances/{dataset.SOPInstanceUID}/frames" for dataset in slices[:2])
    assert slices[1].PixelData in world.triage.download(f"{plain}/1")
    for accept in ('type="image/jpeg"', 'type="application/octet-stream"; transfer-syntax=*'):
        sent = asked(world, f"{jpeg}/1", accept)
        assert b"image/jpeg; transfer-syntax=1.2.840.10008.1.2.4.70\r\n\r\n\xff\xd8" in b"".join(
            sent
        )
    assert datasets(part=PART)[0].PixelData in world.triage.download(f"{jpeg}/1")
    assert world.triage.api.get(f"{plain}/2").status_code == 404
    assert asked(world, f"{jpeg}/1", f"transfer-syntax={uid.JPEG2000}").status_code == 406


def asked(world, path, accept):
    return world.triage.api.get(path, headers={"Accept": f"multipart/related; {accept}"})


def objects_in(response):
    boundary = response["Content-Type"].rpartition("boundary=")[2].encode()
    parts = b"".join(response).split(b"--" + boundary)[1:-1]
    return [pydicom.dcmread(io.BytesIO(part.partition(b"\r\n\r\n")[2][:-2])) for part in parts]


@pytest.mark.any_database
def test_with_no_syntax_named_every_image_comes_in_the_default_with_the_same_values(world):
    kinds = ("JPEG Lossless, signed", "JPEG-LS", "JPEG 2000", "RLE", "implicit VR", "deflated")
    slices, expected = (datasets(part=np.s_[40:46]) for _ in range(2))
    for dataset, kind in zip(slices, kinds, strict=True):
        REWRITES[kind](dataset)
    world.worked(world.upload_files(as_files(slices)))
    study = f"/dicomweb/studies/{slices[0].StudyInstanceUID}"

    plain = objects_in(asked(world, study, 'type="application/dicom"'))
    assert {one.file_meta.TransferSyntaxUID for one in plain} == {uid.ExplicitVRLittleEndian}
    for got, original in zip(plain, expected, strict=True):
        hu, truth = (apply_rescale(one.pixel_array, one).clip(-1024) for one in (got, original))
        assert (hu == truth).all()
    assert [one.SOPInstanceUID for one in plain] == [one.SOPInstanceUID for one in slices]
    as_sent = objects_in(asked(world, study, 'type="application/dicom"; transfer-syntax=*'))
    assert len({one.file_meta.TransferSyntaxUID for one in as_sent}) == len(kinds)


@pytest.mark.any_database
def test_big_endian_is_rewritten_and_a_broken_stream_is_left_alone():
    (big,), (broken,) = (datasets(part=np.s_[40:41]) for _ in range(2))
    pixels = big.pixel_array
    big.PixelData = pixels.byteswap().tobytes()
    big.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
    pydicom.dcmwrite(
        buffer := io.BytesIO(), big, implicit_vr=False, little_endian=False, force_encoding=True
    )
    plain = pydicom.dcmread(io.BytesIO(in_explicit_little_endian(buffer.getvalue())))
    assert (plain.pixel_array == pixels).all()

    set_encoded(broken, b"\xff\xd8 no image", uid.JPEGLosslessSV1)
    assert in_explicit_little_endian(encoded(broken)) is None


def test_the_masks_and_measurements_that_are_in_force_are_served_beside_the_images(world, slices):
    study, scan = f"/dicomweb/studies/{slices[0].StudyInstanceUID}", world.episode.scans.get()

    def ours():
        world.worked(scan)
        found = objects_in(asked(world, study, 'type="application/dicom"'))
        return {one.Modality: one for one in found if one.Modality != "CT"}

    assert ours() == {}
    world.sign(scan)
    world.sign(scan, amends=1, amendment_reason="Again")
    served = ours()
    assert {kind: one.InstanceNumber for kind, one in served.items()} == {"SEG": 2, "SR": 2}
    assert search(world.triage).json()[0]["00080061"]["Value"] == ["CT", "SEG", "SR"]
    masks = served["SEG"]
    frame = f"{study}/series/{masks.SeriesInstanceUID}/instances/{masks.SOPInstanceUID}/frames/2"
    assert pack_bits(masks.pixel_array[1]) in world.triage.download(frame)


def test_a_list_that_is_cut_short_says_so_and_only_a_named_origin_may_read_it(
    world, slices, settings
):
    listed = f"/dicomweb/studies/{slices[0].StudyInstanceUID}/instances"
    more = '299 http://testserver/dicomweb: "There are 1 additional results that can be requested"'
    assert world.triage.api.get(f"{listed}?limit=3")["Warning"] == more
    assert search(world.triage, "limit=0")["Warning"] == more
    assert "Warning" not in {
        *search(world.triage).headers,
        *search(world.triage, "limit=1").headers,
    }

    settings.CORS_ALLOWED_ORIGINS = [viewer := "https://viewer.example"]

    def allowed(path, origin):
        asking = {"Origin": origin, "Access-Control-Request-Method": "GET"}
        headers = Client().options(path, headers=asking).headers
        assert "Access-Control-Allow-Credentials" not in headers
        return headers.get("Access-Control-Allow-Origin")

    assert allowed(listed, viewer) == viewer
    assert (allowed(listed, "https://other.example"), allowed("/api/v1/me/", viewer)) == (
        None,
        None,
    )


@pytest.mark.any_database
def test_a_deidentified_enhanced_image_keeps_each_attribute_that_the_standard_requires():
    """The standard's tables are highdicom's copy."""
    iod, modules = (
        json.loads((resources.files("highdicom") / "_standard" / f"{name}_map.json").read_text())
        for name in ("iod_module", "module_attribute")
    )
    macros = ("FrameContent", "FrameAnatomy", "CTImageFrameType", "IrradiationEventIdentification")
    within = {
        f"{name}Sequence" for name in (*macros, "SharedFunctionalGroups", "DimensionOrganization")
    }
    whole, required = enhanced(datasets(part=PART)), []
    for module in (one["key"] for one in iod["enhanced-ct-image"] if one["usage"] == "M"):
        for entry in modules[module]:
            path, keyword = entry["path"], entry["keyword"]
            is_macro = path == ["SharedFunctionalGroupsSequence"]
            if (
                entry["type"] == "1"
                and set(path) <= within
                and not (is_macro and keyword not in within)
            ):
                required.append((path, keyword))
    for path, keyword in required:
        holder = reduce(lambda one, name: one[name][0], path, whole)
        if keyword not in holder:
            vr = dictionary_VR(keyword)
            holder.add_new(keyword, vr, [pydicom.Dataset()] if vr == "SQ" else "19700517")

    clean = deidentified(whole, uuid4(), 1)
    assert len(required) > 30
    for path, keyword in required:
        assert not reduce(lambda one, name: one[name][0], path, clean)[keyword].is_empty
    assert "19700517" not in (clean.DeviceSerialNumber, clean.ContentDate)


def test_a_study_is_served_only_while_its_scan_is_the_readers_to_see(world, slices):
    study = f"/dicomweb/studies/{slices[0].StudyInstanceUID}"
    assert (search(world.team).json(), world.team.api.get(study).status_code) == ([], 404)
    world.refer()
    assert (len(search(world.team).json()), world.team.api.get(study).status_code) == (1, 200)

    world.triage.post(f"scans/{world.episode.scans.get().pk}/retract/", reason="Wrong patient")
    held = phantom_files(identity=replace(IDENTITY, patient_id="X"))
    world.worked(world.upload_files(dict(list(held.items())[PART])))
    assert (search(world.triage).json(), world.triage.api.get(study).status_code) == ([], 404)


@pytest.mark.parametrize("pack", [list, lambda slices: [enhanced(slices)]])
def test_the_deidentified_study_keeps_its_voxels_and_nothing_that_the_profile_lists(
    world, pack, tmp_path
):
    slices = datasets(part=PART)
    listed = [tag for tag in profile.ALL_TAGS if len(tag) == 2 and dictionary_has_tag(tag)]
    for dataset in slices:
        for tag in listed:
            if tag not in dataset and tag[0] > 4 and dictionary_VR(tag) in STR_VR - {"DS", "IS"}:
                dataset.add_new(tag, dictionary_VR(tag), "19700517")
        dataset.private_block(0x0029, "Vendor", create=True).add_new(1, "LO", "Zorrilla")
    dose_sheet = series("Dose", np.s_[:1], ImageType=["DERIVED", "DOSE"], PatientName="")
    scan = world.worked(world.upload_files(as_files(pack(slices)) | dose_sheet))
    if scan.status == "held":
        world.triage.post(f"scans/{scan.pk}/confirm/")

    content = world.triage.download(f"/api/v1/scans/{scan.pk}/de-identified.zip")
    for secret in ("Zorrilla", "R-100", "19700517", "DOSE", slices[0].StudyInstanceUID):
        assert secret.encode() not in content
    archive = zipfile.ZipFile(io.BytesIO(content))
    for name in archive.namelist():
        clean = pydicom.dcmread(archive.open(name))
        assert clean.PatientIdentityRemoved == "YES"
        assert [tag for tag in profile.X_TAGS if len(tag) == 2 and tag in clean] == []
        left = {clean[tag].keyword for tag in listed if tag in clean and clean[tag].value}
        replaced = {*DUMMIES, *LINKS} if "NumberOfFrames" in clean else set()
        assert left - replaced == {*REPLACED, "SOPInstanceUID"}
        assert clean.LongitudinalTemporalInformationModified == "REMOVED"
    (tmp_path / "clean.zip").write_bytes(content)
    assert analyse(tmp_path).as_json()["slices"] == scan.analysis.result["slices"]
