"""What is packed for a PACS. tests/served/test_peers.py sends it to a real one."""

import zipfile

import numpy as np
import pydicom
import pytest
from django.utils import timezone

from backend.exchange import deliveries
from backend.exchange.models import Delivery, Parcel, Peer
from backend.scans import jobs
from tests.hospital_scans import bmp_png_and_jpeg
from tests.rewrites import enhanced
from tests.scans import as_files, datasets
from tests.server import free_port

pytestmark = pytest.mark.slow

PART = np.s_[40:44]


@pytest.fixture(autouse=True)
def pacs(world):
    """One that is down."""
    place = {"host": "127.0.0.1", "port": free_port(), "ae_title": "PACS"}
    return Peer.objects.create(facility=world.home, name="Archive", gets_results=True, **place)


def packed(world, files):
    scan = world.worked(world.upload_files(files))
    if scan.status == "held":
        world.triage.post(f"scans/{scan.pk}/confirm/")
    assert not Parcel.objects.exists()
    world.sign(scan)
    deliveries.pack(jobs.claim())
    with Parcel.objects.get().archive.open() as file, zipfile.ZipFile(file) as archive:
        objects = [pydicom.dcmread(archive.open(name)) for name in archive.namelist()]
    return {dataset.Modality: dataset for dataset in objects}


def test_a_study_from_another_hospital_goes_back_under_our_own_record_number(world):
    objects = packed(world, as_files(datasets(part=PART, PatientID="77", PatientName="Z^I")))
    assert {(str(d.PatientName), d.PatientID) for d in objects.values()} == {
        ("Zorrilla^Inés", "R-100")
    }
    assert set(objects) == {"DOC", "SEG", "SR"}


def test_the_masks_of_a_multi_frame_scan_point_to_its_frames(world):
    masks = packed(world, as_files([enhanced(datasets(part=PART))]))["SEG"]
    derived = (frame.DerivationImageSequence[0] for frame in masks.PerFrameFunctionalGroupsSequence)
    assert {one.SourceImageSequence[0].ReferencedFrameNumber for one in derived} == {1, 2, 3, 4}


@pytest.mark.parametrize(
    "build", [bmp_png_and_jpeg, lambda: as_files(datasets(part=PART, SOPInstanceUID=""))]
)
def test_with_no_images_to_point_to_only_the_pdf_goes(world, build):
    assert set(packed(world, build())) == {"DOC"}


def test_people_hear_of_a_pacs_that_stays_down_and_a_retracted_report_never_goes(world):
    packed(world, as_files(datasets(part=PART)))
    for _ in range(deliveries.ALERT_AT_ATTEMPT):
        assert world.admin.inbox() == []
        Delivery.objects.update(due_at=timezone.now())
        deliveries.deliver_due()
    assert world.admin.inbox() == ["Results are not reaching Archive."]
    assert "Tell its readers" in world.radiologist.inbox()[0]

    scan = Parcel.objects.get().scan
    world.triage.post(f"scans/{scan.pk}/retract/", reason="Wrong patient")
    deliveries.pack(jobs.claim())
    Delivery.objects.update(due_at=timezone.now())
    deliveries.deliver_due()
    report, retraction = Delivery.objects.all()
    assert (report.due_at, report.done_at) == (None, None)
    assert retraction.due_at
