"""Two people, or two devices, with one form open: nothing that either typed is lost unasked."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from backend.home.models import Letter
from backend.patients.models import LabResult
from backend.portal.results import result_of
from backend.reports.drafting import drafted_text
from backend.reports.models import DraftReport, Report
from tests.backend.page_forms import PageForm
from tests.backend.test_sheet import sheet_form
from tests.backend.test_workspace import DISTANCE
from tests.backend.world import NEWS2_OF_8


def history_form(world):
    return world.triage.form(f"/episodes/{world.episode.pk}/edit/")


def charted(world, *names):
    chart = world.chart()
    return [chart[name] for name in names]


def report_form(person, scan):
    return person.form(f"/scans/{scan.pk}/sign/")


def autosave(person, scan, form, **typed):
    """As the page's script does it. Returns the status."""
    opened = json.loads(form.values["opened"])
    sent = {"amends": form.values["amends"], "typed": typed, "opened": opened}
    answer = person.attempt(f"scans/{scan.pk}/draft-report/", **sent)
    form.fill(**typed, opened=json.dumps(opened | (typed if answer.status_code < 300 else {})))
    return answer.status_code


def test_a_field_that_was_left_alone_keeps_a_colleagues_newer_value(world):
    form = history_form(world)
    world.edit(allergies="Penicillin", diagnosis="Embolism", onset_date="2020-03-01")
    assert form.send(condition="Breathless").status_code == 302
    saved = charted(world, "allergies", "diagnosis", "onset_date", "condition")
    assert saved == ["Penicillin", "Embolism", "2020-03-01", "Breathless"]


@pytest.mark.parametrize(
    ("which", "kept"), [("theirs", "Penicillin"), ("mine", "Latex"), ("both", "Penicillin\nLatex")]
)
def test_a_field_that_both_changed_is_saved_only_once_one_has_chosen(world, which, kept):
    form = history_form(world)
    world.edit(allergies="Penicillin", history="Asthma")
    asked = form.refused(allergies="Latex", condition="Breathless").refused()
    assert (asked.response.status_code, list(asked.choices)) == (409, ["allergies"])
    assert "<span>Penicillin</span>" in asked.response.text
    assert "<span>Latex</span>" in asked.response.text

    assert asked.keep(allergies=which).send().status_code == 302
    assert charted(world, "allergies", "history", "condition") == [kept, "Asthma", "Breathless"]


def test_a_choice_is_void_once_the_colleague_has_changed_the_field_again(world):
    form = history_form(world)
    world.edit(allergies="Penicillin")
    asked = form.refused(allergies="Latex")
    world.edit(allergies="Penicillin: anaphylaxis")
    assert "anaphylaxis" in asked.keep(allergies="mine").refused().response.text


def test_a_colleagues_value_outlasts_a_mistake_and_a_choice_is_asked_once(world):
    form = history_form(world)
    world.edit(allergies="Penicillin", history="Asthma")
    mistaken = form.refused(allergies="Latex", onset_date_day="40").keep(allergies="mine").refused()
    assert (mistaken.response.status_code, mistaken.choices) == (400, {})
    world.edit(history="Asthma, gout")
    assert mistaken.send(onset_date_day="").status_code == 302
    assert charted(world, "allergies", "history") == ["Latex", "Asthma, gout"]


@pytest.mark.parametrize("opened", ["", "[", "[1]", '{"allergies": [], "onset_date": ["1"]}'])
def test_a_post_that_does_not_say_what_it_started_from_overwrites_nothing(world, opened):
    form = history_form(world)
    world.edit(allergies="Penicillin")
    assert "allergies" in form.refused(opened=opened, history="Asthma").refused().choices
    assert charted(world, "allergies") == ["Penicillin"]


def test_a_program_with_an_old_version_is_still_refused(world):
    world.edit(allergies="Penicillin")
    path = f"episodes/{world.episode.pk}/edit/"
    assert world.triage.attempt(path, version=1, history="Asthma").status_code == 409


def test_a_task_keeps_the_time_that_a_colleague_gave_it_to_the_second(world):
    task = world.set_task(world.triage)
    form, due_at = world.triage.form(f"/tasks/{task.pk}/edit/"), timezone.now() + timedelta(days=1)
    world.triage.post(f"tasks/{task.pk}/edit/", version=task.version, due_at=due_at.isoformat())
    assert form.send(what="Give heparin").status_code == 302
    task.refresh_from_db()
    assert (task.what, task.due_at) == ("Give heparin", due_at)


