"""The sheet carries the chart as it is when it is sent."""

import pytest

from backend.referrals.models import Referral
from backend.referrals.sheet import changed_since_sent
from tests.backend.test_standing_ct import on_paper
from tests.backend.world import NEWS2_OF_8


def sheet_form(world, draft):
    form = world.triage.form(f"/referrals/{draft.pk}/send/", on=draft.get_absolute_url())
    return form.fill(team=world.covid.pk, reason="Hypoxia")


def add_lab(world, test, result):
    return world.triage.post(f"episodes/{world.episode.pk}/lab-results/", test=test, result=result)


@pytest.mark.parametrize("way", ["a page opened before", "the API"])
def test_what_is_charted_after_drafting_is_printed_and_sent(world, way):
    world.edit(allergies="None known", isolation="contact", ceiling="full")
    world.observe()
    mistake, draft = add_lab(world, "CRP", "8"), world.draft()
    form = sheet_form(world, draft)

    world.edit(allergies="Penicillin", history="Asthma", isolation="airborne", ceiling="ward")
    world.observe(NEWS2_OF_8, on_oxygen=True, oxygen_flow=6)
    world.triage.post(f"lab-results/{mistake['id']}/strike-out/")
    add_lab(world, "Troponin", "9 ng/L")
    printed = on_paper(draft)
    for now in ("Penicillin", "Asthma", "6 L/min", "Troponin: 9 ng/L", "Airborne", "Emergency"):
        assert now in printed
    assert "None known" not in printed

    if way == "the API":
        path = f"referrals/{draft.pk}/send/"
        world.triage.post(path, version=1, team=world.covid.pk, reason="Hypoxia")
    else:
        assert form.send().status_code == 302
    sent = world.team.get(f"referrals/{draft.pk}/")
    expected = {
        "allergies": "Penicillin",
        "history": "Asthma",
        "oxygen_need": "6 L/min",
        "isolation": "airborne",
        "ceiling": "ward",
        "urgency": "emergency",
    }
    assert {name: sent[name] for name in expected} == expected
    assert [line.split(" (")[0] for line in sent["laboratory"].splitlines()] == ["Troponin: 9 ng/L"]
    assert (world.chart()["allergies"], world.chart()["ceiling"]) == ("Penicillin", "ward")


def test_what_was_typed_on_the_sheet_stays_beside_what_the_chart_gains(world):
    form = sheet_form(world, draft := world.draft())
    world.edit(allergies="Penicillin")
    form.send(allergies="Latex", treatments="Dexamethasone")
    draft.refresh_from_db()
    assert sorted(draft.allergies.splitlines()) == ["Latex", "Penicillin"]
    assert sorted(world.chart()["allergies"].splitlines()) == ["Latex", "Penicillin"]
    assert draft.treatments == "Dexamethasone"


def test_the_sender_can_put_back_what_the_chart_has_since_lost(world):
    world.edit(allergies="Penicillin", ceiling="full")
    draft = world.draft()
    world.edit(allergies="", ceiling="comfort")
    sheet_form(world, draft).send(allergies="Penicillin", ceiling="full")
    for record in (world.team.get(f"referrals/{draft.pk}/"), world.chart()):
        assert (record["allergies"], record["ceiling"]) == ("Penicillin", "full")


def test_a_program_that_sends_back_what_it_read_earlier_undoes_nothing_on_the_chart(world):
    world.edit(ceiling="comfort")
    draft = world.draft()
    world.edit(ceiling="full")
    sheet = {"version": 1, "team": world.covid.pk, "reason": "Hypoxia", "ceiling": draft.ceiling}
    assert world.triage.post(f"referrals/{draft.pk}/send/", **sheet)["ceiling"] == "full"


def test_a_sheet_cannot_leave_out_an_allergy_that_the_chart_has(world):
    world.edit(allergies="Penicillin")
    assert world.refer(allergies="None known").allergies == "Penicillin"


def test_oxygen_that_goes_up_and_down_again_is_sent_as_it_is_now(world):
    world.observe(oxygen_flow=2, on_oxygen=True)
    draft = world.draft()
    world.observe({"oxygen_flow": 6})
    form = sheet_form(world, draft)
    world.observe({"oxygen_flow": 2})
    form.send()
    assert Referral.objects.get().oxygen_need == "2 L/min"


def test_a_sent_sheet_stays_as_sent_and_shows_what_has_changed_since(world):
    world.observe()
    referral = world.refer()
    world.edit(allergies="Penicillin")
    world.observe({"oxygen_flow": 6})
    assert world.team.get(f"referrals/{referral.pk}/")["oxygen_need"] == "Air"
    fhir = world.team.api.get(f"/fhir/ServiceRequest/{referral.request_id}").text
    for text in (world.team.page(referral.get_absolute_url()), on_paper(referral), fhir):
        since = text.split("since it was sent", 1)[1]
        assert "6 L/min" in since
        assert "Penicillin" in since


