"""Two hospitals, a handover, a discharge, a return and a second discharge, on one open phone."""

import io

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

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
from tests.server import Demo

BORN, NAME, PASSWORD = "1949-03-08", "VALDIVIA", "a long walk to the ward"
FIRST_MEDICINES, SECOND_MEDICINES = "Warfarin 5 mg each evening", "STOP warfarin"
NORTHS_EMERGENCY = "999"
GENERAL, COVID_TEAM, RESPIRATORY_UNIT = "555 0100", "555 0102", "555 0151"  # The demo's numbers


@pytest.fixture
def demo(empty_folder):
    """North has an emergency number of its own, and a doctor for the night."""
    with Demo.running(empty_folder(), "--no-samples") as demo:
        north = demo.get("admin", f"facilities/{demo.get('outsider', 'me/')['facility']}/")
        changes = {"version": north["version"], "emergency_number": NORTHS_EMERGENCY}
        demo.post("admin", f"facilities/{north['id']}/edit/", **changes)
        details = {"name": "Dr Night (fictional)", "role": "team", "facility": north["id"]}
        night = demo.post("admin", "users/", username="night", password=PASSWORD, **details)
        demo.post("admin", f"teams/{demo.team('Respiratory unit')}/members/", user=night["id"])
        demo.accounts["night"] = {"password": PASSWORD}
        yield demo


def lacks(page, text):
    expect(page.locator("main")).not_to_contain_text(text)


def says_today(phone, title, *, ring, emergency="112", place=None):
    """On the page, and in what the phone keeps for when it has no signal."""
    today = phone.locator(".today")
    expect(today.locator("h2")).to_contain_text(title)
    expect(today.locator(".place")).to_have_text([place] if place else [])
    numbers = [ring] if place else [emergency, ring]  # In hospital, help is the nurse.
    expect(today.locator(".numbers-to-ring a")).to_contain_text(numbers)
    phone.wait_for_function(
        """([phone, emergency]) => {
            const kit = JSON.parse(localStorage["lungline-advice"]);
            return kit.phone === phone && kit.emergency_number === emergency;
        }""",
        arg=[ring, emergency],
    )


def letter_on(phone):
    address = phone.locator("[href*=letter][download]").get_attribute("href")
    pages = PdfReader(io.BytesIO(phone.request.get(address).body())).pages
    return " ".join(page.extract_text() for page in pages)


def register(triage):
    """Returns the code on their slip."""
    press(triage, "Register a patient")
    fill(triage, family_name="Valdivia", given_name="Fictional")
    fill_date(triage, BORN)
    triage.get_by_label("Female").check()
    press(triage, "Register")
    from_menu(triage, "Patient's access")
    for step in ("Print a slip", "Make the slip"):
        press(triage, step)
    code = triage.locator(".code").inner_text()
    triage.goto("/")
    open_row(triage, NAME)
    return code


def send_and_accept(sender, team, receiver):
    """The sender is on a new referral sheet."""
    sender.get_by_label(team).check()
    fill(sender, reason="Needs oxygen")
    press(sender, "Send the referral")
    receiver.goto("/")
    open_row(receiver, NAME)
    press(receiver, "Accept")


def take_in(receiver):
    press(receiver, "The patient has arrived")
    press(receiver, "Open the chart")


def ward_row(page):
    page.goto("/ward/")
    return page.locator("main .row", has_text=NAME)


def task_on(chart, what):
    return chart.locator("#summary .item", has_text=what)