def test_a_discharge_keeps_the_limits_that_were_lowered_while_its_letter_was_written(world):
    form = world.triage.form(f"/episodes/{world.episode.pk}/discharge/")
    world.edit("assess", home_seek_help_spo2=87, home_emergency_spo2=84)
    assert form.send(summary="You had pneumonia.").status_code == 302
    assert charted(world, "home_seek_help_spo2", "home_emergency_spo2") == [87, 84]


def test_a_letter_is_shown_with_a_colleagues_correction_or_withdrawal_before_it_goes(world):
    world.discharge(medicines="Warfarin 5 mg")
    form = world.triage.form(path := f"/letters/{Letter.objects.get().pk}/correct/")
    theirs = world.triage.post(path[1:], medicines="Warfarin 2 mg")
    merged = form.refused(instructions="Rest")
    assert merged.values["medicines"] == "Warfarin 2 mg"

    world.triage.post(f"letters/{theirs['id']}/withdraw/", reason="Wrong dose")
    warned = merged.refused()
    assert "Wrong dose" in warned.response.text
    assert warned.send().status_code == 302
    last = Letter.last_of(world.episode)
    assert (last.version, last.medicines, last.instructions) == (3, "Warfarin 2 mg", "Rest")


def test_a_sheet_saves_itself_beside_a_colleagues_and_is_shown_whole_before_it_is_sent(world):
    form = sheet_form(world, draft := world.draft())
    path, opened = f"referrals/{draft.pk}/save/", json.loads(form.values["opened"])
    world.triage.post(path, version=1, imaging="Film: white-out")

    def saved(**typed):
        before = {name: opened[name] for name in typed}
        return world.triage.attempt(path, version=1, opened=before, **typed).status_code

    assert (saved(reason="Hypoxia"), saved(imaging="Film: clear")) == (200, 409)
    merged = form.refused()
    assert merged.values["imaging"] == "Film: white-out"
    assert merged.send().status_code == 302


def test_what_the_chart_changes_on_a_sheet_is_no_colleagues_work(world):
    world.observe(on_oxygen=True, oxygen_flow=2)
    form = sheet_form(world, draft := world.draft())
    world.observe(NEWS2_OF_8, on_oxygen=True, oxygen_flow=6)
    sent = form.send(sent_urgency="urgent", oxygen_need="2 L/min\r\nTiring")
    assert sent.status_code == 302
    draft.refresh_from_db()
    assert (draft.urgency, draft.oxygen_need) == ("emergency", "Tiring\n6 L/min")


@pytest.mark.parametrize("is_autosaved", [False, True])
def test_signing_second_keeps_all_of_a_colleagues_work_and_their_hold(world, is_autosaved):
    scan, colleague = world.analysed(), world.hire("colleague", "radiologist", world.home)
    form = report_form(world.radiologist, scan)
    mine = {"findings": "A rib fracture", "diagnoses": ["viral_pneumonia"]}
    if is_autosaved:
        autosave(world.radiologist, scan, form, **mine)
    marks = {"distances": [DISTANCE], "key_image": {"index": 50}}
    colleague.post(f"scans/{scan.pk}/sign/", stage="absorption", score_rul=5, **marks)

    merged = form.refused(**mine, release="True")
    assert (merged.response.status_code, merged.choices) == (409, {})
    assert "release" not in merged.values
    merged.fill(amendment_reason="Read twice")
    assert "release" not in merged.refused(release="True", is_release_preselected="True").values
    assert merged.send(release="False", is_release_preselected="").status_code == 302
    theirs, last = Report.objects.order_by("version")
    for name in ("stage", "lobe_scores", "distances", "key_image", "released_at"):
        assert getattr(last, name) == getattr(theirs, name)
    assert last.findings == "A rib fracture"


def test_two_diagnoses_and_two_sets_of_marks_are_chosen_between(world):
    scan, colleague = world.analysed(), world.hire("colleague", "radiologist", world.home)
    form = report_form(world.radiologist, scan)
    colleague.post(f"scans/{scan.pk}/sign/", stage="other", distances=[DISTANCE])
    mine = json.dumps([DISTANCE | {"index": 20}])

    asked = form.refused(diagnoses=["viral_pneumonia"], distances=mine, release="True")
    assert "50 mm (Axial, slice 21)" in asked.response.text
    asked.keep(diagnoses="theirs", distances="both").send(amendment_reason="Twice", release="False")
    last = Report.objects.get(version=2)
    assert (last.diagnoses, last.stage, len(last.distances)) == (["other"], "other", 2)


