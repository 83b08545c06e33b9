"""What is signed stays signed, and a critical finding reaches whoever has the patient."""

import re

import pytest

from backend.patients.models import Task
from backend.reports.course import course_trends
from backend.reports.models import Report
from backend.scans import jobs
from backend.scans.models import Comparison, JobState
from inference import Stage
from tests.backend.test_reading import DAB, correct
from tests.backend.test_standing_ct import MARCH_1, MARCH_5, MARCH_9
from tests.backend.world import TO_THE_WARD

DENSE = [DAB | {"slice": z, "radius_mm": 50} for z in range(30, 70)]
AMENDMENT = {"amends": 1, "amendment_reason": "On review"}


@pytest.fixture
def colleague(world):
    return world.hire("colleague", "radiologist", world.home)


def sign_form(person, scan):
    form = person.form(f"/scans/{scan.pk}/sign/")
    return form.fill(diagnoses=["viral_pneumonia"], release="True")


def alarms(person):
    return sum("has a critical finding" in line for line in person.inbox())


def compared(verdict):
    assert jobs.finish(jobs.claim(), JobState.DONE, result={"verdict": verdict, "limit_codes": []})


def verdicts(world, scan):
    found = world.triage.get(f"comparisons/?scan={scan.pk}")["results"]
    return [(one["earlier"], one["result"]) for one in found]


def test_strokes_after_signing_are_a_draft_until_an_amendment_shows_and_signs_them(world):
    world.analysed(made=MARCH_1)
    scan = world.analysed(made=MARCH_5)
    compared("stable")
    report = world.sign(scan)

    def frozen():
        result = world.triage.get(f"scans/{scan.pk}/")["result"]
        strokes = world.triage.get(f"scans/{scan.pk}/viewer/")["strokes"]
        fhir = world.triage.api.get(f"/fhir/DiagnosticReport/{scan.pk}").json()
        return result, strokes, fhir, verdicts(world, scan), course_trends(scan.patient)

    signed, stale = frozen(), sign_form(world.radiologist, scan)
    painted = correct(world, scan, DENSE).json()["result"]
    assert painted["opacity_percent"] > signed[0]["opacity_percent"] + 5
    assert frozen() == signed

    path = f"scans/{scan.pk}/sign/"
    for seen in ({}, {"correction": 0}):
        assert world.radiologist.attempt(path, stage="peak", **AMENDMENT | seen).status_code == 409
    assert stale.send(amendment_reason="A typing error", diagnoses=["other"]).status_code == 409
    assert frozen() == signed

    world.sign(scan, correction=1, **AMENDMENT)
    assert all(now != then for now, then in zip(frozen(), signed, strict=True))
    assert world.triage.get(f"reports/{report['id']}/") == report


def test_the_api_cannot_sign_strokes_that_it_does_not_say_it_has_seen(world):
    scan = world.analysed()
    correct(world, scan, [DAB])
    for seen in ({}, {"correction": None}, {"correction": 0}):
        refused = world.radiologist.attempt(f"scans/{scan.pk}/sign/", stage="peak", **seen)
        assert refused.status_code == 409
    assert not Report.objects.exists()


def test_a_signed_verdict_outlasts_whatever_comes_and_is_withheld_with_its_baseline(
    world,
):
    baseline = world.analysed(made=MARCH_1, uid="1.1")
    scan = world.analysed(made=MARCH_9, uid="1.9")
    compared("worse")
    world.sign(baseline)
    world.sign(scan)
    signed = verdicts(world, scan)
    for later in (
        lambda: world.analysed(made=MARCH_5),
        lambda: world.analysed(made=MARCH_1, uid="1.1", slices=999),
        lambda: world.analysed(made=MARCH_9, uid="1.9", slices=999),
    ):
        later()
        assert verdicts(world, scan) == signed
        Comparison.objects.filter(state=JobState.QUEUED).update(state=JobState.FAILED)
    world.retract(baseline)
    assert verdicts(world, scan) == [(str(baseline.pk), None)]


def test_the_second_radiologist_is_shown_the_whole_report_and_keeps_its_finding(world, colleague):
    scan = world.analysed()
    mine = sign_form(world.radiologist, scan)
    theirs = {
        "critical_finding": "Left pneumothorax",
        "findings": "A small effusion",
        "patient_message": "Please stay with us",
        "rsna_category": "atypical",
        "co_rads": 2,
    }
    colleague.post(f"scans/{scan.pk}/sign/", stage="peak", **theirs)

    again = mine.refused(findings="Crazy paving")
    assert again.response.status_code == 409
    shown = again.response.text.split("colleague (fictional)")[-1]
    for words in ("Left pneumothorax", "A small effusion", "Please stay", "Atypical", "CO-RADS"):
        assert words in shown
    again.keep(findings="both")
    assert again.send(amendment_reason="Read twice", release="True").status_code == 302
    last = Report.objects.get(version=2)
    assert last.critical_finding == "Left pneumothorax"
    assert last.findings.splitlines() == ["A small effusion", "Crazy paving"]


def test_a_critical_finding_is_taken_out_only_on_purpose(world):
    scan = world.analysed()
    world.sign(scan, critical_finding="Left pneumothorax\nAortic dissection")
    assert "dissection" in world.sign(scan, **AMENDMENT)["critical_finding"]

    form = sign_form(world.radiologist, scan).fill(amendment_reason="A skin fold")
    asked = form.refused(critical_finding="Aortic dissection")
    asked_anew = asked.refused(removes_finding=True, critical_finding="")
    assert "removes_finding" not in asked_anew.values
    assert asked_anew.send(removes_finding=True).status_code == 302
    assert Report.objects.get(version=3).critical_finding == ""


