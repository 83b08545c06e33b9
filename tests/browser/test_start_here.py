"""A newcomer's first minute in the demo."""

from playwright.sync_api import expect

from tests.browser.people import control, press, shows
from tests.browser.viewer import diagnose


def test_a_sample_goes_from_triage_to_the_radiologist_and_the_phone_beside_them(people):
    page = people.window()
    page.goto("/")
    press(page, "Start here")
    radiologist, phone = (page.frame(name) for name in ("radiologist", "phone"))
    for frame in (radiologist, phone):
        frame.wait_for_selector("body[data-connected]")
        frame.evaluate("window.isUntouched = true")

    control(page, "Send the sample CT").dblclick()
    expect(radiologist.locator(".row", has_text="SAMPLE")).to_contain_text("Ground-glass")
    shows(phone, "A doctor is reviewing your scan")
    assert radiologist.evaluate("window.isUntouched")
    control(page, "Open the scan").click()
    diagnose(radiologist, "Viral pneumonia", release=False)
    control(radiologist, "Sign").click()
    shows(page, "The report is signed, and held")
    control(radiologist, "Release to the patient").click()
    shows(phone, "pneumonia")
    shows(page, "The patient has her result")
    assert phone.evaluate("window.isUntouched")

    finished = page.url
    episode = finished.split("/")[-2]
    assert len(people.demo.get("triage", f"scans/?episode={episode}")["results"]) == 1
    press(page, "Open her chart as triage")
    shows(page, "Viral pneumonia")
    press(page, "Choose a role")
    press(page, "Español")
    press(page, "Empiece aquí")
    assert page.url != finished
    expect(page.frame("phone").locator("html")).to_have_attribute("lang", "es")
