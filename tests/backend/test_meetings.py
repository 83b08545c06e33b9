import pytest

from backend.meetings.sittings import end_forgotten_meetings
from backend.referrals.models import Referral
from tests.backend.world import TO_THE_WARD

VIEW = "#plane=coronal&at=12,80,40"


@pytest.fixture
def cases(world):
    """One on the ward, and one who is only referred."""
    other = world.register()
    world.refer(*TO_THE_WARD)
    world.refer("acknowledge", episode=other)
    world.analysed()
    return [
        world.lead.post(f"episodes/{episode.pk}/cases/", question=question)["id"]
        for episode, question in ((world.episode, "Steroids?"), (other, "Admit?"))
    ]


@pytest.fixture
def meeting(world, cases):
    return world.team.post(f"teams/{world.covid.pk}/meetings/")["id"]


def test_a_patient_is_listed_once_and_only_by_a_team_that_sees_them(world, cases):
    path = f"episodes/{world.episode.pk}/cases/"
    again = world.team.attempt(path, question="?", team=world.covid.pk)
    assert (again.status_code, world.triage.attempt(path, question="?").status_code) == (409, 403)
    assert "Steroids?" in world.team.page("/meetings/")
    assert world.outsider.listed("cases/") == []


def test_everyone_follows_the_presenter_to_the_patient_and_the_slice(
    world, cases, meeting, commits
):
    assert world.lead.unread() == ["Your team's meeting has started."]
    assert world.lead.post(f"teams/{world.covid.pk}/meetings/")["id"] == meeting
    assert "<slice-viewer" in world.lead.page(f"/meetings/{meeting}/")

    look = {"case_id": cases[0], "view": VIEW}
    assert world.lead.attempt(f"meetings/{meeting}/look/", **look).status_code == 403
    world.team.post(f"meetings/{meeting}/look/", **look)
    assert commits[-1] == (f"team.{world.covid.pk}", {"type": "changed", "topic": "slice"})
    assert world.lead.get(f"meetings/{meeting}/")["view"] == VIEW

    world.team.post(f"cases/{cases[1]}/show/")
    world.team.post(f"meetings/{meeting}/look/", **look)  # It was still on its way.
    assert world.lead.get(f"meetings/{meeting}/")["view"] == ""
    assert "<slice-viewer" not in world.lead.page(f"/meetings/{meeting}/")

    world.lead.post(f"meetings/{meeting}/present/")
    assert world.team.attempt(f"cases/{cases[0]}/show/").status_code == 403


def test_a_decision_has_who_was_there_makes_tasks_and_goes_back_to_the_referrer(
    world, cases, meeting
):
    world.lead.post(f"meetings/{meeting}/join/")
    decided = world.team.post(
        f"cases/{cases[0]}/decide/", decision="Start steroids", tasks="Prescribe\n\nCheck glucose"
    )

    assert set(decided["present"]) == {str(one.user.pk) for one in (world.team, world.lead)}
    assert world.tasks() == [("read_scan", "radiologist"), ("todo", "team"), ("todo", "team")]
    assert "Covid has discussed the patient, and decided: Start steroids" in world.triage.unread()
    sheet = world.triage.page(world.episode.referrals.get().get_absolute_url())
    assert all(words in sheet for words in ("Start steroids", "lead (fictional), team (fictional)"))
    assert world.lead.attempt(f"cases/{cases[0]}/decide/", decision="No").status_code == 409


def test_whoever_is_not_decided_stays_for_the_next_meeting_unless_the_team_loses_them(
    world, cases, meeting
):
    world.team.post(f"meetings/{meeting}/end/")
    late = world.lead.attempt(f"cases/{cases[0]}/decide/", decision="Steroids")
    assert (late.status_code, world.lead.unread()) == (409, [])

    world.move(Referral.objects.get(state="acknowledged"), "decline")
    again = world.lead.post(f"teams/{world.covid.pk}/meetings/")
    page = world.lead.page(f"/meetings/{again['id']}/")
    assert (again["case_id"], "Steroids?" in page, "Admit?" in page) == (cases[0], True, False)


def test_a_meeting_that_nobody_ended_is_not_joined_the_next_day(world, meeting):
    for hours, is_joined in ((2, True), (22, False)):
        world.wait(hours=hours)
        end_forgotten_meetings()
        assert (world.lead.post(f"teams/{world.covid.pk}/meetings/")["id"] == meeting) == is_joined
