from datetime import timedelta
from itertools import product

import pytest
from django.db import transaction
from django.utils import timezone

from backend.inbox.models import Notification
from backend.pathway.clock import settle_due
from backend.patients.models import Grant, Task
from backend.referrals.sheet import changed_since_sent
from backend.ward.models import Bed
from tests.backend.world import NEWS2_OF_8

PATHS = {
    "sent": "",
    "acknowledged": "acknowledge",
    "accepted": "acknowledge accept",
    "in_transit": "acknowledge accept depart",
    "arrived": "acknowledge accept depart arrive",
    "advised": "acknowledge advise",
    "declined": "acknowledge decline",
    "cancelled": "cancel",
}
LEGAL = {
    "sent": {("triage", "cancel")}
    | set(product(("team", "lead"), ("acknowledge", "accept", "advise", "decline"))),
    "acknowledged": {
        ("team", "accept"),
        ("team", "advise"),
        ("team", "decline"),
        ("triage", "cancel"),
    },
    "accepted": {("team", "decline"), ("triage", "depart"), ("triage", "cancel")}
    | {("team", "arrive"), ("lead", "arrive")},
    "in_transit": {("team", "arrive"), ("lead", "arrive"), ("triage", "cancel")},
}


def timeline(world, referral):
    return world.triage.get(f"entries/?referral={referral.pk}")["results"]


@pytest.mark.parametrize("state", PATHS)
def test_in_each_state_exactly_the_right_side_can_make_each_move(world, state):
    referral, made = world.refer(*PATHS[state].split()), set()
    assert referral.state == state
    for role in ("triage", "radiologist", "team", "lead", "outsider"):
        for move in ("acknowledge", "accept", "advise", "decline", "depart", "arrive", "cancel"):
            fields = {"decision": "Because"} if move in ("advise", "decline", "cancel") else {}
            with transaction.atomic():
                if (
                    getattr(world, role)
                    .attempt(f"referrals/{referral.pk}/{move}/", **fields)
                    .status_code
                    == 200
                ):
                    made.add((role, move))
                transaction.set_rollback(True)
    assert made == LEGAL.get(state, set())


def test_the_sheet_is_prefilled_and_kept_as_sent_while_changes_show_as_updates(world):
    world.edit(allergies="Penicillin", history="Asthma")
    world.triage.post(
        f"episodes/{world.episode.pk}/lab-results/", test="D-dimer", result="1,250 ng/mL"
    )
    world.observe(oxygen_flow="2", on_oxygen=True)
    referral = world.refer()
    assert (referral.allergies, referral.oxygen_need) == ("Penicillin", "2 L/min")
    assert referral.laboratory.startswith("D-dimer: 1,250 ng/mL")

    world.edit(allergies="Penicillin, latex")
    late = world.triage.attempt(
        f"referrals/{referral.pk}/save/", version=referral.version, allergies="None"
    )
    assert late.status_code == 409
    assert world.team.get(f"referrals/{referral.pk}/")["allergies"] == "Penicillin"
    assert timeline(world, referral)[-1]["text"] == "Allergies: Penicillin, latex"


def test_a_draft_is_the_senders_alone_and_sending_names_what_is_missing(world):
    draft = world.draft()
    world.triage.post(f"referrals/{draft.pk}/save/", version=1, team=world.covid.pk)
    assert not world.team.sees(world.episode)
    assert list(world.triage.attempt(f"referrals/{draft.pk}/send/", version=2).json()) == ["reason"]
    assert world.triage.attempt(f"episodes/{world.episode.pk}/referrals/").status_code == 409
    world.triage.post(f"referrals/{draft.pk}/send/", version=2, reason="Hypoxia")
    assert world.team.sees(world.episode)


def test_a_referral_does_not_wait_for_a_pending_scan(world):
    world.upload()
    assert "Waiting to be analysed" in world.team.page(world.refer().get_absolute_url())


