"""One patient, many episodes: their access, carers, letters and plan."""

import pytest

from backend.home.models import MonitoringPlan

FIRST, SECOND = "Warfarin 5 mg", "STOP warfarin"
CARER = {"carer_name": "Fictional carer"}


def go_home_and_come_back(world, **plan):
    world.discharge(medicines=FIRST, summary="A clot.", **plan)
    world.wait(days=2)
    return world.reopen()


def letter_pdf_status(person):
    return person.api.get("/api/v1/my/letter.pdf").status_code


def works(person):
    return person.api.get("/api/v1/my/").status_code == 200


def test_the_page_follows_the_patient_back_in_and_home_again_and_never_shows_an_old_medicine(world):
    patient = world.slip()
    again = go_home_and_come_back(world)
    shown, page = patient.get("my/"), patient.page("/my/")
    assert (shown["steps"][-1]["title"], shown["place"]) == ("You are registered", "Home")
    assert (shown["letter"], shown["plan"], letter_pdf_status(patient)) == (None, None, 404)
    assert FIRST not in page
    assert "A clot." in page.partition("Earlier")[2]

    world.discharge(episode=again, medicines=SECOND)
    for text in (patient.page("/my/"), patient.pdf("my/letter.pdf")):
        assert SECOND in text
        assert FIRST not in text
    old = world.triage.pdf(f"letters/{world.episode.letters.get().pk}.pdf")
    assert "from an earlier illness" in old
    assert "Monitoring at home" not in old


@pytest.mark.parametrize("confirmed_by", ["patient", "triage"])
def test_a_carer_follows_a_later_episode_only_once_that_is_confirmed(world, confirmed_by):
    patient, carer = world.slip(), world.slip(**CARER)
    again = go_home_and_come_back(world)
    world.triage.post(f"episodes/{again.pk}/messages/", text="About the new illness")
    world.triage.post(f"episodes/{again.pk}/family-update/", text="Resting")
    world.discharge(episode=again, medicines=SECOND, team=world.other.pk)

    page = carer.page("/my/")
    assert "no longer follows" in page
    assert [
        word for word in (FIRST, SECOND, "new illness", "Resting", "555 0103") if word in page
    ] == []
    assert (carer.listed("messages/"), letter_pdf_status(carer)) == ([], 404)
    assert carer.attempt("messages/new/", text="Hello").status_code == 409
    assert carer.attempt(f"passes/{carer.pk}/confirm/").status_code == 404
    assert carer.post("home-readings/new/", spo2=85)["advice"] == "emergency"
    assert carer.get("my/")["advice"] == "emergency"
    assert world.tasks(again) == [("home_alert", "outsider")]

    {"patient": patient, "triage": world.triage}[confirmed_by].post(f"passes/{carer.pk}/confirm/")
    assert SECOND in carer.page("/my/")
    assert len(carer.listed("messages/")) == 1


def test_staff_see_and_revoke_all_access_from_any_episode(world):
    patient, carer = world.slip(), world.slip(**CARER)
    again = go_home_and_come_back(world, team=None)
    world.admit(again)
    page = world.team.page(f"/episodes/{again.pk}/passes/")
    assert "Fictional carer" in page
    assert "No slip has been printed" not in page
    assert "A carer from an earlier illness" in world.team.page(f"/episodes/{again.pk}/")
    world.team.post(f"passes/{patient.pk}/revoke/")
    assert (works(patient), works(carer)) == (False, False)


@pytest.mark.parametrize(
    "ending", ["no plan", "a plan that is ended early", "a plan that runs out"]
)
def test_access_ends_30_days_after_the_episode_or_the_plan(world, ending):
    followers = [world.slip(), world.slip(**CARER)]
    plan = world.discharge(
        team=None if ending == "no plan" else world.covid.pk, until=world.day(170)
    )
    if ending == "a plan that is ended early":
        world.wait(days=40)
        world.team.post(f"monitoring-plans/{plan.pk}/end/", ending="recovered")
    elif plan:
        world.wait_until(0, days=170)
        followers[0].post("home-readings/new/", spo2=98)
        assert not MonitoringPlan.running().exists()
    world.wait(days=29, hours=23)
    assert list(map(works, followers)) == [True, True]
    world.wait(hours=2)
    assert list(map(works, followers)) == [False, False]


def test_a_slip_works_for_as_long_as_the_patient_is_in_hospital(world):
    followers = [world.slip(), world.slip(**CARER)]
    for _week in range(9):
        world.wait(weeks=1)
    assert list(map(works, followers)) == [True, True]


def test_a_return_prolongs_the_patients_own_access_and_not_a_carers(world):
    patient, carer = world.slip(), world.slip(**CARER)
    go_home_and_come_back(world, team=None)
    for _week in range(5):
        world.wait(weeks=1)
    assert (works(patient), works(carer)) == (True, False)