def test_the_keys_of_values_that_have_moved_still_read_and_write(world):
    values = {"allergies": "Latex", "history": "Gout", "isolation": "droplet", "ceiling": "ward"}
    edited = world.edit(**values)
    assert {name: edited[name] for name in values} == values
    assert world.triage.get(f"patients/{edited['patient']}/")["allergies"] == "Latex"

    referral = world.refer(isolation="airborne", ceiling="full")
    sent, chart = world.team.get(f"referrals/{referral.pk}/"), world.chart()
    for record in (sent, chart):
        assert [record[name] for name in values] == ["Latex", "Gout", "airborne", "full"]

    world.close()
    again = world.chart(world.reopen())
    assert [again[name] for name in values] == ["Latex", "Gout", "", ""]


@pytest.mark.parametrize("raised_by", ["the sender", "observations since"])
def test_a_declined_emergency_goes_elsewhere_as_an_emergency_with_its_words(world, raised_by):
    world.observe()
    typed = {"reason": "Tiring fast", "condition": "Cannot speak", "imaging": "Film: white-out"}
    urgency = "emergency" if raised_by == "the sender" else "routine"
    declined = world.refer("acknowledge", sent_urgency=urgency, **typed)
    if raised_by != "the sender":
        world.observe(NEWS2_OF_8)
        world.observe()
    world.move(declined, "decline")
    world.edit(allergies="Penicillin")

    draft = world.triage.post(f"referrals/{declined.pk}/redirect/")
    world.triage.post(f"referrals/{draft['id']}/send/", version=1, team=world.other.pk)
    sent = world.outsider.get(f"referrals/{draft['id']}/")
    assert {name: sent[name] for name in typed} == typed
    assert (sent["urgency"], sent["allergies"]) == ("emergency", "Penicillin")


def test_a_double_tap_on_send_sends_it_once(world):
    form = sheet_form(world, draft := world.draft())
    assert [form.send()["Location"] for _ in range(2)] == [draft.get_absolute_url()] * 2
    assert world.team.inbox() == ["A new referral."]


@pytest.mark.parametrize("moves", [[], ["acknowledge", "accept", "depart"]])
def test_the_team_learns_why_it_was_cancelled(world, moves):
    world.move(world.refer(*moves), "cancel", decision="Going to North General instead")
    assert "Going to North General instead" in world.team.page("/inbox/")
    discharged = world.register()
    world.refer(*moves, episode=discharged)
    world.close(discharged)
    assert "Discharged home" in world.team.inbox()[0]


def test_a_message_never_links_to_another_patients_slice(world):
    ours, referral = world.analysed(), world.refer()
    theirs, path = world.upload(episode=world.register()), f"referrals/{referral.pk}/comments/"
    link = "https://lungline.example/scans/{}/#plane=axial&at=1,2,3".format
    for pk in (theirs.pk, str(theirs.pk).upper()):
        assert list(world.triage.attempt(path, text=f"See {link(pk)}").json()) == ["text"]

    world.triage.post(path, text=f"See {link(ours.pk)}")
    assert f"{ours.pk}/#plane" in world.team.page(referral.get_absolute_url())
    world.retract(ours)
    assert f"{ours.pk}/#plane" not in world.team.page(referral.get_absolute_url())


def test_an_at_sign_before_a_word_that_names_nobody_is_only_text(world):
    path = f"referrals/{world.refer().pk}/comments/"
    for text in ("sats 88% @rest", "seen @14:30", "4 L @ night", "mail ward@lead.example"):
        assert world.triage.post(path, text=text)["text"] == text
    assert world.lead.inbox() == []


def test_a_results_time_is_that_of_where_the_patient_is_and_a_move_is_no_change(world):
    add_lab(world, "Troponin", "9 ng/L")
    taken_at = world.episode.labresults.get().taken_at
    first = Referral.objects.get(pk=world.admit().pk)
    onward = world.team.post(f"episodes/{world.episode.pk}/referrals/")

    assert first.laboratory.endswith(f"{taken_at.astimezone(world.home.zone):%H:%M %Z})")
    assert onward["laboratory"].endswith(f"{taken_at.astimezone(world.north.zone):%H:%M %Z})")
    assert changed_since_sent(first) == []

    world.team.post(f"episodes/{world.episode.pk}/lab-results/", test="Troponin", result="90 ng/L")
    assert [label for label, _now in changed_since_sent(first)] == ["Laboratory results"]


def test_a_test_repeated_with_the_same_value_is_a_change(world):
    add_lab(world, "Troponin", "9 ng/L")
    referral = world.refer()
    world.wait(hours=3)
    add_lab(world, "Troponin", "9 ng/L")

    ((label, now),) = changed_since_sent(referral)
    assert (label, now != referral.laboratory) == ("Laboratory results", True)


def test_a_sheet_that_is_read_in_another_time_zone_says_whose_its_times_are(world):
    url, note = world.refer().get_absolute_url(), "Each laboratory result names its own time zone."
    assert f"Times are in Europe/Oslo. {note}" in " ".join(world.team.page(url).split())
    assert note not in world.triage.page(url)