def test_the_sheet_of_a_patient_not_yet_assessed_starts_as_urgent(world):
    assert world.draft().sent_urgency == "urgent"
    assessed = world.register()
    world.observe(episode=assessed)
    assert world.draft(assessed).sent_urgency == "routine"


def test_a_rising_news2_alerts_the_owner_again_and_a_falling_one_does_not(world):
    world.observe(pulse=112)
    referral = world.refer("acknowledge")
    world.observe()
    assert world.team.inbox() == ["A new referral."]

    world.observe(NEWS2_OF_8)
    assert "getting worse" in world.team.inbox()[0]
    assert world.lead.inbox() == []
    assert world.team.get(f"referrals/{referral.pk}/")["urgency"] == "emergency"
    assert world.tasks() == [("decide_referral", "team"), ("review", "triage")]


def test_a_missed_deadline_passes_the_referral_on_and_tells_the_sender_to_phone(world):
    referral = world.refer(sent_urgency="urgent")
    assert referral.due_at - referral.sent_at == pytest.approx(
        timedelta(minutes=15), abs=timedelta(minutes=1)
    )
    settle_due()
    assert world.lead.inbox() == []

    world.wait(minutes=16)
    assert world.lead.inbox() == ["A referral is overdue, and is now yours."]
    assert world.triage.inbox() == ["No answer to your referral yet. Phone the team on 555 0102."]
    assert "Overdue: phone" in world.triage.page("/worklist/")

    world.lead.post(f"referrals/{referral.pk}/acknowledge/")
    world.wait(minutes=61)
    assert [entry["headline"] for entry in timeline(world, referral)[-2:]] == [
        "The referral was not decided in time.",
        "The referral passed to: team (fictional).",
    ]
    world.move(referral, "accept")
    assert not Task.open().exists()


def test_a_routine_referral_has_an_owner_and_a_day(world):
    referral = world.refer()
    assert referral.owner == world.team.user
    assert round((referral.due_at - referral.sent_at) / timedelta(hours=1)) == 24
    assert not Notification.objects.get().urgent


def test_a_declined_referral_frees_its_bed_ends_access_and_goes_elsewhere(world):
    referral = world.refer("acknowledge", isolation="airborne")
    assert world.move(referral, "accept", bed_kind="ward")["bed"] == "W1"
    world.edit(allergies="Latex")
    world.move(referral, "decline", decision="Outbreak on the ward")
    assert Bed.free().count() == 1
    assert not world.team.sees(world.episode)

    again = world.triage.post(f"referrals/{referral.pk}/redirect/")
    assert (again["reason"], again["isolation"], again["allergies"]) == (
        "Hypoxia",
        "airborne",
        "Latex",
    )
    world.triage.post(f"referrals/{again['id']}/send/", version=1, team=world.other.pk)
    assert [row["id"] for row in world.outsider.get("referrals/")["results"]] == [again["id"]]


def test_with_no_bed_free_an_acceptance_changes_nothing_or_waits(world):
    first, second = world.refer("acknowledge"), world.refer("acknowledge", episode=world.register())
    world.move(first, "accept", bed_kind="ward")
    assert world.team.attempt(f"referrals/{second.pk}/accept/", bed_kind="ward").status_code == 409
    assert world.move(second, "accept")["bed"] is None
    world.move(first, "cancel")
    assert world.lead.post(f"referrals/{second.pk}/hold-bed/", bed_kind="ward")["bed"] == "W1"


@pytest.mark.parametrize("outcome", ["home", "died"])
def test_discharge_or_death_cancels_the_referral(world, outcome):
    referral = world.refer("acknowledge")
    world.move(referral, "accept", bed_kind="ward")
    world.triage.post(f"episodes/{world.episode.pk}/close/", outcome=outcome)
    assert world.triage.get(f"referrals/{referral.pk}/")["state"] == "cancelled"
    assert world.team.inbox()[0].startswith("The referral was cancelled. Reason: Di")
    assert Bed.free().count() == 1


