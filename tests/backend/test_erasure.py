"""Exporting a patient, erasing one, and retention."""

import io
import json
import os
import re
import subprocess
import zipfile
from datetime import timedelta

import numpy as np
import pytest
from django.apps import apps
from django.core.files.storage import default_storage
from django.db import connection
from django.utils import timezone

from backend.accounts.models import Facility
from backend.audit.models import AuditEntry
from backend.exchange.models import Image, Peer
from backend.inbox.models import Notification
from backend.operations.erasure import empty_write_ahead_log, erase_expired
from backend.operations.trash import empty_trash
from backend.patients.models import Episode, Patient
from backend.scans.models import Scan
from backend.ward.models import Attachment
from tests.backend.factories import FacilityFactory
from tests.backend.world import words_in
from tests.scans import as_files, datasets, new_study

PART = np.s_[40:43]


def stored_text():
    models = [model for model in apps.get_models() if model.__module__.startswith("backend.")]
    return str([list(model._base_manager.values_list()) for model in models]).lower()


def erase(world, episode, number=None):
    world.triage.attempt(f"episodes/{episode.pk}/close/", outcome="home")
    number = number or episode.patient.record_number
    response = world.admin.attempt(f"patients/{episode.patient_id}/erase/", record_number=number)
    connection.check_constraints()
    empty_trash()
    return response


def exported(world, episode):
    return zipfile.ZipFile(
        io.BytesIO(world.admin.download(f"/api/v1/patients/{episode.patient_id}/export.zip"))
    )


@pytest.fixture
def scan(world):
    """Of a patient who has something in every table."""
    Peer.objects.create(facility=world.home, host="127.0.0.1", port=1, gets_results=True)
    world.observe()
    world.stow(datasets(part=PART))
    scan = world.worked(Scan.objects.get())
    world.sign(scan, findings="Zorrilla has an effusion", critical_finding="Effusion")
    world.slip(carer_name="Zorrilla's son").post("home-readings/new/", spo2=88)
    world.refer("acknowledge", reason="Zorrilla is worse")
    world.stow(new_study(part=PART, PatientBirthDate="19700518"))
    twin = world.register(family_name="Zorrilla", given_name="I", birth_date="1971-01-01")
    merge = {"record_number": "R-100", "reason": "Twice", "is_right_chart": True}
    world.triage.post(f"patients/{twin.patient_id}/merge/", **merge)
    return scan


def test_erasure_leaves_nothing_but_audit_rows_and_touches_nobody_else(world, scan):
    other = world.register()
    world.refer("acknowledge", "accept", episode=other)
    before, events = world.triage.get(f"episodes/{other.pk}/"), AuditEntry.objects.count()
    files = [scan.analysis.archive.name, *Image.objects.values_list("file", flat=True)]
    path = f"patients/{world.episode.patient_id}/erase/"
    assert "open episode" in world.admin.attempt(path, record_number="R-100").text
    assert erase(world, world.episode, "R-101").status_code == 400
    assert "zorrilla" in stored_text()

    assert erase(world, world.episode).status_code == 204
    assert [word for word in ("zorrilla", "r-100", "effusion") if word in stored_text()] == []
    assert not any(map(default_storage.exists, files))
    assert AuditEntry.objects.count() > events
    assert AuditEntry.objects.filter(
        patient_id=world.episode.patient_id, action="report_sign"
    ).exists()
    assert world.triage.get(f"episodes/{other.pk}/") == before


def test_unmatched_studies_that_may_be_theirs_are_offered_and_erased_only_if_chosen(world):
    for changes in (
        {"PatientBirthDate": "19700518"},
        {"IssuerOfPatientID": "Elsewhere"},
        {"PatientID": "R-0100", "PatientName": ""},
        {"PatientID": "X-1"},
        {"PatientID": "X-2", "PatientName": "Quiroga^Ana"},
    ):
        world.stow(new_study(part=np.s_[:1], **changes))
    world.close()
    path = f"patients/{world.episode.patient_id}/"
    likely = world.admin.get(f"{path}likely-studies/")
    offered = {one["identity"]["record_number"]: one["id"] for one in likely}
    assert (len(likely), sorted(offered)) == (3, ["R-0100", "R-100", "X-1"])
    form = world.admin.form(f"/{path}erase/")
    assert "studies" in form.boxes
    assert "studies" not in form.values

    assert form.send(record_number="R-100", studies=[offered["X-1"]]).status_code == 302
    left = {one["id"]: one["identity"] for one in world.triage.get("arrivals/")["results"]}
    assert sorted(one["record_number"] for one in left.values()) == ["R-0100", "R-100", "X-2"]
    assert offered["R-100"] in left


def test_an_export_holds_the_records_the_report_and_the_original_images(world, scan):
    archive = exported(world, world.episode)
    records = json.loads(archive.read("records.json"))
    assert {"patient", "observation", "report", "referral", "homereading"} <= set(records)
    assert "digest" not in records["pass"][0]
    assert [archive.read(n)[:4] for n in archive.namelist() if n.startswith("reports/")] == [
        b"%PDF"
    ]
    images = [archive.read(name) for name in archive.namelist() if name.startswith("scans/")]
    assert images == list(as_files(datasets(part=PART)).values())


