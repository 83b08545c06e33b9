"""Whatever the connection does, nothing that staff save is lost, doubled or mistimed."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.bad_line import AFTER, CUT, FAULTS, MOMENTS
from tests.browser.people import (
    PHONE,
    control,
    field,
    fill,
    has_kept_page,
    press,
    shows,
    unsent,
)
from tests.photographs import photograph
from tests.server import eventually

SICKEST = {"respiration": 30, "spo2": 85, "oxygen_flow": 15, "blood_pressure": "85/50"}
SICKEST |= {"pulse": 135, "consciousness": "voice", "temperature": 39.5}


def observe(page, *choices, **values):
    control(page, "Observations").click()
    for label in choices:
        page.get_by_label(label, exact=True).check()
    fill(page, **values)
    control(page, "Save").click()


def listed(demo, what, episode):
    return demo.get("triage", f"{what}/?episode={episode}")["results"]


def tab(page, path):
    other = page.context.new_page()
    other.goto(path)
    return other


def is_empty(page):
    return page.evaluate("!Object.keys(localStorage).some((name) => name.includes('entry:'))")


@pytest.mark.parametrize("fault", FAULTS)
def test_each_kind_of_entry_arrives_once_wherever_the_line_fails(people, demo, line, fault):
    patient = demo.register()
    episode, chart = patient["episode"], f"/episodes/{patient['episode']}/"
    nurse = people.staff("triage", chart, PHONE)
    code = demo.post("triage", f"{chart[1:]}slip/")["code"]
    patients_page = people.patient(code, patient["birth_date"])
    picture = {"name": "ecg.jpg", "mimeType": "image/jpeg", "buffer": photograph()}

    for count, moment in enumerate(MOMENTS, 1):
        forms = [tab(nurse, f"{chart}{path}/") for path in ("notes", "edit", "attachments")]
        note, history, photo = forms
        phone = tab(patients_page, "/home-readings/new/")
        version = demo.get("triage", chart[1:])["version"]
        demo.post("triage", f"{chart[1:]}edit/", version=version, allergies=f"Colleague {moment}")
        with line.failing(fault, moment):
            observe(nurse, pulse=str(70 + count))
            fill(note, text=f"Note {moment}")
            control(note, "Save").dblclick()
            fill(history, condition=f"Cough {moment}")
            control(history, "Save").click()
            field(photo, "file").set_input_files(picture)
            fill(photo, name=f"ECG {moment}")
            control(photo, "Attach").click()
            fill(phone, spo2=str(80 + count))
            control(phone, "Send").click()
            expect(unsent(nurse)).to_have_count(4)
            expect(unsent(phone)).to_contain_text("nobody has seen it")
            expect(phone.locator("#advice .alarm")).to_be_visible()
            if moment == AFTER:
                eventually(lambda n=count: len(listed(demo, "observations", episode)) == n)
            mended_at = datetime.now(UTC)
        for page in (nurse, patients_page):
            page.evaluate("dispatchEvent(new Event('online'))")
            eventually(lambda page=page: is_empty(page))
        for page in (*forms, phone):
            page.close()

        sets, readings = (listed(demo, what, episode) for what in ("observations", "home-readings"))
        assert [one["pulse"] for one in sets] == list(range(70 + count, 70, -1))
        assert [one["spo2"] for one in readings] == list(range(80 + count, 80, -1))
        for latest in (sets[0], readings[0]):
            assert datetime.fromisoformat(latest["taken_at"]) < mended_at
        for what in ("notes", "attachments"):
            assert len(listed(demo, what, episode)) == count
        assert demo.get("triage", chart[1:])["condition"] == f"Cough {moment}"
        assert (
            demo.get("triage", f"patients/{patient['id']}/")["allergies"] == f"Colleague {moment}"
        )
    demo.post("triage", f"{chart[1:]}close/", outcome="home")


def test_a_set_that_is_questioned_late_keeps_its_time_and_outlives_going_back(people, demo, line):
    episode = demo.register()["episode"]
    page = people.staff("triage", f"/episodes/{episode}/", PHONE)
    with line.failing(CUT):
        observe(page, "Mask", spo2="97", oxygen_flow="28")
        expect(unsent(page)).to_have_count(1)
        demo.post("triage", f"episodes/{episode}/observations/", **SICKEST)
    expect(unsent(page)).to_contain_text("This is very unusual")

    press(page, "Check and send")
    expect(field(page, "oxygen_flow")).to_have_value("28")
    press(page, "Go back")
    press(page, "Check and send")
    page.reload()
    fill(page, oxygen_flow="2")
    press(page, "Save")

    assert [one["spo2"] for one in listed(demo, "observations", episode)] == [85, 97]
    assert demo.get("triage", f"episodes/{episode}/")["urgency"] == "emergency"
    assert is_empty(page)


def test_an_unsent_set_shows_with_no_connection_and_never_as_another_patients(people, demo, line):
    own, other, kept = demo.register(family_name="Basement"), demo.register(), demo.register()
    page = people.staff("triage", f"/episodes/{own['episode']}/", PHONE, timezone_id="Asia/Tokyo")
    elsewhere = tab(page, f"/episodes/{other['episode']}/")
    has_kept_page(page)
    with line.failing(CUT):
        observe(page, pulse="133")
        expect(unsent(elsewhere)).to_contain_text("This is for another patient")
        expect(unsent(elsewhere)).not_to_contain_text("133")
        elsewhere.close()
        assert "basement" not in page.evaluate("JSON.stringify(localStorage)").lower()

        page.goto("/worklist/")
        shows(page, "This page could not be reached")
        for words in (own["record_number"], "Pulse a minute: 133", "NEWS2 3", "GMT+9"):
            expect(unsent(page)).to_contain_text(words)
        merge = {"record_number": kept["record_number"], "reason": "Twice", "is_right_chart": True}
        demo.post("triage", f"patients/{own['id']}/merge/", open_episode=kept["episode"], **merge)
    shows(page, "It has now been sent.")
    assert [one["pulse"] for one in listed(demo, "observations", kept["episode"])] == [133]


def test_what_cannot_be_right_is_not_kept_and_the_score_follows_the_scale(people, demo):
    chart = f"episodes/{demo.register()['episode']}/"
    page = people.staff("triage", f"/{chart}", PHONE)
    control(page, "Observations").click()
    page.keyboard.type("8" + "90")
    for name, value in {"respiration": "8", "spo2": "90"}.items():
        expect(field(page, name)).to_have_value(value)
    expect(page.locator("output b")).to_have_text("6")
    limits = {"home_seek_help_spo2": 87, "home_emergency_spo2": 85}
    demo.post("triage", f"{chart}assess/", version=1, spo2_scale_2=True, **limits)
    expect(page.locator("output b")).to_have_text("3")

    page.context.set_offline(True)
    for temperature, problem in (("385", "Is 385 right?"), ("", "Enter at least one value")):
        fill(page, respiration="", spo2="", temperature=temperature)
        control(page, "Save").click()
        expect(page.locator("dialog .error")).to_contain_text(problem)
    assert is_empty(page)


def test_typed_words_outlive_a_reload_and_unsent_ones_wait_for_their_author(
    people, demo, line, hire
):
    episode = demo.register()["episode"]
    page = people.staff("triage", f"/episodes/{episode}/notes/", PHONE)
    fill(page, text="Half a thought")
    page.reload()
    press(page, "Check and send")
    expect(field(page, "text")).to_have_value("Half a thought")
    assert listed(demo, "notes", episode) == []

    with line.failing(CUT):
        control(page, "Save").click()
        expect(unsent(page)).to_have_count(1)
        page.context.clear_cookies(name="sessionid")
    page.goto("/account/")
    people.sign_in(page, hire("triage"))
    expect(unsent(page)).to_have_count(0)
    press(page, "Sign out")
    assert listed(demo, "notes", episode) == []

    people.sign_in(page, "triage")
    eventually(lambda: is_empty(page))
    assert [one["text"] for one in listed(demo, "notes", episode)] == ["Half a thought"]


def test_a_set_that_was_unsent_before_an_upgrade_still_goes(people, demo):
    episode, at = demo.register()["episode"], datetime.now(UTC).replace(microsecond=0)
    page = people.staff("triage")
    old = {"key": "1-2-3-4", "user": demo.get("triage", "me/")["id"], "summary": "Pulse 99"}
    old |= {"form": f"{demo.url}/episodes/{episode}/observations/"}
    old |= {"values": {"taken_at": at.isoformat(), "pulse": "99"}}
    page.evaluate("(old) => (localStorage['lungline-unsent'] = JSON.stringify([old]))", old)
    page.reload()
    (charted,) = eventually(lambda: listed(demo, "observations", episode))
    assert (charted["pulse"], datetime.fromisoformat(charted["taken_at"])) == (99, at)


def test_a_draft_outlives_its_tab_and_goes_from_any_other_page(people, demo, line):
    episode = demo.register()["episode"]
    page = people.staff("triage", f"/episodes/{episode}/")
    press(page, "Refer")
    elsewhere = tab(page, "/inbox/")
    with line.failing(CUT):
        fill(page, reason="Typed in the lift")
        shows(page, "This device keeps it")
        page.goto("about:blank")
        expect(unsent(elsewhere)).to_contain_text("Not sent yet")
        expect(unsent(elsewhere).locator("[data-title]")).to_have_text("Referral")
    eventually(lambda: is_empty(elsewhere))
    assert [one["reason"] for one in listed(demo, "referrals", episode)] == ["Typed in the lift"]
