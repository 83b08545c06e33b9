"""Merging two charts of one patient, undoing that, and correcting who a patient is."""

from dataclasses import replace

import pytest

from backend.patients.models import Merge, Task
from tests.backend.test_reading import pdf
from tests.backend.world import NEWS2_OF_8, TO_THE_WARD
from tests.scans import IDENTITY


@pytest.fixture
def duplicate(world):
    return world.register(record_number="R-200")


def scan_of(world, episode):
    return world.analysed(episode, replace(IDENTITY, patient_id="R-200", name=""))


def correct_identity(world, episode=None, **details):
    path = f"patients/{(episode or world.episode).patient_id}/"
    world.triage.post(f"{path}edit/", version=world.triage.get(path)["version"], **details)


def readers_of(world, number):
    entries = world.admin.get(f"audit/?record_number={number}")["results"]
    return {entry["actor_name"].split()[0] for entry in entries if entry["actor_name"]}


@pytest.mark.parametrize("keeps_duplicates", [False, True])
def test_one_episode_is_left_open_with_the_others_records_and_tasks(
    world, duplicate, keeps_duplicates
):
    patients = [world.slip(), world.slip(duplicate)]
    world.observe(NEWS2_OF_8, duplicate)
    world.sign(scan_of(world, duplicate), critical_finding="Left pneumothorax", release=True)
    world.refer("acknowledge")
    chosen = duplicate if keeps_duplicates else world.episode
    world.merge(duplicate, open_episode=chosen.pk)

    (listed,) = world.triage.get("worklist/")["results"]
    assert (listed["id"], listed["patient"]) == (str(chosen.pk), str(world.episode.patient_id))
    assert (listed["news2"]["total"], listed["ct"]["has_critical_finding"]) == (8, True)
    kinds = [kind for kind, _owner in world.tasks(chosen)]
    assert kinds == ["critical_finding", "decide_referral", "review"]
    assert Task.open().count() == 3
    assert [one["urgency"] for one in world.team.get("board/")["results"]] == ["emergency"]
    for patient in patients:
        assert "R-100" in patient.page("/my/")
        assert patient.get("my/")["result"]
        assert patient.post("home-readings/new/", spo2=97)["episode"] == str(chosen.pk)


def test_two_ill_charts_leave_one_review_and_two_referrals_leave_one_bed(world, duplicate):
    world.refer()
    world.move(world.refer("acknowledge", episode=duplicate), "accept", bed_kind="ward")
    for episode in (world.episode, duplicate):
        world.observe(NEWS2_OF_8, episode)
    world.merge(duplicate, open_episode=world.episode.pk)
    assert [task.kind for task in Task.open()] == ["review"]
    assert [(one["state"], one["bed"]) for one in world.team.get("board/")["results"]] == [
        ("accepted", "W1")
    ]


def test_a_patient_on_the_ward_stays_the_teams_whichever_episode_is_left_open(world, duplicate):
    world.refer(*TO_THE_WARD, episode=duplicate)
    world.observe(NEWS2_OF_8)
    world.merge(duplicate, open_episode=world.episode.pk)
    assert world.tasks() == [("review", "team")]
    assert "ZORRILLA" in world.team.page("/ward/")


def test_allergies_and_history_are_united_and_outlast_the_episode(world, duplicate):
    world.edit(allergies="None known", history="Asthma")
    world.edit(episode=duplicate, allergies="Penicillin", history="asthma\nGout")
    world.merge(duplicate, open_episode=world.episode.pk)
    world.close()
    again = world.chart(world.reopen())
    assert (again["allergies"], again["history"]) == ("Penicillin", "Asthma\nGout")


@pytest.mark.parametrize("keeps_duplicates", [False, True])
def test_undoing_gives_each_chart_back_what_it_had(world, duplicate, keeps_duplicates):
    world.edit(allergies="Latex", history="Asthma")
    world.edit(episode=duplicate, allergies="Penicillin", history="Gout", isolation="airborne")
    world.edit("assess", duplicate, pregnant=True)
    world.observe(NEWS2_OF_8, duplicate)
    world.observe()
    world.sign(scan_of(world, duplicate), critical_finding="Left pneumothorax", release=True)
    patients = [world.slip(), world.slip(duplicate)]

    def state():
        charts = [world.chart(one) | {"version": 0} for one in (world.episode, duplicate)]
        pages = [patient.get("my/") for patient in patients]
        return charts, pages, world.tasks(), world.tasks(duplicate)

    before = state()
    merge = world.merge(
        duplicate, open_episode=(duplicate if keeps_duplicates else world.episode).pk
    )
    world.triage.post(f"merges/{merge['id']}/undo/")
    assert state() == before