def test_an_export_can_be_read_by_its_patient_and_names_each_file_that_is_lost(world, scan):
    world.triage.attach(world.episode)
    world.triage.post(f"episodes/{world.episode.pk}/notes/", text="Slept well")
    world.triage.post(f"episodes/{world.episode.pk}/discharge/", summary="Pneumonia, treated")
    for stored in (Attachment.objects.get(), scan.upload.chunks.first()):
        default_storage.delete(stored.file.name)

    archive = exported(world, world.episode)
    assert archive.testzip() is None
    (letter,) = [name for name in archive.namelist() if name.startswith("letters/")]
    assert "Pneumonia, treated" in words_in(archive.read(letter))
    record = words_in(archive.read("record.pdf"))
    for words in ("Zorrilla", "Slept well", "Oxygen level, %: 88", "missing from storage"):
        assert words in record
    assert not [name for name in archive.namelist() if name.startswith(("scans", "attachments"))]
    assert (record.count("attachments/"), record.count("scans/")) == (1, 1)  # As missing
    assert "letters/" in record
    assert archive.getinfo(letter).date_time[0] > 1980


@pytest.mark.parametrize("state", ["unread", "held", "amended and held"])
def test_the_patients_copy_has_no_finding_that_is_not_released(world, state):
    def contents(name):
        url = f"/api/v1/patients/{world.episode.patient_id}/{name}.zip"
        archive = zipfile.ZipFile(io.BytesIO(world.admin.download(url)))
        names = [one for one in archive.namelist() if not one.startswith("scans/")]
        assert len(archive.namelist()) - len(names) == 2
        read = {".pdf": words_in, "json": bytes.decode}
        return " ".join(read[one[-4:]](archive.read(one)) for one in names)

    world.sign(world.analysed(), diagnoses=["effusion"], impression="A released effusion")
    later, cancer = world.analysed(), {"diagnoses": ["suspected_cancer"], "release": False}
    if state == "amended and held":
        world.sign(later)
        cancer |= {"amends": 1, "amendment_reason": "A second look"}
    if state != "unread":
        world.sign(later, impression="A spiculated mass", **cancer)
    world.triage.post(f"episodes/{world.episode.pk}/notes/", text="Cancer? Not yet told")
    world.refer("decline", reason="Cancer, I think")
    world.discharge(for_doctor="Cancer, unknown to her")
    world.triage.post(f"episodes/{world.reopen().pk}/notes/", text="Back, with that cancer")

    copy, whole = contents("copy"), contents("export")
    assert "A released effusion" in copy
    assert "a doctor has yet to give you" in copy
    assert not re.search("spiculated|cancer", copy, re.IGNORECASE)
    for words in ("Cancer? Not yet told", "Cancer, I think", "Do not hand this to them"):
        assert words in whole
    assert "Back, with that cancer" in whole
    assert ("spiculated" in whole) == (state != "unread")
    assert AuditEntry.objects.filter(action__in=["patient_copy", "patient_export"]).count() == 2


@pytest.mark.django_db(transaction=True)
def test_deleted_words_leave_the_database_files(settings):
    def is_on_disk():
        files = settings.DATA_DIR.glob("lungline.sqlite3*")
        # In another process, since to close one of them here would drop SQLite's locks.
        return subprocess.run(["grep", "-q", "Unforgettable", os.devnull, *files]).returncode == 0

    facility = FacilityFactory(name="Unforgettable")
    assert is_on_disk() == (connection.vendor == "sqlite")
    facility.delete()
    empty_write_ahead_log()
    assert not is_on_disk()


@pytest.mark.parametrize("who", ["wrong", "right"])
def test_a_scan_that_was_moved_belongs_to_the_right_patient_alone(world, who):
    world.stow(datasets(part=PART))
    wrong, right = world.episode, world.register(record_number="R-200")
    world.sign(world.worked(Scan.objects.get()))
    move = {"reason": "Mixed up", "record_number": "R-200", "is_right_chart": True}
    world.triage.post(f"scans/{world.worked(Scan.objects.get()).pk}/retract/", **move)
    world.triage.post(f"scans/{world.worked(right.scans.get()).pk}/confirm/")
    assert [len(exported(world, one).namelist()) for one in (wrong, right)] == [2, 5]
    assert b"Mixed up" not in exported(world, right).read("records.json")

    files = list(Image.objects.values_list("file", flat=True))
    erase(world, wrong if who == "wrong" else right)
    assert set(map(default_storage.exists, files)) == {who == "wrong"}
    assert [scan.episode for scan in Scan.objects.all()] == ([right] if who == "wrong" else [])
    linked = Notification.objects.filter(url__startswith="/scans/").values_list("url", flat=True)
    assert set(linked) <= {scan.get_absolute_url() for scan in Scan.objects.all()}
    assert world.triage.get(f"episodes/{(right if who == 'wrong' else wrong).pk}/")["urgency"]


def test_retention_erases_only_old_closed_charts_and_only_after_a_week(world):
    old, recent, returned = (world.register() for _ in range(3))
    for episode, years in ((old, 11), (recent, 9), (returned, 11)):
        Episode.objects.filter(pk=episode.pk).update(
            closed_at=timezone.now() - timedelta(365 * years)
        )
    world.triage.post(f"patients/{returned.patient_id}/episodes/")
    world.admin.post(f"facilities/{world.home.pk}/retention/", version=1, keep_years=10)
    erase_expired()
    assert Patient.objects.count() == 4

    Facility.objects.update(erases_from=timezone.now())
    erase_expired()
    assert (Patient.objects.count(), Patient.objects.filter(pk=old.patient_id).exists()) == (
        3,
        False,
    )
