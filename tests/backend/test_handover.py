"""The end of a shift."""

import pytest

from backend.accounts.models import Membership
from tests.backend.world import NEWS2_OF_8, TO_THE_WARD

STILL_YOURS = "Some patients or tasks are still yours. Hand them over."


@pytest.fixture
def referrals(world):
    """The doctor on call has a patient who is worse, a referral to decide and one on the way."""
    world.refer(*TO_THE_WARD)
    world.observe(NEWS2_OF_8)
    world.team.post(
        f"episodes/{world.episode.pk}/tasks/",
        what="Gases",
        owner=world.team.user.pk,
        due_at="23:59",
    )
    return [world.refer(move, episode=world.register()) for move in ("acknowledge", "accept")]


def offer(giver, taker):
    return giver.post("handovers/", taker=taker.user.pk)["id"]


def post_of(person):
    return Membership.objects.get(user=person.user)


def test_everything_moves_at_once_when_the_colleague_accepts_and_not_before(world, referrals):
    handover = offer(world.team, world.lead)
    assert world.tasks() == [("review", "team"), ("todo", "team")]
    assert world.lead.unread() == ["team (fictional) asks you to take over from them."]
    assert world.team.attempt(f"handovers/{handover}/accept/").status_code == 403
    due_at = world.task("review").due_at

    world.lead.post(f"handovers/{handover}/accept/")

    lead = str(world.lead.user.pk)
    assert (world.tasks(), world.task("review").due_at) == (
        [("review", "lead"), ("todo", "lead")],
        due_at,
    )
    assert [world.lead.get(f"referrals/{one.pk}/")["owner"] for one in referrals] == [lead, lead]
    assert world.chart()["named_clinician"] == lead
    assert (post_of(world.team).on_call, post_of(world.lead).on_call) == (False, True)
    told = ["lead (fictional) has taken over from you."]
    assert world.team.unread() == [*told, "The patient is on the way."]
    assert "A patient who got worse is waiting for your review." in world.lead.unread()


@pytest.mark.parametrize("ending", ["refused", "lapsed", "replaced"])
def test_an_offer_that_is_over_cannot_be_accepted(world, ending):
    handover = offer(world.team, world.lead)
    {
        "refused": lambda: world.lead.post(f"handovers/{handover}/refuse/"),
        "lapsed": lambda: world.wait(hours=2, minutes=1),
        "replaced": lambda: offer(
            world.team, world.hire("third", "team", world.north, world.covid)
        ),
    }[ending]()

    assert (
        world.lead.attempt(f"handovers/{handover}/accept/").status_code,
        world.lead.unread(),
    ) == (409, [])
    assert ("has not taken over" in str(world.team.unread())) == (ending != "replaced")


def test_only_a_colleague_can_be_asked(world):
    assert world.team.attempt("handovers/", taker=world.triage.user.pk).status_code == 400


def test_going_off_call_asks_for_a_handover_and_warns_that_nobody_is_left(world, referrals):
    url = f"/memberships/{post_of(world.team).pk}/on-call/"
    asked = world.team.form(url).refused(on_call=False)
    for words in (
        "in the hands of team (fictional): 3",
        "Nobody else is on call",
        "/handovers/new/",
    ):
        assert words in asked.response.text
    assert post_of(world.team).on_call

    assert asked.send(keeps_work=True, leaves_nobody=True).status_code == 302
    assert STILL_YOURS in world.team.unread()
    assert world.lead.unread() == ["Nobody is on call in Covid."]
    world.lead.post(f"memberships/{post_of(world.lead).pk}/on-call/", version=1, on_call=True)
    assert world.lead.unread() == []
