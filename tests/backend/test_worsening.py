"""Who is alerted when a patient gets worse, and how often."""

import pytest
from django.utils import timezone

from backend.patients.models import Task
from tests.backend.world import NEWS2_OF_8, NORMAL, TO_THE_WARD

SCORES = {
    0: NORMAL,
    5: NORMAL | {"respiration": 22, "pulse": 112, "spo2": 95},
    6: NORMAL | {"respiration": 22, "pulse": 112, "spo2": 93},
    8: NEWS2_OF_8,
    9: NEWS2_OF_8 | {"spo2": 91},
    10: NEWS2_OF_8 | {"spo2": 91, "respiration": 26},
    17: {
        "respiration": 30,
        "spo2": 85,
        "on_oxygen": True,
        "blood_pressure": "85/50",
        "pulse": 135,
        "consciousness": "voice",
        "temperature": 37,
    },
}


@pytest.fixture
def nurse(world):
    """In triage, and not on call."""
    return world.hire("nurse", "triage", world.home)


def chart(world, person, *scores):
    for score in scores:
        taken = person.post(f"episodes/{world.episode.pk}/observations/", **SCORES[score])
        assert taken["news2"]["total"] == score


def alerts(person):
    return sum("getting worse" in line for line in person.inbox())


def review(world, person):
    task = Task.open().get(episode=world.episode, kind="review")
    person.post(f"tasks/{task.pk}/review/", review="Seen. Oxygen started.")


def minutes_left(kind):
    return round((Task.open().get(kind=kind).due_at - timezone.now()).total_seconds() / 60)


def test_with_no_referral_triage_on_call_is_alerted_and_nobody_else(world, nurse):
    chart(world, nurse, 9)
    assert world.tasks() == [("review", "triage")]
    assert (alerts(world.triage), minutes_left("review")) == (1, 10)
    assert nurse.inbox() == world.radiologist.inbox() == world.outsider.inbox() == []


def test_on_the_ward_the_team_is_alerted_and_triage_is_not(world):
    world.refer(*TO_THE_WARD)
    chart(world, world.lead, 6)
    assert (alerts(world.team), minutes_left("review")) == (1, 30)
    chart(world, world.lead, 17)
    assert (alerts(world.team), minutes_left("review")) == (2, 10)
    assert world.tasks() == [("review", "team")]
    assert alerts(world.triage) == alerts(world.lead) == 0


def test_whoever_charted_it_gets_the_task_and_no_notice(world):
    chart(world, world.triage, 9)
    assert (world.tasks(), world.triage.inbox()) == ([("review", "triage")], [])


def test_it_alerts_again_at_a_higher_urgency_or_two_points_above_the_last_alert(world, nurse):
    counts = []
    for score in (5, 6, 8, 9, 8, 9, 10):
        chart(world, nurse, score)
        counts.append(alerts(world.triage))
    assert counts == [1, 1, 2, 2, 2, 2, 3]
    assert world.tasks() == [("review", "triage")]
    assert len(world.triage.unread()) == 1


def test_the_score_last_alerted_lapses_after_12_hours(world, nurse):
    chart(world, nurse, 10, 8)
    review(world, nurse)
    chart(world, nurse, 9, 8)
    assert alerts(world.triage) == 1
    world.clock.shift(13 * 3600)
    chart(world, nurse, 9)
    assert alerts(world.triage) == 2


def test_worse_compares_what_stands_and_not_the_totals_of_unlike_sets(world, nurse):
    path = f"episodes/{world.episode.pk}/observations/"
    chart(world, nurse, 8)
    review(world, nurse)
    nurse.post(path, temperature=38.5)
    chart(world, nurse, 8)
    assert (alerts(world.triage), world.tasks()) == (1, [])
    nurse.post(path, consciousness="confused")
    assert (alerts(world.triage), world.tasks()) == (2, [("review", "triage")])


def test_a_rise_alerts_whatever_brought_it_about(world, nurse):
    path = f"episodes/{world.episode.pk}/"
    nurse.post(f"{path}assess/", version=1, critical=True)
    assert alerts(world.triage) == 1
    nurse.post(f"{path}assess/", version=2, critical=False)
    chart(world, nurse, 8, 0)
    assert alerts(world.triage) == 2
    nurse.post(f"observations/{world.chart()['latest']}/strike-out/")
    assert alerts(world.triage) == 3


def test_a_review_or_a_referral_closes_the_task_and_better_values_do_not(world, nurse):
    chart(world, nurse, 8, 0)
    assert world.tasks() == [("review", "triage")]
    review(world, nurse)
    assert (world.tasks(), world.triage.unread()) == ([], [])
    chart(world, nurse, 8)
    world.refer()
    assert (world.tasks(), world.triage.unread()) == ([("acknowledge_referral", "team")], [])


@pytest.mark.parametrize(("score", "due", "allowed"), [(8, 30, 10), (5, 60, 30)])
def test_overdue_observations_make_one_task_which_a_new_set_closes(world, score, due, allowed):
    chart(world, world.triage, score)
    review(world, world.triage)
    world.wait(minutes=due - 1)
    assert world.tasks() == []
    world.wait(minutes=2)
    assert minutes_left("observations") == allowed
    world.wait(hours=3)
    assert world.tasks() == [("observations", "triage")]
    chart(world, world.triage, score)
    assert (world.tasks(), world.triage.unread()) == ([], [])


def test_overdue_observations_of_a_routine_patient_make_no_task(world):
    world.observe()
    world.wait(days=2)
    assert world.tasks() == []


def test_comfort_care_silences_both_until_it_is_lifted(world, nurse):
    world.edit(ceiling="comfort")
    chart(world, nurse, 17)
    world.wait(hours=2)
    assert (world.tasks(), world.triage.inbox()) == ([], [])
    assert world.edit(ceiling="full")["urgency"] == "emergency"
    assert world.tasks() == [("observations", "nurse"), ("review", "triage")]


def test_the_task_goes_with_the_patient_to_the_ward(world):
    referral = world.refer("acknowledge", "accept", "depart")
    chart(world, world.triage, 9)
    assert (world.tasks(), alerts(world.team)) == ([("review", "triage")], 1)
    world.lead.post(f"referrals/{referral.pk}/arrive/")
    assert world.tasks() == [("review", "team")]
