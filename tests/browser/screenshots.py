"""Make the pictures in the guides, from the demo and its synthetic phantoms."""

import io
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from tests.browser.people import DESKTOP, PHONE, People, chromium, control, open_row, press, shows
from tests.browser.viewer import diagnose
from tests.server import Demo


def take(people, folder):
    def save(page, name, state="networkidle"):
        page.wait_for_load_state(state)
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        picture.quantize(256, dither=Image.Dither.NONE).save(folder / f"{name}.png", optimize=True)

    people.demo.settled_scans()
    (comparison,) = people.demo.get("triage", "comparisons/")["results"]
    radiologist = people.staff("radiologist", f"/scans/{comparison['scan']}/")
    radiologist.wait_for_selector("[data-role=third][data-shown$=exact]")
    radiologist.get_by_role("link", name="Change since the last scan").wait_for()
    diagnose(radiologist, "Viral pneumonia")
    save(radiologist, "radiologist-scan")
    press(radiologist, "Sign")
    press(radiologist, "Change since the last scan")
    save(radiologist, "radiologist-change")

    triage = people.staff("triage", viewport=PHONE)
    save(triage, "triage-worklist")
    open_row(triage, "NÚÑEZ")
    control(triage, "Observations").click()
    triage.keyboard.type("24" + "93" + "118" + "74" + "104" + "38.4")
    save(triage, "triage-observations")
    triage.set_viewport_size(DESKTOP)
    triage.reload()
    triage.wait_for_selector("#beside .row")
    save(triage, "triage-chart")

    save(people.staff("team", viewport=PHONE, color_scheme="dark"), "team-board")
    open_row(team := people.staff("team"), "HADDAD")
    team.wait_for_selector("#beside .row")
    save(team, "team-referral")

    slip = people.demo.accounts["patient"]
    patient = people.patient(slip["code"], slip["birth_date"])
    patient.set_viewport_size(PHONE | {"height": 1500})
    save(patient, "patient-page")
    save(people.staff("admin"), "admin-network")

    (newcomer := people.window()).goto("/")
    press(newcomer, "Start here")
    control(newcomer, "Send the sample CT").click()
    control(newcomer, "Open the scan").click()
    diagnose(reader := newcomer.frame("radiologist"), "Viral pneumonia")
    control(reader, "Sign").click()
    shows(newcomer, "The patient has her result")
    shows(phone := newcomer.frame("phone"), "pneumonia")
    reader.wait_for_selector("[data-role=third][data-shown$=exact]")
    phone.locator("main svg:has(defs)").scroll_into_view_if_needed()
    save(newcomer, "start-here", state="load")


if __name__ == "__main__":
    (out := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as data, Demo.running(Path(data)) as demo, chromium() as browser:
        take(People(browser, demo), out)
