"""Searching and reading studies, and the de-identified download."""

import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from dicomanonymizer.dicom_anonymization_databases import dicomfields_2026c as profile
from pydicom.datadict import dictionary_has_tag, dictionary_VR
from pydicom.valuerep import STR_VR

from inference import analyse
from tests.hospital_scans import series
from tests.rewrites import REWRITES, enhanced
from tests.scans import IDENTITY, as_files, datasets, phantom_files, zipped

PART = np.s_[40:44]
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]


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
    assert b"image/jpeg; transfer-syntax=1.2.840.10008.1.2.4.70\r\n\r\n\xff\xd8" in (
        world.triage.download(f"{jpeg}/1")
    )
    assert world.triage.api.get(f"{plain}/2").status_code == 404
    decoded = {"Accept": "multipart/related; transfer-syntax=1.2.840.10008.1.2.1"}
    assert world.triage.api.get(f"{jpeg}/1", headers=decoded).status_code == 406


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
        assert left == {
            f"{of}UID"
            for of in ("StudyInstance", "SeriesInstance", "SOPInstance", "FrameOfReference")
        }
    (tmp_path / "clean.zip").write_bytes(content)
    assert analyse(tmp_path).as_json()["slices"] == scan.analysis.result["slices"]