def test_the_patients_phone_is_true_through_two_hospitals_a_handover_and_a_return(people):
    triage, general = people.staff("triage"), people.staff("team")
    day, night = people.staff("outsider"), people.staff("night", viewport=PHONE)
    code = register(triage)
    first_chart = triage.url
    phone = people.patient(code, BORN)
    press(phone, "Give a carer access")
    fill(phone, carer_name="Fictional son")
    press(phone, "Make their code")
    carer = people.patient(phone.locator(".code").inner_text(), BORN)
    press(phone, "Done")

    with untouched(phone, carer):
        says_today(phone, "You are registered", ring=GENERAL, place="Demo General Hospital")

        # The first hospital
        press(triage, "Refer")
        send_and_accept(triage, "COVID-19 team", general)
        says_today(phone, "will care for you", ring=GENERAL, place="Demo General Hospital")
        press(triage, "The patient has left")
        take_in(general)
        on_the_ward = {"ring": COVID_TEAM, "place": "COVID-19 team, Demo General Hospital"}
        says_today(phone, "You are with your care team", **on_the_ward)
        from_menu(general, "Add a task")
        fill(general, what="Check the INR")
        press(general, "Save")

        # The second. Until she arrives there she is in the first one's bed.
        from_menu(general, "Refer onward or back")
        send_and_accept(general, "Respiratory unit", day)
        says_today(phone, "will care for you", **on_the_ward)
        expect(ward_row(general)).to_contain_text("Bed W")
        take_in(day)  # Nobody said that she had left.
        in_the_north = {"ring": RESPIRATORY_UNIT, "emergency": NORTHS_EMERGENCY}
        unit = "Respiratory unit, Demo North Hospital"
        says_today(phone, "You are with your care team", place=unit, **in_the_north)
        expect(ward_row(general)).to_have_count(0)
        expect(task_on(day, "Check the INR")).to_contain_text("Dr Otto Lind")

        # The handover
        day.goto("/tasks/")
        press(day, "Hand over")
        shows(day, NAME)
        day.get_by_label("Dr Night").check()
        press(day, "Ask them to take over")
        night.goto("/tasks/")
        shows(night, NAME)
        press(night, "Take over")
        shows(day, "You are off duty")
        open_row(night, NAME)
        expect(task_on(night, "Check the INR")).to_contain_text("Dr Night")
        says_today(phone, "You are with your care team", place=unit, **in_the_north)

        # Home, with a plan
        from_menu(night, "Discharge home")
        fill(night, summary="You had a clot in your lung.", medicines=FIRST_MEDICINES)
        night.get_by_label("Respiratory unit").check()
        fill(night, home_seek_help_spo2="88", home_emergency_spo2="85")
        press(night, "Discharge")
        says_today(phone, "We are watching over you at home", ring=RESPIRATORY_UNIT)
        shows(phone, "An oxygen level of 85% or less")
        for page in (phone, carer):
            shows(page, FIRST_MEDICINES)
            assert FIRST_MEDICINES in letter_on(page)

        # The return, to the first hospital
        triage.goto(first_chart)
        from_menu(triage, "Start a new episode")
        press(triage, "Start a new episode")
        second_chart = triage.url
        expect(task_on(triage, "Check the INR")).to_contain_text("From an earlier episode")
        says_today(phone, "You are registered", ring=GENERAL, place="Demo General Hospital")
        says_today(carer, "no longer follows", ring=GENERAL)
        for page in (phone, carer):
            lacks(page, FIRST_MEDICINES)
            lacks(page, "Monitoring at home")
            page.locator(".card", has_text="Earlier").locator("summary").first.click()
            expect(page.get_by_text("You had a clot in your lung.")).to_be_visible()
        from_menu(triage, "Patient's access")
        expect(control(triage, "Take access away")).to_have_count(2)
        for _asked_then_confirmed in range(2):
            press(triage, "Let them follow this illness")
        says_today(carer, "is registered", ring=GENERAL, place="Demo General Hospital")

        triage.goto(second_chart)
        press(triage, "Refer")
        send_and_accept(triage, "COVID-19 team", general)
        take_in(general)
        says_today(phone, "You are with your care team", **on_the_ward)
        lacks(phone, FIRST_MEDICINES)

        # Home again, with no plan
        from_menu(general, "Discharge home")
        shows(general, "The earlier plan of Respiratory unit")
        fill(general, summary="You had a bleed.", medicines=SECOND_MEDICINES)
        general.get_by_label("Check the INR").check()
        press(general, "Discharge")
        general.get_by_label("End that plan").check()
        press(general, "Discharge")
        expect(task_on(general, "Check the INR")).to_have_count(0)
        says_today(phone, "You have gone home", ring=GENERAL)
        for page in (phone, carer):
            shows(page, SECOND_MEDICINES)
            shows(page, "Nobody is watching")
            for stale in (FIRST_MEDICINES, "Monitoring at home", "85% or less"):
                lacks(page, stale)
            assert SECOND_MEDICINES in letter_on(page)
            assert FIRST_MEDICINES not in letter_on(page)

    press(phone, "Send a reading")
    fill(phone, spo2="89")  # The first plan's limits would have called this fine.
    press(phone, "Send")
    shows(phone, "Call 112 now")
