import errno
from dataclasses import replace
from datetime import date, timedelta
from uuid import uuid4

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from backend.scans import analyser, jobs
from backend.scans.models import Analysis, JobState, Scan, Upload
from backend.scans.originals import unpack
from backend.scans.uploads import discard_abandoned
from inference.reading.identity import Identity
from tests.scans import IDENTITY, phantom_files, zipped

FILES = [
    {"name": "CD/Tórax/1", "size": 3, "modified": 5},
    {"name": "CD/empty", "size": 0, "modified": 5},
    {"name": "CD/2", "size": 5, "modified": 5},
]


def start(world, files=FILES):
    return world.triage.attempt(f"episodes/{world.episode.pk}/uploads/", files=files)


def read(world, scan, person=None):
    return (person or world.triage).get(f"scans/{scan.pk}/")


def expire_leases():
    Analysis.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    jobs.take_back_expired()


def test_an_upload_resumes_and_keeps_every_byte(world, tmp_path):
    upload = start(world).json()
    assert world.put(upload, 0, b"abcd").json()["scan"] is None
    assert world.put(upload, 0, b"abcd").status_code == 409
    assert world.put(upload, 4, b"efghi").status_code == 400

    resumed = start(world).json()
    assert (resumed["id"], resumed["received"]) == (upload["id"], 4)
    assert world.put(upload, 4, b"efgh").json()["scan"]
    unpack(Upload.objects.get(), tmp_path)
    assert [(tmp_path / file["name"]).read_bytes() for file in FILES] == [b"abc", b"", b"defgh"]


def test_one_request_sends_a_scan_and_its_repeat_leaves_nothing(world, tmp_path, monkeypatch):
    monkeypatch.setattr("backend.scans.uploads.MOST_CHUNK_BYTES", 4)

    def send(*contents):
        files = [SimpleUploadedFile("scan.zip", content) for content in contents]
        url = f"/api/v1/episodes/{world.episode.pk}/scans/"
        return world.triage.api.post(url, {"file": files}, headers={"Idempotency-Key": "1"})

    assert [send(*files).status_code for files in ([], [b""], [b"1", b"2"])] == [400] * 3
    first, repeat = send(b"0123456789"), send(b"0123456789")
    assert (first.status_code, first.json()["status"]) == (201, "queued")
    assert repeat.json()["id"] == first.json()["id"] == str(Scan.objects.get().pk)
    unpack(Upload.objects.get(), tmp_path)
    assert (tmp_path / "scan.zip").read_bytes() == b"0123456789"


def test_files_known_only_by_name_and_size_never_resume_another_upload(world):
    files = [{"name": "IM1", "size": 8}]
    world.put(start(world, files).json(), 0, b"abcd")
    assert start(world, files).json()["received"] == 0


@pytest.mark.parametrize(
    "names", [["../x"], ["/x"], ["a\\..\\..\\x"], ["a", "a"], ["a", "a/b"], ["."], ["é" * 200]]
)
def test_a_file_name_that_cannot_be_stored_safely_is_refused(world, names):
    assert start(world, [{"name": name, "size": 1} for name in names]).status_code == 400


def test_an_upload_past_the_limits_is_refused_before_any_byte(world):
    assert "4 GB" in start(world, [{"name": "a", "size": 5 * 1024**3}]).text
    assert "10,000" in start(world, [{"name": str(n), "size": 1} for n in range(10_001)]).text


def test_only_unfinished_uploads_are_ever_discarded(world):
    start(world)
    scan = world.upload()
    Upload.objects.update(created_at=timezone.now() - timedelta(days=3))
    discard_abandoned()
    assert Upload.objects.get() == scan.upload


def test_the_worker_analyses_an_upload_and_tells_radiology(world, settings):
    scan = world.upload(zipped(phantom_files()))
    assert read(world, scan)["status"] == "queued"
    assert analyser.run_next()
    assert not analyser.run_next()

    assert read(world, scan)["result"]["stage"] == "progression"
    assert world.radiologist.inbox() == ["A scan is ready to read."]
    images = [
        world.triage.api.get(f"/api/v1/scans/{scan.pk}/slices/40/{view}.jpg").content
        for view in ("original", "overlay", "fused")
    ]
    assert {image[:2] for image in images} == {b"\xff\xd8"}
    assert len(set(images)) == 3
    assert list(settings.SCRATCH_DIR.glob("*/")) == []


def test_a_child_on_the_chart_gets_no_stage_whatever_the_files_say(world):
    world.episode.patient.update(birth_date=timezone.localdate() - timedelta(days=3000))
    scan = world.upload(zipped(phantom_files()))
    analyser.run_next()
    assert world.triage.post(f"scans/{scan.pk}/confirm/")["result"]["stage"] is None


def test_a_draft_follows_a_corrected_birth_date_to_childhood_and_back(world):
    def standing_after(scan):
        world.worked(scan)
        return world.triage.get(f"scans/{world.chart()['ct']['scan']}/")["result"]

    def born(day):
        path = f"patients/{world.episode.patient_id}/"
        version = world.triage.get(path)["version"]
        world.triage.post(f"{path}edit/", version=version, birth_date=day)

    scan = world.upload(zipped(phantom_files(identity=replace(IDENTITY, birth_date=None))))
    assert standing_after(scan)["stage"] == "progression"
    born(world.day(-3000))
    assert standing_after(scan)["stage"] is None
    born("1970-05-17")
    assert standing_after(scan)["stage"] == "progression"
    born("1971-05-17")
    assert Scan.objects.count() == 3