def test_the_stage_from_before_a_correction_is_not_signed_unasked(world):
    scan = world.analysed(stage=Stage.EARLY)
    form = sign_form(world.radiologist, scan)
    assert form.values["stage"] == "early"
    now = correct(world, scan, DENSE).json()["result"]["stage"]
    assert sign_form(world.radiologist, scan).values["stage"] == now != "early"

    asked = form.refused(correction=1)
    assert not Report.objects.exists()
    assert asked.send(keeps_stage=True).status_code == 302
    assert Report.objects.get().stage == "early"


def test_the_signed_text_follows_the_scores_that_were_signed(world):
    scan = world.analysed()
    assert scan.result["bilateral"]
    one_side = world.sign(scan, score_rul=0, score_rml=0, score_rll=0, score_lul=5, score_lll=5)
    assert "One lung" in one_side["summary"]
    assert "Severity score 10 of 25" in one_side["summary"]
    neither = world.sign(scan, score_lul=0, score_lll=0, **AMENDMENT)["summary"]
    assert "Severity score 0 of 25" in neither
    assert not re.search("Both lungs|One lung|Opacity fills", neither)


def test_a_long_finding_is_kept_whole(world):
    scan, finding = world.analysed(), "Tension pneumothorax. " * 40 + "Drain it."
    form = sign_form(world.radiologist, scan)
    assert "maxlength" not in form.response.text
    form.send(critical_finding=finding)
    assert finding in world.triage.page(world.episode.get_absolute_url())


def test_the_viewer_is_told_whose_each_stroke_is(world, colleague):
    scan, theirs = world.analysed(), DAB | {"slice": 50}
    correct(world, scan, [DAB])
    colleague.post(f"scans/{scan.pk}/correct/", replaces=1, strokes=[DAB, theirs])
    mine = [one.get(f"scans/{scan.pk}/viewer/")["mine"] for one in (world.radiologist, colleague)]
    assert mine == [[True, False], [False, True]]


def test_a_replaced_version_still_shows_its_categories_and_its_pdf(world):
    scan = world.analysed()
    first = world.sign(scan, rsna_category="indeterminate", co_rads=0)
    world.sign(scan, rsna_category="", co_rads=None, **AMENDMENT)
    page = world.triage.page(scan.get_absolute_url())
    assert "Indeterminate" in page
    assert re.search(r"CO-RADS</dt>\s*<dd>0", page)
    assert f"/api/v1/reports/{first['id']}.pdf" in page


def test_a_critical_finding_follows_the_patient_to_the_ward_and_home_again(world):
    report = world.sign(world.analysed(), critical_finding="Left pneumothorax")
    world.refer(*TO_THE_WARD)
    assert (world.tasks(), alarms(world.team)) == ([("critical_finding", "team")], 1)
    assert "Critical finding" in world.team.page("/ward/")
    assert world.triage.attempt(f"reports/{report['id']}/acknowledge/").status_code == 403

    world.close(by=world.team)
    assert world.tasks() == [("critical_finding", "triage")]
    assert "Critical finding" in world.triage.page("/worklist/")
    again = world.reopen()
    assert "Left pneumothorax" in world.triage.page(again.get_absolute_url())
    assert world.chart(again)["ct"]["has_critical_finding"]

    world.triage.post(f"reports/{report['id']}/acknowledge/")
    assert not Task.open().exists()
    assert "Critical finding" not in world.triage.page("/worklist/")


def test_the_team_is_told_of_a_first_report_signed_after_arrival(world):
    scan = world.analysed()
    world.refer(*TO_THE_WARD)
    world.sign(scan)
    assert "The report was signed." in world.team.unread()


@pytest.mark.parametrize("is_acknowledged", [False, True])
def test_an_amendment_alarms_again_only_for_a_finding_that_is_new(world, is_acknowledged):
    scan = world.analysed()
    first = world.sign(scan, critical_finding="Left pneumothorax")
    if is_acknowledged:
        world.triage.post(f"reports/{first['id']}/acknowledge/")
    world.sign(scan, critical_finding="left  pneumothorax.", stage="peak", **AMENDMENT)
    assert (alarms(world.triage), len(world.tasks())) == (1, not is_acknowledged)

    world.sign(scan, critical_finding="Right pneumothorax", amends=2, amendment_reason="The side")
    assert alarms(world.triage) == 2
    assert "Right pneumothorax" in world.triage.page(f"/episodes/{world.episode.pk}/edit/")


def test_acknowledging_an_older_version_does_not_answer_a_finding_added_since(world):
    scan = world.analysed()
    first = world.sign(scan, critical_finding="Left pneumothorax")
    second = world.sign(scan, critical_finding="Left pneumothorax\nAortic dissection", **AMENDMENT)
    world.triage.post(f"reports/{first['id']}/acknowledge/")
    assert world.tasks() == [("critical_finding", "triage")]
    world.triage.post(f"reports/{second['id']}/acknowledge/")
    assert world.tasks() == []


def test_a_scan_with_a_critical_finding_that_is_moved_is_urgent_on_the_right_chart(world):
    rightful, scan = world.register(record_number="R-200"), world.analysed()
    world.sign(scan, critical_finding="Left pneumothorax")
    moved = {"reason": "Wrong chart", "record_number": "R-200", "is_right_chart": True}
    world.triage.post(f"scans/{scan.pk}/retract/", **moved)
    shown, result = scan.identity | {"record_number": "R-200", "name": ""}, scan.analysis.result
    assert jobs.finish(jobs.claim(), JobState.DONE, shown, result=result)
    lines = world.radiologist.listed("notifications/")
    assert [
        one["label"] for one in lines if "Report it here now" in one["text"] and one["urgent"]
    ] == [rightful.patient.label]