@pytest.mark.parametrize("how", ["discharge", "close"])
def test_going_home_again_with_no_plan_ends_the_old_one_and_its_limits_and_says_so(world, how):
    patient = world.slip()
    again = go_home_and_come_back(world, home_seek_help_spo2=87, home_emergency_spo2=84)
    fields = {"summary": "Better."} if how == "discharge" else {"outcome": "home"}
    asked = world.triage.form(f"/episodes/{again.pk}/{how}/").send(**fields)
    assert "The earlier plan of Covid, North ends" in asked.text
    assert world.chart(again)["closed_at"] is None

    world.triage.post(f"episodes/{again.pk}/{how}/", **fields)
    shown = patient.get("my/")
    assert (shown["plan"], shown["is_watched"], shown["emergency_spo2"]) == (None, False, 92)
    assert patient.post("home-readings/new/", spo2=90)["advice"] == "emergency"
    assert world.team.ids("at-home/") == []


def test_what_a_discharge_left_open_is_on_the_next_chart_and_its_discharge_asks_again(world):
    patient, task = world.slip(), world.set_task(world.triage, what="Check the INR")
    world.discharge()
    patient.post("home-readings/new/", spo2=86)
    again = world.reopen()
    for page in (f"/episodes/{again.pk}/", f"/episodes/{again.pk}/discharge/"):
        shown = world.triage.page(page)
        assert ("Check the INR" in shown, "Alert from home" in shown) == (True, True)

    world.discharge(episode=again, end_tasks=[task.pk])
    task.refresh_from_db()
    assert task.outcome == "moot"


def test_a_row_never_shows_the_last_score_in_hospital_for_a_patient_who_has_left(world):
    world.observe()
    world.set_task(world.triage)
    assert "<b>0</b>" in world.triage.page("/worklist/")
    world.discharge(team=None)
    row = world.triage.page("/worklist/")
    assert ("Give enoxaparin" in row, "<b>0</b>" in row) == (True, False)


def test_a_second_plan_takes_the_place_of_the_first(world):
    again = go_home_and_come_back(world)
    second = world.discharge(episode=again, team=world.other.pk)
    assert list(MonitoringPlan.running()) == [second]
    world.wait(days=3, minutes=1)
    assert (world.team.sees(again), world.outsider.sees(again)) == (False, True)


def test_a_letter_is_corrected_or_withdrawn_in_versions_and_the_patient_is_told(world):
    patient = world.slip()
    world.discharge(medicines="Warfarin 50 mg")
    first = f"letters/{world.episode.letters.get().pk}"
    second = world.triage.post(f"{first}/correct/", medicines=FIRST)
    assert (second["version"], second["summary"]) == (2, "You had pneumonia.")
    page = patient.page("/my/")
    assert "has been corrected" in page
    assert (FIRST in page, "50 mg" in page) == (True, False)
    assert "Do not follow this version" in world.triage.pdf(f"{first}.pdf")
    assert world.team.attempt(f"{first}/correct/", medicines="Late").status_code == 409

    world.triage.post(f"letters/{second['id']}/withdraw/", reason="Wrong patient")
    page = patient.page("/my/")
    assert "has been withdrawn" in page
    assert ("Warfarin" in page, "Wrong patient" in page, letter_pdf_status(patient)) == (
        False,
        False,
        404,
    )
    bundle = world.triage.api.get(
        f"/fhir/DocumentReference?patient={world.episode.patient_id}"
    ).json()
    assert {one["resource"]["status"] for one in bundle["entry"]} == {
        "superseded",
        "entered-in-error",
    }

    world.triage.post(f"letters/{second['id']}/correct/", medicines=SECOND)
    assert SECOND in patient.page("/my/")
    assert len(world.triage.listed("letters/")) == 3


def test_a_death_is_the_patients_and_a_new_episode_asks_whether_it_was_a_mistake(world):
    path, died_at = f"patients/{world.episode.patient_id}/", "2037-01-20T03:10:00Z"
    world.clock.move_to("2037-01-20 06:00+00:00")
    world.triage.post(f"episodes/{world.episode.pk}/close/", outcome="died", died_at=died_at)
    assert world.triage.get(path)["died_at"] == died_at
    fhir = world.triage.api.get(f"/fhir/Patient/{world.episode.patient_id}").json()
    assert fhir["deceasedDateTime"].startswith("2037-01-20T03:10:00")

    refused = world.triage.attempt(f"{path}episodes/")
    assert (refused.status_code, list(refused.json())) == (400, ["death_was_mistake"])
    world.triage.post(f"{path}episodes/", death_was_mistake=True)
    assert world.triage.get(path)["died_at"] is None
    assert world.tasks() == []


def test_the_chart_and_an_old_scan_each_say_that_they_are_from_before(world):
    assert "Their last episode" not in world.triage.page(world.episode.get_absolute_url())
    world.close()
    again = world.reopen()
    assert "Their last episode ended on" in world.triage.page(again.get_absolute_url())
    referral = world.refer(episode=again)
    for days, is_old in ((400, True), (3, False)):
        scan = world.analysed(again, made=f"{world.day(-days)}T10:00:00")
        shown = [world.triage.page(one.get_absolute_url()) for one in (scan, again, referral)]
        shown.append(world.team.pdf(f"referrals/{referral.pk}.pdf"))
        assert ["over a month before" in words for words in shown] == [is_old] * 4
