"""The properties can fail. Each test puts a fault back, and sees a property catch it."""

import pytest

from backend.accounts.roster import Roster
from backend.desk import rows
from backend.merges import choices, merging
from backend.ward.models import Bed
from tests.backend.sequences.machine import Sequence
from tests.backend.sequences.network import transfer
from tests.backend.sequences.rules import bedside, clock, identity, staffing, transfers

pytestmark = [pytest.mark.any_database]


@pytest.fixture
def caught(hospital, monkeypatch):
    """Takes the steps on the product as it is, and then with the patches. Returns the complaint."""

    def take(steps):
        sequence = Sequence(hospital)
        try:
            steps(sequence.hospital, identity.register(sequence.hospital, nurse))
        finally:
            sequence.put_back()

    def complaint(steps, *patches):
        take(steps)
        for patch in patches:
            monkeypatch.setattr(*patch)
        with pytest.raises(AssertionError) as failure:
            take(steps)
        return f"{failure.traceback[-1].name}: {failure.value}"

    nurse = hospital.user("southdesk1")
    return complaint


def test_a_bed_that_is_only_held_is_caught_on_the_ward_list(caught):
    def refer_onward(hospital, episode):
        transfer(hospital, episode, "NorthWard")
        transfers.accept(hospital, transfers.send(hospital, episode, hospital.team("Intensive")))

    def any_bed_of_the_episode(stay):
        bed = Bed.objects.filter(stay__episode=stay.episode_id).order_by("name").first()
        return f"Bed {bed.name}" if bed else ""

    assert caught(refer_onward, (rows, "_bed", any_bed_of_the_episode)).startswith(
        "an_open_episode_is_on_one_partys_list_with_the_bed_that_it_is_in: The list says bed ['I1']"
    )


def test_a_merge_that_forgets_scale_2_is_caught(caught):
    def merge_on_a_mask(hospital, episode):
        bedside.assess(hospital, episode, {"spo2_scale_2": True})
        bedside.observe(hospital, episode, "well on a mask")
        _merge_into_a_new_chart(hospital, episode)

    on_scale_1 = (choices, "_safest_scale", lambda *_: False)
    assert caught(
        merge_on_a_mask, on_scale_1, (merging, "_keep_urgency", lambda *_: None)
    ).startswith("a_merge_never_lowers_urgency: emergency became routine")


def test_comfort_care_that_beats_a_blank_ceiling_is_caught(caught):
    def merge_in_comfort_care(hospital, episode):
        bedside.set_care(hospital, episode, {"ceiling": "comfort"})
        _merge_into_a_new_chart(hospital, episode)

    blank_last = (choices, "CEILINGS", sorted(choices.CEILINGS, key=lambda one: one == ""))
    assert caught(merge_in_comfort_care, blank_last).startswith("a_merge_never_lowers_the_care")


def test_work_that_stays_with_whoever_went_home_is_caught(caught):
    def hand_over_and_wait(hospital, episode):
        bedside.observe(hospital, episode, "ill")
        staffing.hand_over(hospital, hospital.user("southdesk1"))
        clock.wait(hospital, minutes=31)

    assert caught(hand_over_and_wait, (Roster, "at_work", Roster.members)).startswith(
        "whoever_goes_off_duty_leaves_their_tasks_to_those_on_duty"
    )


def test_a_task_that_falls_to_whoever_went_home_is_caught(caught):
    def miss_a_review(hospital, episode):
        bedside.observe(hospital, episode, "ill")
        staffing.end_shift(hospital, hospital.user("southdesk2"))
        clock.wait(hospital, minutes=11)

    assert caught(miss_a_review, (Roster, "at_work", Roster.members)).startswith(
        "nobody_off_duty_gains_a_task_or_an_alert_while_a_peer_is_on_duty"
    )


def _merge_into_a_new_chart(hospital, episode):
    identity.register(hospital, hospital.user("southdesk1"))
    identity.merge(hospital, hospital.records.patients[episode.patient_id], into=0, left_open=0)