def test_responsibility_moves_on_arrival_and_the_outcome_goes_back(world):
    referral, close = (
        world.refer("acknowledge", "accept", "depart"),
        f"episodes/{world.episode.pk}/close/",
    )
    assert world.team.attempt(close, outcome="home").status_code == 403
    world.move(referral, "arrive")
    assert world.triage.get("worklist/")["count"] == 0
    world.team.post(close, outcome="home")
    assert "The episode has ended" in world.triage.inbox()[0]


def test_the_second_to_acknowledge_is_told_and_may_take_over(world):
    referral = world.refer("acknowledge")
    late = world.lead.browser.post(f"/referrals/{referral.pk}/acknowledge/")
    assert late.status_code == 409
    assert "Someone else acted first" in late.text
    assert world.lead.post(f"referrals/{referral.pk}/take-over/")["owner"] == str(
        world.lead.user.pk
    )
    assert "took over" in world.team.inbox()[0]


def test_a_mention_reaches_only_someone_who_can_see_the_referral(world):
    path = f"referrals/{world.refer().pk}/comments/"
    assert "@outsider is not anyone" in world.team.attempt(path, text="Ask @outsider").text
    world.team.post(path, text="@Radiologist, effusion? O2 @2L. Mail a@b.example")
    assert world.radiologist.inbox() == ["team (fictional) mentioned you."]


def test_a_second_opinion_opens_the_chart_for_a_limited_time(world):
    referral = world.refer("acknowledge")
    opinion = world.team.post(
        f"referrals/{referral.pk}/opinions/", team=world.other.pk, question="ECMO?", hours=2
    )
    assert "ECMO?" in world.outsider.page("/board/")
    assert world.outsider.attempt(f"referrals/{referral.pk}/accept/").status_code == 403
    world.outsider.post(f"opinions/{opinion['id']}/answer/", answer="Not yet")
    assert world.team.inbox()[0] == "Other gave a second opinion."

    grant = Grant.objects.get(team=world.other)
    assert grant.expires_at < timezone.now() + timedelta(hours=2)
    grant.update(expires_at=timezone.now())
    assert not world.outsider.sees(world.episode)
    assert world.team.sees(world.episode)


def test_the_dashboard_counts_what_is_waiting(world):
    scan = world.analysed()
    world.sign(scan, stage="early")
    world.sign(scan, stage="peak", amends=1, amendment_reason="Second look")
    answered = world.refer("acknowledge")
    answered.update(sent_at=answered.acknowledged_at - timedelta(minutes=12))
    world.refer(episode=world.register())
    world.refer(episode=world.register(), team=world.other.pk)

    figures = world.lead.get("dashboard/")
    assert (figures["unacknowledged"], figures["undecided"]) == (1, 1)
    assert figures["median_minutes_to_acknowledge"] == 12
    assert figures["beds"] == [["Ward", 1, 1]]
    assert (figures["stages"]["early"], figures["stages"]["peak"]) == (0, 1)
    assert world.admin.get("dashboard/")["unacknowledged"] == 2


def test_deciding_acknowledges_and_the_sender_hears_of_it_once(world):
    referral = world.refer()
    decided = world.lead.post(f"referrals/{referral.pk}/accept/", bed_kind="ward")
    assert (decided["state"], decided["owner"]) == ("accepted", str(world.lead.user.pk))
    assert decided["acknowledged_at"]
    assert world.triage.inbox() == ["The referral was accepted."]
    assert world.tasks() == []
    late = world.team.attempt(f"referrals/{referral.pk}/advise/", decision="Stay")
    assert late.status_code == 409


def test_a_sender_who_changes_language_changes_nothing_on_a_sent_sheet(world):
    world.observe(on_oxygen=False)
    referral = world.refer()
    referral.sender.update(language="es")
    assert changed_since_sent(referral) == []
    world.observe(oxygen_flow="2", on_oxygen=True)
    referral.refresh_from_db()
    assert [now for _, now in changed_since_sent(referral)] == ["2 L/min"]
