"""Who is responsible for a patient, who owns each task, and what their inboxes then say."""

import pytest

from backend.accounts.models import Membership
from backend.inbox.models import Notification
from backend.patients.models import Task
from tests.backend.world import NEWS2_OF_8, TO_THE_WARD


def remove(world, person):
    world.admin.post(f"users/{person.user.pk}/remove/")


def change_role(world, person):
    world.admin.post(f"users/{person.user.pk}/edit/", version=1, role="admin")


def leave_team(world, person):
    world.admin.post(f"memberships/{Membership.objects.get(user=person.user).pk}/remove/")


def broken_links(person):
    urls = Notification.visible_to(person.user).exclude(url="").values_list("url", flat=True)
    person.page("/inbox/")
    return [url for url in set(urls) if person.browser.get(url, follow=True).status_code != 200]


def urgent_unread(person):
    lines = person.get("notifications/")["results"]
    return [line["text"] for line in lines if line["urgent"] and not line["read_at"]]


@pytest.mark.parametrize("leave", [remove, change_role, leave_team])
def test_all_that_someone_owned_moves_on_when_they_leave(world, leave):
    stages = ([], ["acknowledge"], ["acknowledge", "accept"])
    referrals = [world.refer(*moves, episode=world.register()) for moves in stages]
    world.refer(*TO_THE_WARD)
    world.observe(NEWS2_OF_8)
    leave(world, world.team)
    for referral in referrals:
        referral.refresh_from_db()
        assert referral.owner == world.lead.user
    assert [task.owner for task in Task.open()] == [world.lead.user] * 3
    assert len(world.lead.unread()) == 4
    assert broken_links(world.lead) == []


@pytest.mark.parametrize("leave", [change_role, leave_team])
def test_whoever_loses_a_patient_gets_one_line_and_keeps_no_link(world, leave):
    world.refer("acknowledge")
    leave(world, world.team)
    assert world.team.unread() == ["Your role or team has changed, so this is no longer yours."]
    assert not Notification.visible_to(world.team.user).exclude(url="").exists()


def test_a_new_role_or_facility_ends_the_session_and_the_token_and_a_new_name_does_not(world):
    for person, change, status in (
        (world.team, {"role": "radiologist"}, (302, 401)),
        (world.radiologist, {"facility": world.north.pk}, (302, 401)),
        (world.lead, {"name": "Renamed (fictional)"}, (200, 200)),
    ):
        world.admin.post(f"users/{person.user.pk}/edit/", version=1, **change)
        page, api = person.browser.get("/inbox/"), person.api.get("/api/v1/me/")
        assert (page.status_code, api.status_code) == status


def test_with_nobody_left_the_administrators_are_told_and_a_newcomer_gets_the_task(world):
    world.observe(NEWS2_OF_8)
    remove(world, world.triage)
    (line,) = world.admin.get("notifications/")["results"]
    assert "Nobody is left in Home" in line["text"]
    assert "ZORRILLA" not in str(line)
    newcomer = {"username": "newcomer", "name": "New (fictional)", "password": "twelve letters!"}
    world.admin.post("users/", role="triage", facility=world.home.pk, **newcomer)
    assert world.tasks() == [("review", "newcomer")]


def test_an_owner_replaced_by_escalation_is_told_and_keeps_what_they_typed(world):
    referral = world.refer("acknowledge", sent_urgency="emergency")
    form = world.team.form(f"/referrals/{referral.pk}/advise/")
    world.wait(minutes=16)
    assert world.tasks() == [("decide_referral", "lead")]
    assert world.team.unread() == [
        "A task of yours passed its deadline, and went to lead (fictional)."
    ]

    again = form.refused(decision="Start dexamethasone")
    assert again.values["decision"] == "Start dexamethasone"
    assert again.send(takes_over=True).status_code == 302
    referral.refresh_from_db()
    assert (referral.state, referral.decision) == ("advised", "Start dexamethasone")
    assert world.lead.unread() == ["team (fictional) took over the referral."]


