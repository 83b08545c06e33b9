"""Which CT stands, for staff, on paper, in FHIR and for the patient."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from backend.referrals.printing import referral_document
from backend.scans import jobs
from backend.scans.models import Comparison, JobState, Scan
from inference import Stage
from tests.backend.test_comparisons import pairs
from tests.backend.test_reading import pdf
from tests.scans import IDENTITY, as_files, datasets

MARCH_1, MARCH_5, MARCH_9 = (f"2021-03-0{day}T10:00:00" for day in (1, 5, 9))
FEW = slice(40, 43)


def ended(world, state):
    world.upload()
    code = "gave_up" if state == "failed" else "no_images"
    jobs.finish(jobs.claim(), state, problem={"code": code, "values": {}})


NEVER_STAND = {
    "older": lambda world: world.analysed(made=MARCH_1),
    "older and released": lambda world: world.sign(
        world.analysed(made=MARCH_1), stage="none", release=True
    ),
    "undated": lambda world: world.analysed(),
    "from the future": lambda world: world.analysed(made="2137-01-01T10:00:00"),
    "refused": lambda world: ended(world, JobState.REFUSED),
    "failed": lambda world: ended(world, JobState.FAILED),
    "held": lambda world: world.analysed(shown=replace(IDENTITY, patient_id="X"), made=MARCH_9),
    "held and retracted": lambda world: world.retract(
        world.analysed(shown=replace(IDENTITY, patient_id="X"), made=MARCH_9)
    ),
    "older and retracted": lambda world: world.retract(world.analysed(made=MARCH_1)),
    "waiting": lambda world: world.upload(),
}


def on_paper(referral):
    """The words of its PDF, without the cost of typesetting them."""
    referral.refresh_from_db()
    with timezone.override(referral.patient.facility.zone):
        sections = referral_document(referral).sections
    return str([(one.heading, one.alert, one.facts) for one in sections])


def in_fhir(world, referral):
    request = world.team.api.get(f"/fhir/ServiceRequest/{referral.request_id}").json()
    return [one["reference"].split("/")[1] for one in request.get("supportingInfo", [])]


def lists(world):
    return [world.triage.page("/worklist/"), world.team.page("/board/")]


def test_no_scan_that_does_not_stand_displaces_a_signed_result_or_hides_its_finding(world):
    scan, patient, referral = world.analysed(made=MARCH_5), world.slip(), world.refer()
    report = world.sign(scan, stage="peak", critical_finding="Left pneumothorax", release=True)
    shown = patient.get("my/")["result"]
    for kind, send in NEVER_STAND.items():
        Comparison.objects.update(state=JobState.FAILED)
        send(world)
        ct = world.chart()["ct"]
        assert (ct["scan"], ct["report"]) == (str(scan.pk), report["id"]), kind
        assert (ct["has_critical_finding"], ct["is_withdrawn"]) == (True, False), kind
        for page in lists(world):
            assert re.search("(?s)Critical finding.*[(]peak[)], signed.*5 Mar 2021", page), kind
        assert re.search("Left pneumothorax.*5 Mar 2021.*[(]peak[)]", on_paper(referral)), kind
        assert in_fhir(world, referral) == [str(scan.pk)], kind
        assert patient.get("my/")["result"] == shown, kind
    for url in (world.episode.get_absolute_url(), referral.get_absolute_url()):
        assert "Left pneumothorax" in world.team.page(url)
    assert "Left pneumothorax" in world.triage.page(Scan.objects.first().get_absolute_url())


def test_a_newer_draft_shows_beside_the_signed_report_and_not_to_the_patient(world):
    signed, patient, referral = world.analysed(made=MARCH_1), world.slip(), world.refer()
    report = world.sign(signed, stage="peak", critical_finding="Left pneumothorax", release=True)
    shown = patient.get("my/")["result"]
    draft = world.analysed(made=MARCH_5, stage=Stage.EARLY)
    ct = world.chart()["ct"]
    assert (ct["scan"], ct["report"]) == (str(draft.pk), report["id"])
    for page in lists(world):
        assert re.search(
            "(?s)Critical finding.*CT, draft: .*%.*5 Mar.*[(]peak[)], signed.*1 Mar", page
        )
    assert re.search("5 Mar 2021.*not signed.*1 Mar 2021.*Signed by", on_paper(referral))
    assert in_fhir(world, referral) == [str(draft.pk), str(signed.pk)]
    assert patient.get("my/")["result"] == shown


def test_retracting_the_newest_is_said_plainly_and_the_older_is_only_earlier(world):
    patient, referral = world.slip(), world.refer()
    world.sign(world.analysed(made=MARCH_1), stage="none", release=True)
    newest = world.analysed(made=MARCH_5)
    world.sign(newest, stage="peak", release=True)
    world.retract(newest)

    told = patient.get("my/")
    assert (told["result"], told["result_withdrawn"]) == (None, True)
    assert told["earlier_result"]["scan_made_at"].startswith("2021-03-01")
    assert "result is ready" not in str(told["steps"])
    assert re.search("(?s)withdrawn.*An earlier scan result.*1 Mar 2021", patient.page("/my/"))
    for text in (*lists(world), on_paper(referral)):
        assert re.search("(?s)latest CT was withdrawn.*Earlier.*1 Mar 2021", text)
        assert "peak" not in text
    assert in_fhir(world, referral) == []

    world.sign(world.analysed(made=MARCH_9), release=True)
    assert not world.chart()["ct"]["is_withdrawn"]
    assert patient.get("my/")["result"]["scan_made_at"].startswith("2021-03-09")


@pytest.mark.parametrize("made", [(None, None), (MARCH_5, MARCH_9)])
def test_one_retraction_never_hides_a_later_one(world, made):
    patient, first = world.slip(), world.analysed(made=MARCH_5)
    world.sign(first, release=True)
    world.retract(first)
    for scan in (scans := [world.analysed(made=when) for when in made]):
        world.sign(scan, release=True)
    assert not world.chart()["ct"]["is_withdrawn"]
    world.retract(scans[-1])
    assert world.chart()["ct"]["is_withdrawn"]
    assert patient.get("my/")["result_withdrawn"]


def test_a_scan_is_labelled_by_when_it_was_taken_or_else_says_uploaded(world):
    scan, referral = world.analysed(), world.refer()
    world.sign(scan, release=True)
    patient = world.slip()

    def everywhere():
        chart = world.triage.page(world.episode.get_absolute_url())
        return [*lists(world), chart, on_paper(referral), patient.page("/my/")]

    assert all(re.search(r"uploaded \d", text) for text in everywhere())
    world.triage.post(f"scans/{scan.pk}/date/", taken_at=MARCH_5)
    for text in everywhere():
        assert "5 Mar 2021" in text
        assert not re.search(r"uploaded \d", text)


def test_a_reports_pdf_gives_when_the_scan_was_taken(world):
    report = world.sign(world.analysed(made=MARCH_5))
    assert re.search(
        "Chest CT report, 5 Mar 2021", pdf(world.triage, f"reports/{report['id']}.pdf")[1]
    )


@pytest.mark.parametrize("made", [None, "2137-01-01T10:00:00"])
def test_a_scan_with_no_true_date_stands_only_once_someone_gives_one(world, made):
    dated, doubtful = world.analysed(made=MARCH_5), world.analysed(made=made)
    assert world.triage.get(f"scans/{doubtful.pk}/")["acquired_at"] is None
    assert world.chart()["ct"]["scan"] == str(dated.pk)
    path, tomorrow = f"scans/{doubtful.pk}/date/", timezone.now() + timedelta(days=1)
    assert world.triage.attempt(path, taken_at=tomorrow.isoformat()).status_code == 400
    world.triage.post(path, taken_at=MARCH_9)
    assert world.chart()["ct"]["scan"] == str(doubtful.pk)
    assert pairs() == {(dated.pk, doubtful.pk)}


def test_scans_across_a_clock_change_are_in_the_order_in_which_they_were_taken(world):
    second = world.analysed(made="2021-10-31T01:10:00", utc_offset="-0600")
    first = world.analysed(made="2021-10-31T01:40:00", utc_offset="-0500")
    assert world.chart()["ct"]["scan"] == str(second.pk)
    assert pairs() == {(first.pk, second.pk)}


def test_the_offset_in_the_files_is_used(world):
    when = {"AcquisitionDate": "20210305", "AcquisitionTime": "100000"}
    files = as_files(datasets(part=FEW, TimezoneOffsetFromUTC="+0900", **when))
    scan = world.worked(world.upload_files(files))
    assert scan.acquired_at == datetime(2021, 3, 5, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    "again",
    [
        {"uid": "1.2.3", "made": MARCH_5},
        {"digest": "voxels", "made": MARCH_5},
        {"digest": "voxels", "made": None},
    ],
    ids=["as it was", "with new UIDs", "with its date taken out"],
)
def test_the_same_ct_sent_again_is_one_scan_and_never_its_own_follow_up(world, again):
    scan = world.analysed(uid="1.2.3", digest="voxels", made=MARCH_5)
    report = world.sign(scan)
    assert world.analysed(**again).result is None
    ct = world.chart()["ct"]
    assert (ct["scan"], ct["report"], ct["pending"]) == (str(scan.pk), report["id"], None)
    assert (ct["is_withdrawn"], pairs()) == (False, set())

    world.close()
    world.analysed(world.reopen(), **again)
    assert pairs() == set()


def test_a_repeat_that_has_the_date_gives_it_to_the_scan(world):
    undated = world.analysed(digest="voxels")
    world.analysed(digest="voxels", made=MARCH_1)
    assert world.triage.get(f"scans/{undated.pk}/")["acquired_at"].startswith("2021-03-01")
    later = world.analysed(made=MARCH_5)
    assert (world.chart()["ct"]["scan"], pairs()) == (str(later.pk), {(undated.pk, later.pk)})


def test_the_same_files_uploaded_twice_are_known_again(world):
    files = as_files(datasets(part=FEW))
    first, second = (world.worked(world.upload_files(files)) for _ in range(2))
    assert (second.status, world.chart()["ct"]["scan"]) == ("replaced", str(first.pk))
    assert "That scan was already on the chart." in world.triage.inbox()


def test_a_study_sent_again_for_another_patient_is_held_and_both_charts_are_told(world):
    other = world.register(family_name="Quiroga", given_name="Ana", record_number="R-200")
    world.refer("acknowledge")
    world.stow(datasets(part=FEW))
    world.worked(Scan.objects.get())
    world.stow(datasets(part=FEW, PatientID="R-200", PatientName="Quiroga^Ana"))
    assert world.worked(Scan.objects.get(episode=other)).status == "held"
    assert world.chart(other)["ct"]["scan"] is None

    def told_of(person):
        lines = person.get("notifications/")["results"]
        return {line["label"] for line in lines if "two patients" in line["text"]}

    assert told_of(world.triage) == {"ZORRILLA, Inés (R-100)", "QUIROGA, Ana (R-200)"}
    assert told_of(world.team) == {"ZORRILLA, Inés (R-100)"}


def test_a_retractions_reason_is_only_for_the_patients_own_desk(world):
    scan, patient, referral = world.analysed(), world.slip(), world.refer("acknowledge")
    world.sign(scan, release=True)
    world.retract(scan, reason="It is Quiroga's")
    assert "Quiroga" in world.radiologist.get(f"scans/{scan.pk}/")["retraction_reason"]
    urls = [
        *(f"/api/v1/{path}/" for path in ("scans", "entries", "notifications", "episodes")),
        *(one.get_absolute_url() for one in (scan, referral, world.episode)),
        f"/api/v1/scans/{scan.pk}/",
        "/fhir/DiagnosticReport",
        "/fhir/ImagingStudy",
    ]
    assert [url for url in urls if "Quiroga" in world.team.page(url)] == []
    assert "Quiroga" not in on_paper(referral) + patient.page("/my/")
