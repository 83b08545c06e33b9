from datetime import timedelta

import pytest
from django.utils import timezone

from backend.audit.models import AuditEntry
from backend.patients.models import Episode, Observation
from tests.backend.test_reading import pdf
from tests.backend.world import NEWS2_OF_8, NORMAL


def found(person, query):
    return [row["record_number"] for row in person.get(f"patients/?q={query}")["results"]]


def test_search_by_name_number_or_birth_date(world):
    world.register(birth_date="1980-01-01")
    for query in ("ines zorr", "ZORRILLA, INÉS", "r100", "R-100", "17/05/1970", "17 mayo 1970"):
        assert found(world.triage, query) == ["R-100"], query
        assert found(world.outsider, query) == []


def test_search_by_name_and_birth_date_together_in_any_order(world):
    world.register(family_name="Zorrilla", given_name="Inés", birth_date="1980-01-01")
    world.register()
    for query in (
        "Zorrilla 17/05/1970",
        "1970-05-17 zorrilla",
        "Zorrilla, Inés, 17 de mayo de 1970",
        "ines May 17, 1970 zorrilla",
        "Zorrilla 17 05 1970",
        "Zorrilla 1970",
        "zorrilla R-100",
    ):
        assert found(world.triage, query) == ["R-100"], query
    assert found(world.triage, "Zorrilla 18/05/1970") == []


def test_back_from_a_result_needs_no_post_and_the_address_names_nobody(world):
    address = world.triage.submit("/patients/", q="Zorrilla")["Location"]
    world.triage.submit("/patients/", q="Quiroga")
    assert "zorrilla" not in address.lower()
    assert "R-100" in world.triage.page(address)
    assert "R-100" not in world.radiologist.page(address)


@pytest.mark.parametrize(("first", "second"), [("00123", "123"), ("H-123", "h0123")])
def test_a_number_that_differs_only_by_leading_zeros_is_questioned(world, first, second):
    world.register(record_number=first)
    details = {"family_name": "Quiroga", "birth_date": "1980-01-01", "record_number": second}
    edit = f"patients/{world.episode.patient_id}/edit/"
    for asked in (
        world.triage.attempt("patients/", **details),
        world.triage.attempt(edit, version=1, record_number=second),
    ):
        assert first in asked.json()["is_different_person"][0]
    assert found(world.triage, second) == [first]
    world.triage.post("patients/", **details, is_different_person=True)


def test_no_control_character_turns_round_what_is_printed_after_a_name(world):
    typed = {"family_name": "Qui\u202eroga", "record_number": "R-2\u202e34"}
    registered = world.triage.post("patients/", **typed, birth_date="1970-05-17")
    episode = Episode.objects.get(patient=registered["id"])
    assert episode.patient.label == "QUIROGA (R-234)"
    nameless = world.triage.attempt("patients/", family_name="\u202e", birth_date="1980-01-01")
    assert list(nameless.json()) == ["family_name"]

    episode.patient.update(given_name="\u202eAna", record_number="\u202eR-234")
    text = pdf(world.team, f"referrals/{world.refer(episode=episode).pk}.pdf")[1]
    assert "QUIROGA, Ana · Born 17 May 1970 · Record R-234" in text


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


def test_a_tick_confirms_only_the_value_that_was_asked_about(world):
    form = world.triage.form(f"/episodes/{world.episode.pk}/observations/")
    assert "values_checked" not in form.boxes
    asked = form.refused(pulse="28", values_checked="on").refused(values_checked=True, pulse="280")
    assert "values_checked" not in asked.values
    asked = asked.refused(values_checked=True, respiration="90")
    assert not Observation.objects.exists()
    assert asked.send(values_checked=True, spo2="95").status_code == 302
    assert Observation.objects.get().pulse == 280


def test_a_trickle_of_oxygen_is_oxygen_and_a_flow_like_a_percentage_is_questioned(world):
    for flow in ("0.03", "0,004"):
        assert world.observe({"oxygen_flow": flow})["news2"]["points"]["on_oxygen"] == 2
    world.observe({"oxygen_flow": "0.03"})
    assert world.draft().oxygen_need == "0.03 L/min"
    path = f"episodes/{world.episode.pk}/observations/"
    for flow, field in (("24", "values_checked"), ("28", "values_checked"), ("28%", "oxygen_flow")):
        assert list(world.triage.attempt(path, oxygen_flow=flow).json()) == [field]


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
