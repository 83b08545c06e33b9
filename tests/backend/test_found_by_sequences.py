"""Faults that the random sequences found, each as the few steps that show it."""

from backend.inbox.models import Notification
from backend.meetings.models import Case
from backend.pathway.models import Standing
from tests.backend.world import NEWS2_OF_8


def test_a_witness_who_is_off_duty_is_told_of_a_retraction_but_not_alerted(world):
    nights = world.hire("nights", "triage", world.home)
    scan = world.analysed()
    world.triage.post("shifts/end/")
    world.radiologist.post(f"scans/{scan.pk}/retract/", reason="Wrong chart")
    told = Notification.objects.filter(code="scan_retracted")
    assert set(told.values_list("recipient", "urgent")) == {
        (world.triage.user.pk, False),
        (nights.user.pk, True),
    }


def test_an_undo_settles_the_duplicate_when_its_episode_was_the_one_left_open(world):
    duplicate = world.register(record_number="R-200")
    world.observe(episode=duplicate)
    world.observe(NEWS2_OF_8)
    merge = world.merge(duplicate, open_episode=duplicate.pk)
    world.triage.post(f"merges/{merge['id']}/undo/")
    assert Standing.objects.get(episode=duplicate).urgency == "routine"
    assert world.tasks(duplicate) == []


def test_a_scan_answers_a_request_that_was_made_by_a_fast_clock(world):
    world.wait(days=1)
    world.request_ct()
    world.wait(days=-1)
    world.analysed()
    assert world.tasks() == [("read_scan", "radiologist")]


def test_a_scan_that_was_sent_by_a_fast_clock_does_not_answer_a_later_request(world):
    world.wait(days=1)
    world.analysed()
    world.wait(days=-1)
    world.request_ct()
    world.analysed(made="2020-01-01T10:00:00")  # Too old to answer it, but all are looked at again.
    assert ("take_ct", "triage") in world.tasks()


def test_a_letter_that_was_written_by_a_fast_clock_gives_way_to_the_next(world):
    patient = world.slip()
    world.wait(days=1)
    world.discharge(medicines="Warfarin 5 mg")
    world.wait(days=-1)
    world.discharge(episode=world.reopen(), medicines="STOP warfarin")
    page = patient.page("/my/")
    assert "STOP warfarin" in page
    assert "Warfarin 5 mg" not in page


def test_after_an_undo_an_alert_leads_to_the_chart_of_whoever_sent_the_reading(world):
    duplicate = world.register(record_number="R-200")
    patient = world.slip()
    merge = world.merge(duplicate, open_episode=duplicate.pk)
    patient.post("home-readings/new/", spo2=85)
    world.triage.post(f"merges/{merge['id']}/undo/")
    alert = Notification.objects.get(task_id=world.task("home_alert").pk)
    assert alert.url == world.episode.get_absolute_url()


def test_a_request_whose_scan_is_retracted_joins_the_one_that_is_waiting(world):
    world.request_ct(question="Embolism?", priority="emergency")
    scan = world.analysed()
    world.request_ct(question="Better?", priority="routine")
    world.retract(scan)
    request = world.task("take_ct").ct_request
    assert (request.priority, request.question.split()) == ("emergency", ["Better?", "Embolism?"])


def test_a_death_that_comes_with_a_merge_takes_the_patient_off_the_agenda(world):
    duplicate = world.register(record_number="R-200")
    world.admit()
    world.team.post(f"episodes/{world.episode.pk}/cases/", team=world.covid.pk, question="?")
    world.close(by=world.team)
    world.close(duplicate, outcome="died")
    assert Case.objects.get().closed_at is None
    world.merge(duplicate)
    assert Case.objects.get().closed_at is not None


def test_of_two_charts_that_each_record_a_death_the_merge_keeps_the_later(world):
    world.close(outcome="died")
    world.wait(days=1)
    twin = world.register(record_number="R-200")
    world.close(twin, outcome="died")
    died_at = world.triage.get(f"patients/{twin.patient_id}/")["died_at"]

    world.merge(world.episode, record_number="R-200")

    assert world.triage.get(f"patients/{twin.patient_id}/")["died_at"] == died_at
