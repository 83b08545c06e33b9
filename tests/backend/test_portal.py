import re

import pytest
from django.test import Client
from django.utils import timezone

from backend.patients.models import Task
from tests.backend.test_referrals import miss_deadlines


def open_page(code, day="17", client=None):
    client = client or Client()
    fields = {"birth_date_day": day, "birth_date_month": "5", "birth_date_year": "1970"}
    return client.post("/open/", {"code": code, **fields}, follow=True)


def all_that_is_shown(patient):
    return patient.page("/my/") + str(patient.get("my/"))


def test_progress_shows_at_once_and_findings_only_once_released(world):
    patient = world.slip()
    scan = world.analysed()
    assert patient.get("my/")["steps"][-1]["title"] == "A doctor is reviewing your scan"
    report = world.sign(scan, patient_message="Rest at home", findings="Crazy paving")
    assert not re.search("(?i)progression|pneumonia|Rest at home", all_that_is_shown(patient))

    world.radiologist.post(f"reports/{report['id']}/release/")
    shown = all_that_is_shown(patient)
    assert "pneumonia that has spread" in shown
    assert "Rest at home" in shown
    assert "Crazy paving" not in shown
    result = patient.get("my/")["result"]
    assert result["left_percent"] > result["right_percent"] > 0


def test_an_amended_result_is_withdrawn_until_its_new_version_is_released(world):
    patient, scan = world.slip(), world.analysed()
    world.sign(scan, release=True)
    path = f"scans/{scan.pk}/sign/"
    assert world.radiologist.attempt(path, stage="other").status_code == 409
    assert world.radiologist.attempt(path, stage="other", amends=1).status_code == 400

    amended = world.sign(scan, stage="other", amends=1, amendment_reason="Oedema")
    assert patient.get("my/")["result_withdrawn"]
    world.radiologist.post(f"reports/{amended['id']}/release/")
    result = patient.get("my/")["result"]
    assert result["is_amended"]
    assert result["left_percent"] is None  # The doctor did not agree with the model.


def test_the_code_opens_the_page_however_it_is_typed_but_only_with_the_birth_date(world):
    code = world.slip().code
    assert open_page(code, day="18").status_code == 400
    assert "Zorrilla" in open_page(code.lower().replace("-", " ").replace("0", "o")).text
    token = Client().post(
        "/api/v1/open/", {"code": code, "birth_date": "1970-05-17"}, "application/json"
    )
    assert (
        Client(headers={"Authorization": f"Bearer {token.json()['secret']}"})
        .get("/api/v1/my/")
        .json()["steps"]
    )


def test_the_slip_has_the_code_and_not_the_birth_date(world):
    slip = world.triage.browser.post(f"/episodes/{world.episode.pk}/slip/").text
    assert "data:image/svg+xml" in slip
    assert "May 1970" not in slip
    assert open_page(re.search(r'class="code">([\w-]+)', slip)[1]).status_code == 200


def test_guessing_the_birth_date_spends_the_code_and_guessing_codes_is_slowed(world):
    code = world.slip().code
    for day in range(1, 11):
        open_page(code, day=str(day))
    assert open_page(code).status_code == 400
    assert [open_page("AAAA-AAAA").status_code for _ in range(10)] == [400] * 9 + [429]


@pytest.mark.parametrize("ending", ["expiry", "revocation", "a new slip", "death"])
def test_a_pass_ends_with_its_sessions_and_tokens(world, ending):
    patient = world.slip()
    {
        "expiry": lambda: patient.user.update(expires_at=timezone.now()),
        "revocation": lambda: world.triage.post(f"passes/{patient.pk}/revoke/"),
        "a new slip": world.slip,
        "death": lambda: world.triage.post(f"episodes/{world.episode.pk}/close/", outcome="died"),
    }[ending]()
    assert open_page(patient.code).status_code == 400
    assert patient.browser.get("/my/")["Location"] == "/open/"
    assert patient.api.get("/api/v1/my/").status_code == 401


def test_the_patient_gives_a_carer_access_and_takes_it_away(world):
    patient, carer = world.slip(), Client()
    issued = patient.post("passes/carer/", carer_name="A fictional son")
    assert "Zorrilla" in open_page(issued["code"], client=carer).text
    assert carer.get("/passes/carer/").status_code == 403
    patient.post(f"passes/{issued['id']}/revoke/")
    assert carer.get("/my/").status_code == 302


@pytest.mark.parametrize(
    ("reading", "advice", "heading"),
    [
        ({"spo2": 95}, "carry_on", "We have what you sent"),
        ({"spo2": "94 %"}, "seek_help", "Get medical help today"),
        ({"spo2": 93}, "seek_help", "Get medical help today"),
        ({"spo2": 98, "feels_worse": True}, "seek_help", "Get medical help today"),
        ({"spo2": 92}, "emergency", "<h2>Call 112 now</h2>"),
        ({"spo2": 980, "danger_signs": True}, "emergency", "<h2>Call 112 now</h2>"),
    ],
)
def test_a_home_reading_gets_advice_at_once_and_a_bad_one_alerts(world, reading, advice, heading):
    patient = world.slip()
    assert patient.post("home-readings/new/", **reading)["advice"] == advice
    assert heading in patient.page("/my/")
    assert len(world.triage.inbox()) == Task.open().count() == (advice != "carry_on")


def test_a_clinician_can_set_other_limits_for_one_patient(world):
    world.edit("assess", home_seek_help_spo2=87, home_emergency_spo2=85)
    patient = world.slip()
    assert patient.post("home-readings/new/", spo2=89)["advice"] == "carry_on"
    assert "85% or less" in patient.page("/my/")


def test_an_alert_goes_to_the_team_now_responsible_and_escalates_until_answered(world):
    patient = world.slip()
    world.refer("acknowledge", "accept", "depart", "arrive")
    reading = patient.post("home-readings/new/", spo2=85)
    assert "dangerous reading" in world.team.inbox()[0]
    miss_deadlines()
    assert "Nobody has answered" in world.lead.inbox()[0]
    world.lead.post(f"home-readings/{reading['id']}/answer/", answer="Ambulance sent")
    assert not Task.open().exists()


def test_an_unanswered_alert_keeps_a_discharged_patient_on_the_worklist(world):
    reading = world.slip().post("home-readings/new/", spo2=90)
    world.triage.post(f"episodes/{world.episode.pk}/close/", outcome="home")
    assert "Alert from home" in world.triage.page("/worklist/")
    world.triage.post(f"home-readings/{reading['id']}/answer/", answer="Ambulance sent")
    assert "ZORRILLA" not in world.triage.page("/worklist/")
