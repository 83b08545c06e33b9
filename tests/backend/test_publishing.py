"""Whose open pages are woken by a change, and when."""

import pytest
from django.db import transaction

from backend.core.live import facility_group, team_group, user_group
from tests.backend.world import NEWS2_OF_8


@pytest.fixture
def woken(world, commits):
    def by(change, topic=None):
        commits.clear()
        change()
        message = {"type": "changed", "topic": str(topic or world.episode.pk)}
        return {group for group, sent in commits if sent == message}

    return by


def test_each_kind_of_change_wakes_the_desk_the_team_and_the_patient_alone(world, woken):
    patient, referral, scan = world.slip(), world.refer(), world.analysed()
    world.slip(world.register())
    theirs = {
        facility_group(world.home.pk),
        team_group(world.covid.pk),
        user_group(patient.user.pk),
    }
    for name, change in {
        "observations": world.observe,
        "an edit": lambda: world.edit(allergies="Latex"),
        "an upload": world.upload,
        "a report": lambda: world.sign(scan),
        "a retraction": lambda: world.retract(scan),
        "a move": lambda: world.move(referral, "acknowledge"),
        "a comment": lambda: world.team.post(f"referrals/{referral.pk}/comments/", text="Seen"),
        "a reading": lambda: patient.post("home-readings/new/", spo2=85),
        "a deadline": lambda: world.wait(minutes=11),
        "a merge": lambda: world.merge(world.register()),
        "the end": world.close,
    }.items():
        assert woken(change) == theirs, name


def test_a_team_is_woken_by_the_change_that_ends_its_access_and_by_none_after(world, woken):
    draft, team = world.draft(), team_group(world.covid.pk)
    save = {"version": 1, "team": world.covid.pk, "reason": "Hypoxia"}
    assert team not in woken(lambda: world.triage.post(f"referrals/{draft.pk}/save/", **save))
    assert team in woken(lambda: world.triage.post(f"referrals/{draft.pk}/send/", version=2))
    assert team in woken(lambda: world.move(draft, "cancel"))
    assert team not in woken(world.observe)


def test_a_notice_wakes_its_readers_inbox_and_no_message_holds_anything_clinical(
    world, woken, commits
):
    world.refer()
    assert woken(lambda: world.observe(NEWS2_OF_8), "inbox") == {user_group(world.team.user.pk)}
    assert {tuple(message.values()) for _group, message in commits} == {
        ("changed", "inbox"),
        ("changed", str(world.episode.pk)),
    }


def test_nothing_is_sent_before_the_commit(world, commits):
    commits.clear()
    with transaction.atomic():
        world.observe()
        assert commits == []
    assert commits


def test_a_refused_change_sends_nothing_even_if_it_was_half_made(world, commits):
    referral, path = world.refer("acknowledge"), f"episodes/{world.episode.pk}/"
    version = world.chart()["version"]
    commits.clear()
    for refused in (
        world.team.attempt(f"referrals/{referral.pk}/accept/", bed_kind="icu"),
        world.triage.attempt(f"{path}assess/", version=version, home_emergency_spo2=99),
        world.triage.attempt(f"{path}edit/", version=0, allergies="Latex"),
        world.radiologist.attempt(f"{path}close/", outcome="home"),
    ):
        assert refused.status_code in (400, 403, 409)
    assert commits == []


def test_looking_sends_nothing(world, commits):
    scan, referral = world.analysed(), world.refer()
    commits.clear()
    for record in (world.episode, scan, referral):
        world.team.page(record.get_absolute_url())
    assert commits == []
