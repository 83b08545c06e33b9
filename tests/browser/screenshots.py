"""Make the pictures in the guides, from the demo and its synthetic phantoms."""

import io
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from tests.browser.people import PHONE, People, chromium, press
from tests.server import Demo


def take(people, folder):
    def save(page, name, **options):
        page.wait_for_load_state("networkidle")
        picture = Image.open(io.BytesIO(page.screenshot(**options))).convert("RGB")
        picture.quantize(256, dither=Image.Dither.NONE).save(folder / f"{name}.png", optimize=True)

    people.demo.settled_scans()
    radiologist = people.staff("radiologist")
    radiologist.get_by_role("link", name="NÚÑEZ, Elena").last.click()
    radiologist.wait_for_selector("[data-shown$=exact]")
    radiologist.get_by_role("link", name="Change since the last scan").wait_for()
    save(radiologist, "radiologist-scan")
    press(radiologist, "Sign")
    press(radiologist, "Change since the last scan")
    save(radiologist, "radiologist-change")

    triage = people.staff("triage")
    save(triage, "triage-worklist", clip={"x": 0, "y": 0, "width": 1280, "height": 620})
    press(triage, "NÚÑEZ, Elena (fictional)")
    save(triage, "triage-chart")

    save(people.staff("team", viewport=PHONE), "team-board")
    team = people.staff("team")
    press(team, "HADDAD, Samir (fictional)")
    press(team, "Acknowledge")
    save(team, "team-referral")

    slip = people.demo.accounts["patient"]
    save(people.patient(slip["code"], slip["birth_date"]), "patient-page", full_page=True)
    save(people.staff("admin"), "admin-network")


if __name__ == "__main__":
    (out := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as data, Demo.running(Path(data)) as demo, chromium() as browser:
        take(People(browser, demo), out)
