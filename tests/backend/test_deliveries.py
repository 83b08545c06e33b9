"""What is packed for a PACS, and awkward ones. tests/served/test_peers.py has a real one."""

import os
import resource
import zipfile
from contextlib import ExitStack

import numpy as np
import pydicom
import pytest
from django.utils import timezone

from backend.core.queues import work_through
from backend.exchange import deliveries, parcels
from backend.exchange.models import OBJECT_NAMES, Delivery, Parcel, Peer, Pull
from backend.exchange.results import objects as results
from backend.scans import jobs
from inference import Stage
from inference.image.labels import Side
from tests.backend.pacs import archive, moving
from tests.backend.test_merging import correct_identity
from tests.hospital_scans import bmp_png_and_jpeg
from tests.lungs import as_series, with_pneumothorax
from tests.rewrites import enhanced
from tests.scans import as_files, as_nifti, datasets, phantom
from tests.server import free_port

PART = np.s_[40:44]
PDF, SEG, SR, KO = OBJECT_NAMES


@pytest.fixture(autouse=True)
def pacs(world):
    """One that is down."""
    place = {"host": "127.0.0.1", "port": free_port(), "ae_title": "PACS"}
    return Peer.objects.create(facility=world.home, name="Archive", gets_results=True, **place)


def packed(world, files, **report):
    scan = world.worked(world.upload_files(files))
    if scan.status == "held":
        world.triage.post(f"scans/{scan.pk}/confirm/")
    assert not Parcel.objects.exists()
    world.sign(scan, **report)
    parcels.pack(jobs.claim())
    with Parcel.objects.get().archive.open() as file, zipfile.ZipFile(file) as members:
        objects = [pydicom.dcmread(members.open(name)) for name in members.namelist()]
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


def test_the_report_of_a_held_scan_goes_to_no_pacs_until_it_is_confirmed(world):
    packed(world, as_files(datasets(part=PART)))
    correct_identity(world, birth_date="1971-01-01")
    assert not deliveries.due().exists()
    world.triage.post(f"scans/{Parcel.objects.get().scan_id}/confirm/")
    assert deliveries.due().exists()


def test_people_hear_of_a_pacs_that_stays_down_and_a_retracted_report_never_goes(world):
    packed(world, as_files(datasets(part=PART)))
    for _ in range(deliveries.ALERT_AT_ATTEMPT):
        assert world.admin.inbox() == []
        Delivery.objects.update(due_at=timezone.now())
        work_through(Delivery)
    assert world.admin.inbox() == ["Results are not reaching Archive."]
    assert "Tell its users" in world.radiologist.inbox()[0]

    scan = Parcel.objects.get().scan
    world.triage.post(f"scans/{scan.pk}/retract/", reason="Wrong patient")
    parcels.pack(jobs.claim())
    Delivery.objects.update(due_at=timezone.now())
    work_through(Delivery)
    report, retraction = Delivery.objects.all()
    assert (report.due_at, report.done_at) == (None, None)
    assert retraction.due_at


def rounded_differently():
    slices = datasets(part=PART)
    slices[2].ImageOrientationPatient = [1, 1e-6, 0, -1e-6, 1, 0]
    return slices


def oriented_frame_by_frame():
    whole = enhanced(datasets(part=PART))
    (shared,) = whole.SharedFunctionalGroupsSequence
    for macro in ("PlaneOrientationSequence", "PixelMeasuresSequence"):
        element = shared.pop(macro)
        for group in whole.PerFrameFunctionalGroupsSequence:
            group.add(element)
    return [whole]


@pytest.mark.any_database
@pytest.mark.parametrize("build", [rounded_differently, oriented_frame_by_frame])
def test_every_geometry_that_is_analysed_gives_all_three_objects(world, build):
    objects = packed(world, as_files(build()), co_rads=0, rsna_category="indeterminate")
    assert set(objects) == {"DOC", "SEG", "SR"}
    codes = {one.value for one in objects["SR"].iterall() if one.keyword.endswith("CodeValue")}
    assert {"co-rads-0", "rsna-indeterminate"} <= codes


def tried(world, times=1):
    for _ in range(times):
        world.worked(Parcel.objects.first().scan)
        Delivery.objects.exclude(due_at=None).update(due_at=timezone.now())
        work_through(Delivery)


def test_an_object_that_cannot_be_made_fails_no_other_and_can_be_made_later(
    world, pacs, monkeypatch
):
    def segmentation(*_arguments):
        raise ValueError

    with monkeypatch.context() as broken:
        broken.setattr(results, "segmentation", segmentation)
        assert set(packed(world, as_files(datasets(part=PART)))) == {"DOC", "SR"}
    with archive(pacs, OBJECT_NAMES) as received:
        tried(world)
        (failed,) = world.admin.get("failed-work/")
        assert failed["cause"] == "These objects could not be made from the scan. The masks (SEG)"
        world.admin.post("failed-work/retry/", id=failed["id"])
        tried(world)
    assert (received, world.admin.get("failed-work/")) == (["DOC", "SR", "SEG"], [])