def test_an_allergy_recorded_while_merged_is_lost_to_neither(world, duplicate):
    world.edit(episode=duplicate, allergies="Penicillin")
    merge = world.merge(duplicate, open_episode=world.episode.pk)
    world.edit(allergies="Penicillin\nIodine")
    world.triage.post(f"merges/{merge['id']}/undo/")
    assert world.chart()["allergies"] == "Iodine"
    assert world.chart(duplicate)["allergies"] == "Penicillin\nIodine"


def test_after_an_undo_the_audit_search_gives_each_patient_their_own_readers(world, duplicate):
    before, meanwhile, after = (
        world.hire(name, "radiologist", world.home) for name in ("before", "meanwhile", "after")
    )
    before.page(duplicate.get_absolute_url())
    merge = world.merge(duplicate)
    assert "before" in readers_of(world, "R-100")
    meanwhile.page(world.episode.get_absolute_url())
    world.triage.post(f"merges/{merge['id']}/undo/")
    after.page(world.episode.get_absolute_url())
    readers = {"before", "meanwhile", "after"}
    assert readers_of(world, "R-100") & readers == {"meanwhile", "after"}
    assert readers_of(world, "R-200") & readers == {"before", "meanwhile"}


@pytest.mark.parametrize("by_id", [1, -1])
def test_after_an_undo_a_team_has_its_own_patient_and_messages_and_not_the_other(world, by_id):
    kept, duplicate = sorted([world.episode, world.register()], key=lambda e: e.patient_id)[::by_id]
    referral = world.refer(episode=duplicate, sent_urgency="emergency")
    merge = world.merge(duplicate, record_number=kept.patient.record_number, open_episode=kept.pk)
    assert world.team.sees(kept)
    world.triage.post(f"merges/{merge['id']}/undo/")
    assert (world.team.sees(kept), world.team.sees(duplicate)) == (False, True)
    assert world.tasks(duplicate) == [("acknowledge_referral", "team")]
    line = world.team.get("notifications/")["results"][-1]
    expected = (duplicate.patient.label, referral.get_absolute_url(), None)
    assert (line["label"], line["url"], line["read_at"]) == expected


def test_a_tick_for_one_patient_merges_into_no_other(world, duplicate):
    world.register(record_number="R-300", family_name="Quiroga")
    form = world.triage.form(f"/patients/{duplicate.patient_id}/merge/")
    asked = form.refused(record_number="R-100", reason="Twice")
    assert "ZORRILLA" in asked.response.text

    asked_anew = asked.refused(is_right_chart=True, record_number="R-300")
    assert "QUIROGA" in asked_anew.response.text
    assert "is_right_chart" not in asked_anew.values
    assert not Merge.objects.exists()
    assert asked_anew.send(is_right_chart=True).status_code == 302
    assert Merge.objects.get().kept.record_number == "R-300"


@pytest.mark.parametrize(
    "change",
    [
        {"birth_date": "1971-01-01"},
        {"record_number": "R-999"},
        {"family_name": "Quiroga", "given_name": "Ana"},
        {"sex": "M"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_correcting_an_identity_holds_a_scan_that_no_longer_matches(world, change):
    scan, patient = world.analysed(), world.slip()
    world.sign(scan, release=True)
    correct_identity(world, **change)
    assert world.triage.get(f"scans/{scan.pk}/")["status"] == "held"
    assert (world.chart()["ct"]["report"], patient.get("my/")["result"]) == (None, None)
    assert any("held" in line for line in world.radiologist.unread())


def test_the_pdf_of_a_report_says_so_when_its_scan_has_since_been_held(world):
    report = world.sign(world.analysed())
    correct_identity(world, birth_date="1971-01-01")
    assert "check whose scan" in pdf(world.triage, f"reports/{report['id']}.pdf")[1]


def test_correcting_an_identity_frees_a_scan_that_now_matches_and_a_phone_changes_nothing(world):
    scan = world.analysed(shown=replace(IDENTITY, patient_id="R-101"))
    correct_identity(world, phone="555 0199")
    assert world.chart()["ct"]["scan"] is None
    correct_identity(world, record_number="R-101")
    assert world.chart()["ct"]["scan"] == str(scan.pk)


def test_a_corrected_birth_date_changes_the_urgency_at_once(world):
    assert world.observe(spo2=91)["urgency"] == "urgent"
    correct_identity(world, birth_date=f"{world.episode.created_at.year - 8}-01-01")
    assert world.triage.get("worklist/")["results"][0]["urgency"] == "emergency"
    assert world.refer().urgency == "emergency"
