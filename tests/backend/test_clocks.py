"""A clock that ran fast, and was put right, hides nothing."""

from datetime import timedelta

import pytest
from django.utils import timezone

from backend.core.queues import WORK
from backend.exchange import peers, pulls
from backend.exchange.intake import file_complete_studies
from backend.exchange.models import Arrival, Peer, Pull
from backend.inbox.models import Notification
from backend.patients.models import Observation
from backend.scans import jobs
from backend.scans.models import Analysis
from tests.backend.world import NEWS2_OF_8, NORMAL
from tests.scans import new_study

AHEAD = pytest.mark.parametrize("ahead", [timedelta(minutes=20), timedelta(hours=24)], ids=str)


@AHEAD
@pytest.mark.parametrize("timer_ran", [True, False])
@pytest.mark.parametrize("typed_back", [0, 5])
def test_a_set_dated_ahead_never_outranks_one_recorded_after_it(
    world, ahead, timer_ran, typed_back
):
    world.clock.shift(ahead)
    world.observe(NORMAL)
    dated = Observation.objects.get().taken_at
    world.wait(seconds=-ahead.total_seconds()) if timer_ran else world.clock.shift(-ahead)
    taken_at = timezone.now() - timedelta(minutes=typed_back)
    assert world.observe(NORMAL, spo2=82, taken_at=taken_at.isoformat())["urgency"] == "urgent"
    assert world.tasks() == [("review", "triage")]

    world.wait(seconds=ahead.total_seconds() + 60)
    assert world.chart()["vitals"]["spo2"] == 82
    assert Observation.objects.get(spo2=98).taken_at == dated


@AHEAD
def test_a_bad_set_dated_ahead_is_not_hidden_by_an_old_one_that_is_entered_late(world, ahead):
    world.observe(NORMAL)
    world.clock.shift(ahead)
    world.observe(NEWS2_OF_8)
    world.clock.shift(timedelta(minutes=1) - ahead)
    long_ago = (timezone.now() - timedelta(hours=5)).isoformat()
    assert world.observe(NORMAL, taken_at=long_ago)["urgency"] == "emergency"


@AHEAD
def test_observations_fall_due_by_the_true_time(world, ahead):
    world.clock.shift(ahead)
    world.observe(NEWS2_OF_8)
    world.wait(seconds=-ahead.total_seconds())
    assert world.minutes_left("review") == 10
    world.wait(minutes=31)
    assert "observations" in dict(world.tasks())


@AHEAD
def test_a_good_reading_dated_ahead_does_not_clear_the_advice_of_a_later_bad_one(world, ahead):
    patient = world.slip()
    world.discharge()
    world.clock.shift(ahead)
    patient.post("home-readings/new/", spo2=98)
    world.clock.shift(-ahead)
    patient.post("home-readings/new/", spo2=82)
    world.wait(seconds=ahead.total_seconds() + 60)
    assert patient.get("my/")["advice"] == "emergency"


def test_one_tick_a_day_ahead_leaves_no_deadline_beyond_its_allowance(world):
    world.hire("third", "team", world.north, world.covid)
    world.refer(sent_urgency="emergency")
    world.wait(hours=24)
    world.wait(hours=-24)
    assert world.minutes_left("acknowledge_referral") == 5


def test_no_work_waits_for_a_time_that_a_fast_clock_set(world):
    world.clock.shift(timedelta(hours=5))
    world.stow(new_study(part=slice(1), PatientID="Unknown", PatientName=""))
    Arrival.objects.update(complete_at=timezone.now())
    world.upload()
    jobs.claim()
    peer = Peer.objects.create(facility=world.home, ae_title="PACS", port=104)
    asked = {"peer": peer, "study_uid": "1.2", "asked_by": world.triage.user}
    peers.claim(world.episode.pulls.create(**asked), pulls.CLAIM_LASTS)
    Notification.objects.update(relay_after=timezone.now() + timedelta(seconds=30))

    def due():
        jobs.take_back_expired()
        return [WORK[model].due().exists() for model in (Analysis, Pull, Notification)]

    assert due() == [False] * 3
    world.clock.shift(timedelta(hours=-5))
    assert due() == [True] * 3
    file_complete_studies()
    assert Arrival.objects.get().complete_at is None