def test_a_held_report_is_not_released_by_an_answer_that_the_page_chose(world):
    scan, reader = world.analysed(), world.radiologist
    report_form(reader, scan).send(diagnoses=["viral_pneumonia"], release="False")
    chosen_by_the_page = {"release": "True", "is_release_preselected": "True"}
    refused = report_form(reader, scan).refused(amendment_reason="A score", **chosen_by_the_page)
    assert "It is on hold" in refused.response.text


def test_a_draft_open_on_two_devices_keeps_the_text_of_both(world):
    scan, reader = world.analysed(), world.radiologist
    desk, tablet = report_form(reader, scan), report_form(reader, scan)
    assert autosave(reader, scan, desk, findings="A rib", patient_message="Rest") == 204
    assert autosave(reader, scan, tablet, diagnoses=["other"]) == 204
    assert autosave(reader, scan, tablet, patient_message="Walk") == 409

    merged = tablet.refused(release="False")
    assert (merged.values["findings"], list(merged.choices)) == ("A rib", ["patient_message"])
    merged.keep(patient_message="both").send(release="False")
    report = Report.objects.get()
    assert (report.findings, report.patient_message) == ("A rib", "Rest\nWalk")


def test_a_draft_is_announced_can_be_discarded_and_is_never_signed_by_a_program(world):
    scan, reader = world.analysed(), world.radiologist
    autosave(reader, scan, report_form(reader, scan), critical_finding="Left pneumothorax")
    assert "Your unsigned draft" in reader.page(scan.get_absolute_url())
    assert reader.form(f"/scans/{scan.pk}/discard-draft/").send().status_code == 302
    assert not DraftReport.objects.exists()

    autosave(reader, scan, report_form(reader, scan), critical_finding="Left pneumothorax")
    assert world.sign(scan)["critical_finding"] == ""


def test_a_draft_from_before_a_colleagues_amendment_is_signed_only_by_choice(world):
    scan, reader = world.analysed(), world.radiologist
    world.sign(scan)
    autosave(reader, scan, report_form(reader, scan), diagnoses=["pneumothorax"])
    colleague = world.hire("colleague", "radiologist", world.home)
    amendment = {"amends": 1, "amendment_reason": "A word", "findings": "A skin fold"}
    colleague.post(f"scans/{scan.pk}/sign/", stage="peak", **amendment)

    form = report_form(reader, scan)
    assert "You left an unsigned draft" in form.response.text
    asked = form.refused(amendment_reason="A score", release="False")
    assert asked.keep(diagnoses="theirs").send().status_code == 302
    last = Report.objects.get(version=3)
    assert (last.critical_finding, last.findings) == ("", "A skin fold")


def test_drafted_findings_under_a_cancer_are_asked_about_and_the_view_comes_back(world):
    scan = world.analysed()
    form, view = report_form(world.radiologist, scan), "#plane=axial&at=50,0,0"
    asked = form.refused(diagnoses=["suspected_cancer"], release="False", view=view)
    assert drafted_text(scan.result).findings.splitlines()[0] in asked.response.text
    assert ("keeps_findings" in asked.boxes, asked.values["view"]) == (True, view)
    assert asked.send(findings="A 6 cm mass").status_code == 302


def test_the_patient_is_told_when_the_report_was_checked_and_not_when_it_was_released(world):
    report = Report.objects.get(pk=world.sign(world.analysed(), release=False)["id"])
    world.wait(hours=2)
    world.radiologist.post(f"reports/{report.pk}/release/")
    report.refresh_from_db()
    assert result_of(report, "").signed_at == report.created_at < report.released_at


def test_another_test_is_saved_with_the_panel_and_half_of_one_loses_nothing(world):
    form = world.triage.form(f"/episodes/{world.episode.pk}/lab-panel/")
    half = form.refused(crp="80", test="Troponin", then="another")
    answer = half.send(result="900 ng/L", then="another")
    assert answer["Location"] == f"/episodes/{world.episode.pk}/lab-results/"
    assert sorted(LabResult.objects.values_list("result", flat=True)) == ["80 mg/L", "900 ng/L"]


@pytest.mark.parametrize("move", ["decline", "advise"])
def test_a_plan_typed_for_accepting_goes_along_to_another_answer_and_is_not_yet_sent(world, move):
    referral = world.refer()
    form = world.team.form(f"/referrals/{referral.pk}/accept/", on=referral.get_absolute_url())
    form.url = f"/referrals/{referral.pk}/{move}/"
    assert f'formaction="{form.url}"' in form.response.text
    page = PageForm(form.browser, form.send(decision="Dexamethasone", carry=""), form.url)
    referral.refresh_from_db()
    assert (page.values["decision"], referral.state) == ("Dexamethasone", "sent")
    assert page.send().status_code == 302
