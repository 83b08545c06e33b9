"""One patient, from a CT request to a missed reading at home, with everyone at their own screen."""

import re
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from inference import Stage
from tests.browser.people import (
    PHONE,
    control,
    fill,
    fill_date,
    from_menu,
    open_row,
    press,
    shows,
    untouched,
)
from tests.browser.viewer import canvas, choose, diagnose, is_showing
from tests.scans import IDENTITY, phantom_files, zipped
from tests.server import LUNGLINE, Demo

BORN, NAME = str(IDENTITY.birth_date), "ZORRILLA"

# The server's clock cannot be moved. So the plan's past is, and the facility goes where it is noon.
TWO_DAYS_PASS = """
from datetime import timedelta
from django.db.models import F
from backend.pathway.models import Standing
from backend.patients.models import Episode
theirs, days = Episode.objects.filter(pk="{episode}"), timedelta(days=2)
theirs.update(closed_at=F("closed_at") - days)
theirs[0].monitoringplans.update(created_at=F("created_at") - days, heard_at=F("heard_at") - days)
theirs[0].patient.facility.update(time_zone="Etc/GMT{hours_behind:+}")
Standing.objects.filter(pk="{episode}").update(look_at=theirs[0].closed_at)
"""


@pytest.fixture
def demo(empty_folder):
    with Demo.running(empty_folder(), "--no-samples") as running:
        yield running


def request_and_upload(page, question, stage):
    chart = page.url
    press(page, "Request a CT")
    fill(page, question=question)
    page.get_by_label("Urgent").check()
    press(page, "Request a CT")
    shows(page, "Take a requested scan")

    press(page, "Upload a CT")
    content = zipped(phantom_files(stage))
    page.locator("#files").set_input_files(
        {"name": "ct.zip", "mimeType": "application/zip", "buffer": content}
    )
    page.wait_for_url("**/scans/*/")
    shows(page, "Draft by the model")
    page.goto(chart)
    expect(page.locator("main")).not_to_contain_text("Take a requested scan")


def read_and_refer(reader, colleague):
    open_row(reader, NAME)
    shows(reader, "Pneumonia?")
    with untouched(colleague):
        press(reader, "I will read this")
        shows(colleague, "Dr Wen Sorensen (fictional) is reading it")
    diagnose(reader, "Viral pneumonia", "Nodule", release=True)
    fill(
        reader,
        findings="Ground glass in both lungs. A 7 mm nodule.",
        follow_up="CT for the nodule",
        follow_up_on=f"{datetime.now(UTC) + timedelta(90):%F}",
    )
    press(reader, "Sign")
    press(reader, "Refer")
    reader.get_by_label("COVID-19 team").check()
    fill(reader, reason="Spreading pneumonia")
    press(reader, "Send the referral")


def meet(doctor, nurse):
    from_menu(doctor, "List for the meeting")
    fill(doctor, question="Home with an oximeter?")
    press(doctor, "List for the meeting")
    doctor.goto("/meetings/")
    press(doctor, "Start the meeting")
    nurse.goto("/meetings/")
    press(nurse, "Join the meeting")

    with untouched(nurse):
        press(doctor, "Next patient")  # The demo has listed another before her.
        shows(nurse, "Home with an oximeter?")
        expect(nurse.locator("#banner")).to_contain_text(NAME)
        is_showing(doctor, "exact")
        choose(doctor, "Coronal")
        canvas(doctor).press("ArrowUp")
        number = doctor.locator("[data-role=main] .number")
        expect(doctor).to_have_url(re.compile("plane=coronal"))
        expect(nurse.locator("slice-viewer")).to_have_attribute("data-plane", "coronal")
        expect(nurse.locator("[data-role=main] .number")).to_have_text(number.inner_text())

        press(doctor, "Record the decision")
        fill(doctor, decision="Home today", tasks="Lend an oximeter")
        doctor.get_by_label("Who will do it").select_option(label="Noor Petrescu (fictional)")
        press(doctor, "Save")
        shows(nurse, "Home today")


def test_a_patient_goes_from_a_ct_request_to_a_missed_reading_that_reaches_a_named_person(people):
    triage, doctor, nurse = (
        people.staff("triage"),
        people.staff("team"),
        people.staff("nurse", viewport=PHONE),
    )
    reader, colleague = people.staff("reader"), people.staff("radiologist")
    press(triage, "Register a patient")
    fill(triage, family_name="Zorrilla", given_name="Inés", record_number=IDENTITY.patient_id)
    fill_date(triage, BORN)
    triage.get_by_label("Female").check()
    press(triage, "Register")
    chart = triage.url
    episode = chart.split("/")[-2]
    patient = people.patient(people.demo.post("triage", f"episodes/{episode}/slip/")["code"], BORN)
    assert reader.goto(chart).status == 404
    reader.goto("/")

    request_and_upload(triage, "Pneumonia?", Stage.PROGRESSION)
    read_and_refer(reader, colleague)
    shows(patient, "should be checked again by")

    open_row(doctor, NAME)
    press(doctor, "Accept")
    press(triage, "The patient has left")
    press(doctor, "The patient has arrived")
    assert doctor.request.get(control(doctor, "Admission sheet").get_attribute("href")).ok
    press(doctor, "Open the chart")
    shows(patient, "COVID-19 team, Demo General Hospital")

    request_and_upload(doctor, "Clearing?", Stage.EARLY)
    reader.goto("/reading/next/")
    shows(reader, "Colleagues see that you are reading this.")
    diagnose(reader, "Viral pneumonia")
    press(reader, "Sign and next")
    shows(reader, "Nothing to read.")

    meet(doctor, nurse)
    triage.goto("/inbox/")
    shows(triage, "COVID-19 team has discussed the patient, and decided")
    nurse.goto(chart)
    with nurse.expect_navigation():
        nurse.locator(".item", has_text="Lend an oximeter").get_by_role("button").click()

    doctor.goto(chart)
    with untouched(patient):
        from_menu(doctor, "Discharge home")
        fill(doctor, summary="You had pneumonia, and it is clearing.")
        doctor.get_by_label("COVID-19 team").check()
        press(doctor, "Discharge")
        shows(patient, "You had pneumonia, and it is clearing.")

    doctor.goto("/at-home/")
    row = doctor.locator("main .row", has_text=NAME)
    with untouched(doctor, patient):
        script = TWO_DAYS_PASS.format(episode=episode, hours_behind=datetime.now(UTC).hour - 12)
        command = [*LUNGLINE, "shell", "--data-dir", people.demo.folder, "--command", script]
        subprocess.run(command, env=people.demo.environment, check=True)
        shows(patient, "A reading is due now.")
        expect(row).to_contain_text("Follow up a missed reading")
        expect(row).to_contain_text("Dr Maya Okafor")
    assert "A patient at home has missed a reading. Phone them." in [
        line["text"]
        for line in people.demo.get("team", "notifications/")["results"]
        if NAME in line["label"]
    ]

    with untouched(doctor):
        press(patient, "Send a reading")
        fill(patient, spo2="97", temperature="36,9")
        press(patient, "Send")
        expect(row).to_contain_text("Next reading")
