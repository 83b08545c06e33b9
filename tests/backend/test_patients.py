from datetime import timedelta

import pytest
from django.utils import timezone

from backend.audit.models import AuditEntry
from backend.patients.models import Observation
from tests.backend.world import NEWS2_OF_8, NORMAL


def found(person, query):
    return [row["record_number"] for row in person.get(f"patients/?q={query}")["results"]]


@pytest.mark.parametrize(
    "query", ["ines zorr", "ZORRILLA, INÉS", "r100", "R-100", "17/05/1970", "17 mayo 1970"]
)
def test_search_by_name_number_or_birth_date(world, query):
    world.register(birth_date="1980-01-01")
    assert found(world.triage, query) == ["R-100"]
    assert found(world.outsider, query) == []


def test_a_namesake_is_questioned_and_a_taken_number_refused(world):
    twin = {"family_name": "ZORRILLA", "given_name": "Ines", "birth_date": "17 May 1970"}
    assert "R-100" in world.triage.attempt("patients/", **twin).json()["is_different_person"][0]
    taken = world.triage.attempt(
        "patients/", **twin, record_number="r 100", is_different_person=True
    )
    assert list(taken.json()) == ["record_number"]
    assert world.triage.post("patients/", **twin, is_different_person=True)["record_number"]


def test_an_unknown_patient_is_merged_and_the_merge_undone_with_nothing_lost(world):
    unknown = world.triage.post("patients/unknown/", estimated_age=50)
    (episode,), path = unknown["episodes"], f"patients/{unknown['id']}/merge/"
    assert unknown["is_temporary"]
    world.triage.post(f"episodes/{episode}/observations/", **NORMAL)
    asked = world.triage.attempt(path, record_number="R-100", reason="Identified")
    assert "ZORRILLA" in asked.json()["is_right_chart"][0]

    merge = world.triage.post(path, record_number="R-100", reason="Identified", is_right_chart=True)
    assert found(world.triage, unknown["record_number"]) == ["R-100"]
    assert world.triage.get(f"episodes/{episode}/")["patient"] == str(world.episode.patient_id)

    world.triage.post(f"merges/{merge['id']}/undo/")
    assert str(Observation.objects.get().patient.pk) == unknown["id"]
    assert world.triage.get(f"patients/{world.episode.patient_id}/")["episodes"] == [
        str(world.episode.pk)
    ]
    assert AuditEntry.objects.filter(action__in=["patient_merge", "merge_undo"]).count() == 4


def test_the_worked_example_scores_8_and_tops_the_worklist(world):
    stable, unassessed, waiting_longer = world.episode, world.register(), world.register()
    sick = world.register()
    world.observe(episode=stable)
    waiting_longer.update(created_at=timezone.now() - timedelta(hours=2))
    assert world.observe(NEWS2_OF_8, sick)["news2"]["total"] == 8
    order = [row["id"] for row in world.triage.get("worklist/")["results"]]
    assert order == [str(episode.pk) for episode in (sick, waiting_longer, unassessed, stable)]


def test_a_partial_set_cannot_lower_the_urgency_but_a_full_one_can(world):
    world.observe(NEWS2_OF_8)
    partial = world.observe({"temperature": 37})
    assert (partial["urgency"], partial["news2"]["total"]) == ("emergency", 7)
    assert "<b>7</b>" in world.triage.page("/worklist/")
    assert world.observe()["urgency"] == "routine"


def test_a_struck_out_set_stays_on_the_chart_and_stops_counting(world):
    world.observe()
    mistake = world.observe(NEWS2_OF_8)["latest"]
    world.triage.post(f"observations/{mistake}/strike-out/")
    assert world.triage.get(f"episodes/{world.episode.pk}/")["urgency"] == "routine"
    assert "Struck out" in world.triage.page(world.episode.get_absolute_url())


def test_a_clinician_can_raise_the_urgency_and_never_lower_it(world):
    world.observe()
    assert world.edit("assess", chosen_urgency="urgent")["urgency"] == "urgent"
    world.observe(NEWS2_OF_8)
    assert world.edit("assess", chosen_urgency="routine")["urgency"] == "emergency"


def test_news2_is_withheld_for_children_and_in_pregnancy(world):
    child = world.register(birth_date=str(timezone.localdate() - timedelta(days=15 * 365)))
    world.edit("assess", pregnant=True)
    for episode, reason in ((child, "under-16s"), (world.episode, "pregnancy")):
        chart = world.observe(episode=episode)
        assert (chart["news2"], chart["urgency"]) == (None, "unassessed")
        assert reason in chart["why_no_news2"]


def test_an_unusual_value_is_saved_only_once_confirmed(world):
    path = f"episodes/{world.episode.pk}/observations/"
    assert (
        "Breaths a minute: 90"
        in world.triage.attempt(path, respiration=90).json()["values_checked"][0]
    )
    assert world.triage.attempt(path, spo2=101, values_checked=True).status_code == 400
    assert world.triage.attempt(path).status_code == 400
    assert world.triage.post(path, respiration=90, values_checked=True)["respiration"] == 90
    assert world.triage.post(path, oxygen_flow="2,5 L/min")["on_oxygen"] is True


def test_the_second_of_two_edits_is_shown_the_first_and_loses_nothing(world):
    url = f"/episodes/{world.episode.pk}/edit/"
    world.edit(allergies="Penicillin")
    late = world.triage.browser.post(url, {"version": 1, "history": "Asthma"})
    assert late.status_code == 409
    assert "It now says: Penicillin" in late.text
    assert "Asthma" in late.text
    assert 'name="version" value="2"' in late.text
    assert world.triage.attempt(url[1:], version=1, history="Asthma").status_code == 409


def test_an_api_edit_keeps_the_fields_that_it_leaves_out_and_refuses_unknown_ones(world):
    world.edit(allergies="Penicillin", onset_date="2020-03-01")
    edited = world.edit(history="Asthma")
    assert (edited["allergies"], edited["onset_date"]) == ("Penicillin", "2020-03-01")
    misspelt = world.triage.attempt(
        f"episodes/{world.episode.pk}/edit/", version=3, alergies="None"
    )
    assert misspelt.json() == {"alergies": ["No such field."]}


def test_users_text_stays_text(world):
    attack = "<script>alert(1)</script>"
    episode = world.register(family_name=attack)
    world.edit(episode=episode, history=attack)
    referral = world.refer(episode=episode, reason=attack)
    for person, url in [
        (world.triage, "/worklist/"),
        (world.triage, episode.get_absolute_url()),
        (world.team, referral.get_absolute_url()),
        (world.team, "/inbox/"),
        (world.slip(episode), "/my/"),
    ]:
        page = person.page(url).lower()
        assert attack not in page
        assert "&lt;script&gt;" in page
