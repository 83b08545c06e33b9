"""The main journeys in Firefox and WebKit. One file, so that each browser starts once."""

import json

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from inference import Stage
from tests.bad_line import AFTER, BAD_GATEWAY, BEFORE, CUT, DURING, STALLED
from tests.browser.people import HAS_KEPT_PAGE
from tests.browser.viewer import admit
from tests.other_browsers.window import DESKTOP

pytestmark = pytest.mark.lengthy

MAIN_PANE = ".pane[data-role=main]"
# How many greys the canvas holds, and a sum that differs from one picture to the next.
PICTURE = """const canvas = document.querySelector(arguments[0]);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const reds = data.filter((_, at) => at % 4 === 0);
    return [new Set(reds).size, reds.reduce((sum, red) => sum + red, 0)]"""
HAND_OVER_PUSH = """const [scope, text] = arguments;
    const site = Services.scriptSecurityManager.createContentPrincipalFromOrigin(scope);
    Cc["@mozilla.org/push/Notifier;1"].getService(Ci.nsIPushNotifier)
        .notifyPushWithData(scope, site, "", new TextEncoder().encode(text))"""
ALERTS = """return navigator.serviceWorker.ready.then((worker) => worker.getNotifications())
    .then((alerts) => Object.fromEntries(alerts.map((alert) => [alert.body, alert.tag])))"""


def test_triage_registers_a_patient_and_charts_observations_and_a_result(window):
    window.staff("triage", "/patients/")
    name = f"Elsewhere{window.driver.name[:4]}"
    window.fill(q=f"{name}, Fictional")
    window.press("Search")
    window.press("Register a patient")
    window.fill_date("1970-05-17")
    window.tap("Female")
    window.press("Register")
    window.shows(f"{name.upper()}, Fictional 17 May 1970", "#banner")

    window.tap("Observations")
    window.fill(respiration="22", spo2="93", blood_pressure="105", blood_pressure_diastolic="70")
    window.fill(pulse="112", temperature="38,5")
    for answer in ("Air", "Alert"):
        window.tap(answer)
    window.shows("NEWS2 8", "output")
    window.tap("Save")
    window.shows("Monitor continuously")

    window.press("Labs")
    window.fill(crp="5")
    window.find("[data-bound=id_crp]").click()
    window.press("Save")
    window.shows("<5 mg/L")


def test_a_radiologist_scrolls_through_a_scan_and_signs_it(window, demo):
    def picture_of(index):
        shown = f"{MAIN_PANE}[data-shown='axial {index} exact'] canvas"
        greys, total = window.until(lambda: window.run(PICTURE, shown))
        assert greys > 20
        return total

    _patient, scan = admit(demo, Stage.EARLY)
    window.staff("radiologist", "/inbox/", DESKTOP)
    window.goto(f"{scan}#plane=axial&at=50,0,0")
    first, canvas = picture_of(50), window.find(f"{MAIN_PANE} canvas")
    ActionChains(window.driver).scroll_from_origin(
        ScrollOrigin.from_element(canvas), 0, 120
    ).perform()
    second = picture_of(49)
    canvas.send_keys(Keys.PAGE_UP)
    assert len({first, second, picture_of(59)}) == 3

    window.tap("Viral pneumonia")
    window.press("Sign")
    window.shows("Released to the patient")


def test_a_patient_follows_their_page_and_sends_a_reading(window, demo):
    patient = demo.register()
    episode = patient["episode"]
    window.patient(demo.post("triage", f"episodes/{episode}/slip/")["code"], patient["birth_date"])
    window.find("body[data-connected]")
    demo.post("triage", f"episodes/{episode}/messages/", text="Rest, and drink.")
    window.shows("Rest, and drink.")

    window.press("Send a reading")
    window.fill(spo2="97", temperature="36,9")
    window.press("Send")
    (reading,) = demo.get("triage", f"home-readings/?episode={episode}")["results"]
    assert (reading["spo2"], float(reading["temperature"])) == (97, 36.9)


def test_a_list_says_when_its_line_is_cut_and_then_catches_up(window, demo):
    window.staff("triage")
    window.find("body[data-connected]")
    with window.line.failing(CUT):
        window.shows("No connection.")
        patient = demo.register()
        number, path = patient["record_number"], f"episodes/{patient['episode']}/observations/"
        demo.post("triage", path, consciousness="unresponsive")  # Which puts them on the first page
    window.until(lambda: "No connection." not in window.text())
    window.until(lambda: number in window.find("#list").get_property("textContent"))


def test_the_outbox_sends_each_set_once_and_a_patient_has_advice_with_no_line(window, demo):
    patient = demo.register()
    episode = patient["episode"]

    def charted(what, sign):
        rows = demo.get("triage", f"{what}/?episode={episode}")["results"]
        return sorted(row[sign] for row in rows)

    window.staff("triage", f"/episodes/{episode}/")
    for pulse, failure in enumerate([(CUT, BEFORE), (STALLED, DURING), (BAD_GATEWAY, AFTER)], 71):
        window.tap("Observations")
        with window.line.failing(*failure):
            window.fill(pulse=str(pulse))
            window.tap("Save")
            window.shows("Not sent yet", "#unsent")
        window.run("dispatchEvent(new Event('online'))")
        window.until(lambda: "Not sent yet" not in window.text("#unsent"))
    assert charted("observations", "pulse") == [71, 72, 73]

    window.patient(demo.post("triage", f"episodes/{episode}/slip/")["code"], patient["birth_date"])
    window.until(lambda: window.run(f"return ({HAS_KEPT_PAGE})()"))
    with window.line.failing(BAD_GATEWAY):
        window.goto("/my/")
        window.fill(spo2="85")
        window.tap("Send")
        window.shows("Tell the nurse now", "#advice")
    assert window.until(lambda: charted("home-readings", "spo2")) == [85]


# WebKitGTK has no web push.
@pytest.mark.parametrize("driver", ["firefox"], indirect=True)
def test_each_urgent_alert_is_a_new_one_and_no_routine_alert_takes_its_place(window):
    """Firefox is silent for a tag that it shows already. Only the push service is stood in for."""

    def alerts_after(body, urgent, leaving):
        push = json.dumps({"body": body, "url": "/", "urgent": urgent})
        with window.driver.context("chrome"):
            window.run(HAND_OVER_PUSH, f"{window.line.url}/", push)
        return window.until(lambda: set(shown := window.run(ALERTS)) == leaving and shown)

    window.staff("outsider", "/inbox/")
    assert window.run(ALERTS) == {}
    first = alerts_after("First", urgent=True, leaving={"First"})
    alerts_after("Routine", urgent=False, leaving={"First", "Routine"})
    second = alerts_after("Second", urgent=True, leaving={"Second", "Routine"})
    assert first["First"] != second["Second"]

    script = "return import('/static/js/device.js').then((device) => device.forgetPerson())"
    window.run(script)
    window.until(lambda: window.run(ALERTS) == {})