def test_only_the_responsible_party_can_end_the_episode_and_referring_does_not_change_it(world):
    def may_end():
        people = (world.triage, world.radiologist, world.team, world.outsider)
        url = f"/episodes/{world.episode.pk}/close/"
        return [one.user.username for one in people if one.browser.get(url).status_code == 200]

    referral, path = world.refer(), f"episodes/{world.episode.pk}/close/"
    for move in TO_THE_WARD:
        assert may_end() == ["triage"]
        assert world.team.attempt(path, outcome="home").status_code == 403
        world.move(referral, move)
    assert may_end() == ["team"]
    assert world.triage.attempt(path, outcome="home").status_code == 403


def test_what_the_ward_leaves_open_goes_to_triage_who_can_still_open_it(world):
    patient = world.slip()
    world.refer(*TO_THE_WARD)
    reading = patient.post("home-readings/new/", spo2=85)
    world.close(by=world.team)
    assert world.tasks() == [("home_alert", "triage")]
    assert any("dangerous reading" in line for line in urgent_unread(world.triage))
    assert urgent_unread(world.team) == []

    world.wait(days=4)
    assert not world.team.sees(world.episode)
    assert broken_links(world.team) == broken_links(world.triage) == []
    world.triage.post(f"home-readings/{reading['id']}/answer/", answer="Ambulance sent")
    assert (world.tasks(), urgent_unread(world.triage)) == ([], [])


@pytest.mark.parametrize("ending", ["decline", "cancel"])
def test_a_team_that_loses_the_patient_keeps_no_link_and_hears_no_more(world, ending):
    scan, referral = world.analysed(), world.refer("acknowledge")
    world.sign(scan, critical_finding="Left pneumothorax")
    world.triage.post(f"referrals/{referral.pk}/comments/", text="@lead please look")
    world.move(referral, ending)
    heard = world.team.inbox(), world.lead.inbox()
    world.sign(scan, amends=1, amendment_reason="On review")
    world.observe(NEWS2_OF_8)
    assert (world.team.inbox(), world.lead.inbox()) == heard
    for person in (world.team, world.lead):
        assert (broken_links(person), urgent_unread(person)) == ([], [])
    assert len(world.lead.unread()) == 1


def test_urgent_lines_settle_once_someone_else_has_dealt_with_them(world):
    nurse, patient = world.hire("nurse", "triage", world.home), world.slip()
    report = world.sign(world.analysed(), critical_finding="Left pneumothorax")
    reading = patient.post("home-readings/new/", spo2=85)
    referral = world.refer(sent_urgency="emergency")
    world.wait(minutes=16)
    everyone = (world.triage, nurse, world.radiologist, world.lead)
    assert all(map(urgent_unread, everyone))

    world.triage.post(f"reports/{report['id']}/acknowledge/")
    world.triage.post(f"home-readings/{reading['id']}/answer/", answer="Ambulance sent")
    for move in TO_THE_WARD:
        world.move(referral, move)
    assert [line for one in (*everyone, world.team) for line in urgent_unread(one)] == []


def test_a_decline_stops_asking_for_attention_once_the_sheet_is_sent_elsewhere(world):
    declined = world.refer("acknowledge", "decline")
    assert urgent_unread(world.triage) == ["The referral was declined."]
    draft = world.triage.post(f"referrals/{declined.pk}/redirect/")
    world.triage.post(f"referrals/{draft['id']}/send/", version=1, team=world.other.pk)
    assert urgent_unread(world.triage) == []


def test_the_team_is_told_at_once_of_a_worse_patient_and_the_line_settles_with_the_review(world):
    world.refer("acknowledge", "accept")
    world.observe(NEWS2_OF_8)
    assert len(urgent_unread(world.team)) == 1
    world.triage.post(f"tasks/{Task.open().get().pk}/review/", review="Oxygen started")
    world.move(world.episode.referrals.get(), "depart")
    assert urgent_unread(world.team) == []
