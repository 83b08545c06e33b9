"""An X-ray, from its request to the patient's page, with everyone at their own screen."""

import io
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect
from pydicom import uid
from pypdf import PdfReader

from tests.backend.pacs import archive
from tests.browser.people import PHONE, control, fill, open_row, press, shows
from tests.photographs import opened, photograph
from tests.scans import IDENTITY, encoded
from tests.server import Demo, eventually, free_port
from tests.xrays import COLUMNS, PIXEL_MM, ROWS, xray_dataset, xray_photograph

IMPRESSION = "Consolidation at both bases."


@pytest.fixture
def demo(empty_folder):
    with Demo.running(empty_folder(), "--no-samples") as running:
        yield running


def as_file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def add_xray(page, chart, chooser, file):
    page.goto(chart)
    press(page, "Add an X-ray")
    page.locator(chooser).set_input_files(file)
    page.wait_for_url("**/scans/*/")


def greys(film, source="large"):
    expect(film).to_have_attribute("data-shown", source)
    return np.asarray(opened(film.locator("canvas").screenshot()).convert("L"), float)


def drag(page, film, dx, dy):
    box = film.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + dx, y + dy, steps=2)
    page.mouse.up()


def use_the_viewer(page):
    film, earlier = page.locator(".film").all()
    first = greys(film)
    middle = np.s_[first.shape[0] // 4 : -first.shape[0] // 4, 200:-200]

    control(page, "Invert").click()
    assert abs(greys(film) + first - 255)[middle].mean() < 2
    control(page, "Invert").click()
    for _ in range(2):
        control(page, "Turn").click()
    assert abs(greys(film)[::-1, ::-1] - first)[middle].mean() < 3

    control(page, "Zoom in").click()
    page.get_by_label("Ruler").check()
    drag(page, film, 120, 160)
    box = film.bounding_box()
    px_per_pixel = 1.4 * min(box["width"] / COLUMNS, box["height"] / ROWS)
    expect(film.locator("output")).to_contain_text("mm")
    length_mm = float(film.locator("output").inner_text().split()[0])
    assert length_mm == pytest.approx(200 / px_per_pixel * PIXEL_MM, abs=1)

    control(page, "Make this the key image").click()
    expect(page.locator("#annotations .item")).to_contain_text(["Key image", f"{length_mm:g} mm"])
    drag(page, film, 40, 0)
    page.keyboard.press("Control+z")
    expect(page.locator("#annotations .item")).to_have_count(2)

    control(page, "Reset the view").click()
    page.get_by_label("Contrast", exact=True).check()
    drag(page, film, 0, 40)
    assert (first - greys(film, "greys"))[middle].mean() == pytest.approx(25.5, abs=3)

    page.get_by_label("Beside the earlier X-ray").check()
    page.get_by_label("Ruler").check()
    drag(page, earlier, 50, 0)
    shows(page, "This picture has no scale")
    assert greys(earlier).std() > 20
    assert film.bounding_box()["width"] == pytest.approx(earlier.bounding_box()["width"], abs=1)


def words_in(pdf):
    return " ".join(" ".join(p.extract_text() for p in PdfReader(io.BytesIO(pdf)).pages).split())


def test_an_xray_is_requested_read_and_signed_and_everyone_gets_it(people):
    demo = people.demo
    episode = demo.register(family_name="Zorrilla", given_name="Inés", record_number="R-100")[
        "episode"
    ]
    chart = f"/episodes/{episode}/"
    pacs = SimpleNamespace(ae_title="PACS", host="127.0.0.1", port=free_port())
    demo.add_peer("PACS", port=pacs.port, gets_results=True)

    triage = people.staff("triage", chart, PHONE)
    add_xray(triage, chart, "#camera", as_file("IMG_1.jpg", xray_photograph()))
    shows(triage, "must confirm that they are this patient's")
    assert greys(triage.locator(".film")).std() > 20
    triage.get_by_label("When the X-ray was taken").fill("2021-03-01T10:00")
    press(triage, "It is this patient's scan")
    triage.goto(chart)
    press(triage, "Request an X-ray")
    fill(triage, question="Still febrile")
    press(triage, "Request an X-ray")
    today = xray_dataset(AcquisitionDateTime=f"{datetime.now(UTC):%Y%m%d%H%M%S%z}")
    add_xray(triage, chart, "#files", as_file("chest.dcm", encoded(today)))
    shows(triage, "No model looks at an X-ray")
    scan = triage.url
    referral = f"/referrals/{demo.refer(episode)['id']}/"

    reader = people.staff("radiologist")
    reader.goto(scan)
    shows(reader, "Still febrile")
    use_the_viewer(reader)
    reader.get_by_label("Bacterial pneumonia").check()
    fill(reader, impression=IMPRESSION)
    reader.get_by_label("Release now").check()
    with archive(pacs, [uid.EncapsulatedPDFStorage, uid.Comprehensive3DSRStorage]) as received:
        press(reader, "Sign")
        expect(reader.locator(".verdict")).to_have_text("Bacterial pneumonia")
        eventually(lambda: sorted(received) == ["DOC", "SR"])

    shows(reader, "mm (Picture 1)")

    team = people.staff("team", "/board/", PHONE, has_touch=True)
    shows(team, "X-ray: Bacterial pneumonia, signed")
    open_row(team, "ZORRILLA")
    shows(team, IMPRESSION)
    press(team, "Send a photograph or PDF")
    with team.expect_file_chooser() as camera:
        control(team, "Take a photograph").click()
    camera.value.set_files(as_file("IMG_2.jpg", photograph()))
    fill(team, name="Last year's ECG")
    press(team, "Post")
    triage.goto(referral)
    for name in ("Key image", "Last year's ECG"):
        (picture := triage.get_by_alt_text(name)).scroll_into_view_if_needed()
        expect(picture).not_to_have_js_property("naturalWidth", 0)

    code = demo.post("triage", f"episodes/{episode}/slip/")["code"]
    patient = people.patient(code, str(IDENTITY.birth_date))
    expect(patient.locator(".result")).to_contain_text("Chest X-ray")
    expect(patient.locator(".result")).to_contain_text("Pneumonia, probably from bacteria")
    expect(patient.locator("main")).not_to_contain_text("CT")

    demo.post("triage", f"{referral[1:]}cancel/", decision="Better")
    demo.post("triage", f"episodes/{episode}/discharge/", summary="You had pneumonia.")
    letter = words_in(patient.request.get("/api/v1/my/letter.pdf").body())
    assert "Chest X-ray" in letter
    assert "Pneumonia, probably from bacteria" in letter