def test_a_refusal_is_shown_with_its_cause_and_never_as_a_result(world):
    scan = world.upload(b"Not a scan")
    world.refer()
    analyser.run_next()
    seen = read(world, scan)
    assert (seen["status"], seen["result"]) == ("refused", None)
    assert seen["problem"].startswith("No images were found.")
    assert read(world, scan, world.team)["problem"] == ""
    assert "This says nothing about the lungs" in world.triage.page(scan.get_absolute_url())


def test_a_frozen_worker_loses_its_job_and_can_no_longer_commit(world):
    scan = world.upload()
    frozen = jobs.claim()
    assert jobs.claim() is None
    jobs.take_back_expired()
    assert jobs.renew(frozen)

    expire_leases()
    successor = jobs.claim()
    problem = {"code": "no_images", "values": {}}
    assert not jobs.renew(frozen)
    assert not jobs.finish(frozen, JobState.FAILED, problem=problem)
    assert jobs.finish(successor, JobState.REFUSED, problem=problem)
    assert read(world, scan)["status"] == "refused"


def test_a_job_that_kills_its_analyser_three_times_fails_visibly_and_can_be_tried_again(world):
    scan = world.upload()
    for is_noticed_late in (False, True, False):
        jobs.claim(process := uuid4())
        if is_noticed_late:
            expire_leases()
        jobs.blame(process)
    assert jobs.claim() is None
    assert world.triage.inbox() == ["The analysis of the scan failed."]
    assert world.triage.post(f"scans/{scan.pk}/retry/")["status"] == "queued"
    assert jobs.claim().failures == 0


def test_an_analysers_death_is_held_only_against_the_job_that_it_took_last(world):
    sound, deadly, process = world.upload(), world.upload(), uuid4()
    assert jobs.take(sound.analysis, process)
    expire_leases()
    assert jobs.take(deadly.analysis, process)
    jobs.blame(process)
    failures = dict(Analysis.objects.values_list("scan", "failures"))
    assert failures == {sound.pk: 0, deadly.pk: 1}


def test_outages_and_vanished_workers_are_not_held_against_a_scan(world, monkeypatch):
    def full_disk(*_arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    scan = world.upload()
    monkeypatch.setattr("backend.scans.originals.unpack", full_disk)
    for _ in range(jobs.MOST_FAILURES):
        assert analyser.run_next()
        expire_leases()
    for _ in range(jobs.MOST_INTERRUPTIONS):
        assert jobs.claim()
        expire_leases()
    assert read(world, scan)["status"] == "failed"  # It may be what takes each machine down.


def test_the_most_urgent_patient_is_analysed_first(world):
    world.upload()
    sick = world.register()
    world.edit("assess", sick, chosen_urgency="emergency")
    requested = world.register()
    world.request_ct(episode=requested, priority="urgent")
    pressing = [world.upload(episode=episode) for episode in (requested, sick)]
    assert [jobs.claim().scan, jobs.claim().scan] == pressing[::-1]


@pytest.mark.parametrize(
    ("changes", "check"),
    [
        ({}, "matched"),
        ({"name": "ZORRILLA PAZ^INES^M", "patient_id": "r100"}, "matched"),
        ({"patient_id": ""}, "matched"),
        ({"name": "", "birth_date": None}, "matched"),
        ({"patient_id": "R-101"}, "differs"),
        ({"name": "Zorrilla^Ana"}, "differs"),
        ({"birth_date": date(1970, 5, 18)}, "differs"),
        ({"sex": "M"}, "differs"),
        ({"patient_id": "", "birth_date": None}, "absent"),
    ],
)
def test_the_identity_in_the_files_is_checked_against_the_chart(world, changes, check):
    assert world.analysed(shown=replace(IDENTITY, **changes)).identity_check == check


def test_a_held_scan_shows_nothing_until_a_person_confirms_it(world):
    world.refer()
    scan = world.analysed(shown=replace(IDENTITY, name="Stranger^Sam"))
    image = f"/api/v1/scans/{scan.pk}/slices/0/original.jpg"
    assert read(world, scan)["result"] is None
    assert world.triage.api.get(image).status_code == 404
    assert world.radiologist.attempt(f"scans/{scan.pk}/sign/", stage="early").status_code == 403
    assert "Stranger" in world.triage.page(scan.get_absolute_url())
    assert "Stranger" not in world.team.page(scan.get_absolute_url()) + str(
        read(world, scan, world.team)
    )

    assert world.radiologist.post(f"scans/{scan.pk}/confirm/")["status"] == "ready"
    assert world.team.api.get(image).status_code == 200


def test_only_the_uploader_can_confirm_a_nameless_scan(world):
    scan = world.analysed(shown=Identity())
    assert world.radiologist.attempt(f"scans/{scan.pk}/confirm/").status_code == 403
    assert world.triage.post(f"scans/{scan.pk}/confirm/")["status"] == "ready"


def test_wrong_patient_withdraws_everything_and_tells_all_who_saw_it(world):
    scan, patient, referral = world.analysed(), world.slip(), world.refer()
    world.sign(scan, release=True, findings="Crazy paving")
    assert "Viral pneumonia" in world.team.page("/board/")
    right = world.register(record_number="R-200")

    world.triage.post(
        f"scans/{scan.pk}/retract/", reason="Mixed up", record_number="R-200", is_right_chart=True
    )
    for person in (world.radiologist, world.team):
        assert "another patient's" in person.inbox()[0]
        assert person.get("reports/")["results"] == []
        assert person.api.get(f"/api/v1/scans/{scan.pk}/slices/0/fused.jpg").status_code == 404
        for url in ("/", referral.get_absolute_url(), scan.get_absolute_url()):
            assert not any(word in person.page(url) for word in ("Viral pneumonia", "Crazy"))
    assert world.lead.inbox() == world.outsider.inbox() == []
    assert (patient.get("my/")["result"], patient.get("my/")["result_withdrawn"]) == (None, True)
    assert right.scans.get().status == "queued"