@pytest.mark.parametrize(
    ("accepts", "statuses", "tries"),
    [
        ([PDF, SR, KO], {}, 1),
        (OBJECT_NAMES, {"SEG": 0xC000}, 1),
        (OBJECT_NAMES, {"SEG": 0xA700}, 9),
    ],
)
def test_a_pacs_that_refuses_masks_gets_the_rest_once_and_every_later_word(
    world, pacs, accepts, statuses, tries
):
    packed(world, as_files(datasets(part=PART)))
    scan = Parcel.objects.get().scan
    with archive(pacs, accepts, statuses) as received:
        tried(world, tries)
        assert "Archive lacks the masks (SEG)." in world.radiologist.page(scan.get_absolute_url())
        world.sign(scan, amends=1, amendment_reason="Again")
        tried(world, tries)
        world.retract(scan)
        tried(world)
    assert [kind for kind in received if kind != "SEG"] == ["DOC", "SR", "DOC", "SR", "DOC", "KO"]
    assert (Delivery.objects.exclude(due_at=None).count(), world.admin.inbox()) == (0, [])


def test_a_full_pacs_is_tried_until_it_has_room_even_past_1024_open_files(world, pacs):
    packed(world, as_files(datasets(part=PART)))
    most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(most[0], 2048), most[1]))
    statuses = dict.fromkeys(("DOC", "SEG", "SR"), 0xA700)
    with ExitStack() as files, archive(pacs, OBJECT_NAMES, statuses):
        for _ in range(1100):
            files.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        tried(world, deliveries.ALERT_AT_ATTEMPT + 1)
        assert [one["is_being_retried"] for one in world.admin.get("failed-work/")] == [True]
        statuses.clear()
        tried(world)
    assert (Delivery.objects.get().stored, world.admin.get("failed-work/")) == ([PDF, SEG, SR], [])


@pytest.mark.parametrize(("answer", "missing"), [(0xB007, 0), (0xA700, 1)])
def test_a_pull_that_ends_with_a_warning_goes_by_its_counts(world, pacs, settings, answer, missing):
    settings.DICOM_ADDRESS = ("127.0.0.1", 11112)
    slices = datasets(part=PART)
    world.triage.post(f"episodes/{world.episode.pk}/pulls/", study_uid=slices[0].StudyInstanceUID)
    world.stow(slices[: 4 - missing])  # As our receiver would have taken them
    with moving(pacs, slices, [0, 0, 0, answer]):
        while Pull.objects.exclude(due_at=None).update(due_at=timezone.now()):
            work_through(Pull)

    (pull,), (scan,) = world.triage.listed("pulls/"), world.episode.scans.all()
    assert (bool(pull["done_at"]), pull["missing"], len(scan.upload.files)) == (
        True,
        missing,
        4 - missing,
    )
    told = [line for line in world.triage.inbox() if "PACS" in line]
    assert (
        told
        == ["The PACS failed to send some of the study's images: 1. The rest were filed."] * missing
    )
    assert len(world.admin.get("failed-work/")) == missing


def test_a_peer_whose_studies_could_never_match_is_questioned_with_both_issuers(world):
    world.north.update(issuer="")
    peer = {
        "facility": world.north.pk,
        "name": "CT",
        "ae_title": "CT",
        "host": "ct",
        "issuer": "RIS",
    }
    (question,) = world.admin.attempt("peers/", **peer).json()["is_other_issuer"]
    assert question.startswith("Its issuer is “RIS”, and North has none.")
    world.admin.post("peers/", **peer, is_other_issuer=True)
    assert "Its issuer is RIS, and the facility's is —." in world.admin.page("/network/")


def test_free_air_and_the_method_for_emphysema_reach_the_page_the_report_the_sr_and_fhir(world):
    objects = packed(world, as_files(as_series(with_pneumothorax(Side.LEFT)[0])))
    codes = {one.value for one in objects["SR"].iterall() if one.keyword.endswith("CodeValue")}
    fhir = world.triage.api.get("/fhir/DiagnosticReport").content.decode()
    for sent in (codes, fhir):
        found = [code in sent for code in ("laa-950-plain", "free-air-left", "free-air-right")]
        assert found == [True, True, False]
    scan = world.episode.scans.get()
    said = f"pneumothorax or bulla: right 0 mL, left {scan.result['free_air_ml']['left']:.0f} mL."
    assert said in scan.reports.get().summary
    page = world.radiologist.page(scan.get_absolute_url())
    assert "Air with no lung markings, mL" in page
    assert "Standard LAA-950" in page


def test_a_result_from_before_there_were_two_methods_is_named_as_smoothed(world):
    scan = world.analysed()
    newer = ("emphysema_method", "free_air_ml")
    older = {key: value for key, value in scan.analysis.result.items() if key not in newer}
    scan.analysis.update(result=older | {"emphysema_percent": 9.0})
    world.sign(scan)
    assert "after smoothing by 1 mm" in scan.reports.get().summary
    assert b"laa-950-smoothed" in world.triage.api.get("/fhir/DiagnosticReport").content


def test_a_scan_with_two_voxel_sizes_is_read_and_signed_with_no_millilitres_anywhere(world):
    image = as_nifti(phantom(Stage.PROGRESSION).volume)
    image.set_qform(image.affine, 1)
    image.set_sform(image.affine * [1, 1, 1.25, 1], 1)
    scan = world.worked(world.upload(image.to_bytes(), name="chest.nii"))
    world.triage.post(f"scans/{scan.pk}/confirm/")
    assert "two different voxel sizes" in world.radiologist.page(scan.get_absolute_url())
    assert "None" not in world.radiologist.page(f"{scan.get_absolute_url()}details/")

    report = world.sign(scan)
    assert "two different voxel sizes" in world.triage.pdf(f"reports/{report['id']}.pdf")
    assert " mL" not in scan.reports.get().summary
    assert b'"mL"' not in world.triage.api.get("/fhir/DiagnosticReport").content
