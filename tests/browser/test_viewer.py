import re

import pytest
from playwright.sync_api import expect

from inference import Stage
from tests.browser.people import PHONE, field, fill, press, shows
from tests.browser.viewer import SIDE_MM, SIDE_PX, admit, at, canvas, choose, drag, is_showing, pane
from tests.scans import phantom
from tests.server import eventually


@pytest.fixture(scope="module")
def admitted(demo):
    return admit(demo, Stage.EARLY, Stage.PROGRESSION)


def test_wheel_keys_and_pointer_read_the_scan_truly(people, admitted):
    page = people.staff("radiologist")
    page.goto(f"{admitted[1]}#plane=axial&at=50,0,0")
    is_showing(page, "axial 50 exact")
    page.mouse.move(*at(page, 85, 130))
    page.mouse.wheel(0, 100)
    is_showing(page, "axial 49 exact")
    canvas(page).press("PageUp")
    is_showing(page, "axial 59 exact")
    hu = phantom(Stage.PROGRESSION).volume.hu[85, 130, 59]
    expect(pane(page).locator(".reading")).to_have_text(f"{hu} HU")

    levels = pane(page).locator(".levels")
    drag(page, (100, 100), (120, 110), button="right")
    expect(levels).not_to_have_text("-600 / 1500")
    for key in "2+p":
        page.keyboard.press(key)
    expect(levels).to_have_text("40 / 400")
    drag(page, (144, 144), (180, 144))
    expect(page).to_have_url(re.compile(r"centre=0\.41\d,0\.5&zoom=1\.5"))
    for key in "0q":
        page.keyboard.press(key)
    expect(levels).to_have_text("-600 / 1500")

    page.mouse.click(*at(page, 200, 120))
    for role, shown in (("second", "coronal 120 exact"), ("third", "sagittal 200 exact")):
        expect(pane(page, role)).to_have_attribute("data-shown", shown)
    canvas(page, "second").hover()
    page.mouse.wheel(0, -100)
    expect(pane(page, "second")).to_have_attribute("data-shown", "coronal 121 exact")

    pictures = set()
    for label in ("Soft tissue", "Lobes", "Coronal", "Sagittal"):
        choose(page, label)
        page.evaluate("new Promise(requestAnimationFrame)")
        is_showing(page, f"{label.lower() if label.endswith('al') else 'axial'} .* exact")
        pictures.add(canvas(page).screenshot())
    assert len(pictures) == 4

    page.get_by_role("link", name="Left lower").first.click()
    place = people.demo.get("triage", admitted[1][1:])["result"]["lobes"]["LLL"]["place_zyx"]
    is_showing(page, f"axial {place[0]} exact")


def test_on_a_phone_fingers_scroll_and_zoom_without_waiting_for_the_network(people, admitted):
    page = people.staff("radiologist", viewport=PHONE, has_touch=True)
    page.route("**/voxels*", lambda route: None)  # Never answered
    page.goto(f"{admitted[1]}#at=40,0,0")
    is_showing(page, "axial 40 rough")
    tools, (x, y) = page.context.new_cdp_session(page), at(page, 144, 144)

    def touch(*moments):
        for kind, fingers in zip(
            ("touchStart", "touchMove", "touchEnd"), (*moments, []), strict=True
        ):
            points = [{"x": x + dx, "y": y + dy, "id": n} for n, (dx, dy) in enumerate(fingers)]
            tools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    touch([(0, 0)], [(0, -52)])
    is_showing(page, "axial 50 rough")
    touch([(-30, 0), (30, 0)], [(-60, 0), (60, 0)])
    expect(page).to_have_url(re.compile(r"at=50,.*zoom=2&"))

    choose(page, "Window")
    touch([(0, 0)], [(40, 20)])
    expect(pane(page).locator(".levels")).to_have_text("-540 / 1660")
    page.get_by_role("button", name="Reset the window and zoom").click()  # A fling eats a tap.
    expect(pane(page).locator(".levels")).to_have_text("-600 / 1500")
    expect(page).to_have_url(re.compile("zoom=1&"))
    page.unroute_all(behavior="ignoreErrors")
    page.reload()
    is_showing(page, "axial 50 exact")
    page.touchscreen.tap(*at(page, 144, 144))
    near = phantom(Stage.PROGRESSION).volume.hu[143:146, 143:146, 50]
    expect(pane(page).locator(".reading")).to_have_text(
        re.compile("|".join(f"^{hu} HU" for hu in near.flat))
    )


def test_distances_a_key_image_and_words_follow_the_reader_to_another_desk(people, demo):
    _, url = admit(demo, Stage.EARLY)
    page = people.staff("radiologist")
    page.goto(f"{url}#at=50,0,0")
    is_showing(page, "axial 50 exact")
    page.keyboard.press("r")
    drag(page, (100, 100), (164, 148))
    drag(page, (100, 100), (100, 120))
    for key in "mk":
        page.keyboard.press(key)
    expect(pane(page).locator(".name")).to_have_text("Axial · MIP 10 mm")
    page.get_by_role("button", name="Remove").last.click()
    field(page, "findings").press_sequentially("A mass")  # Which holds the viewer's keys
    is_showing(page, "axial 50 exact")
    shows(page, "Draft saved.")
    assert page.evaluate("Object.keys(sessionStorage).filter((key) => key.includes('/'))") == []

    elsewhere, length = people.staff("radiologist", url), f"{80 * SIDE_MM // SIDE_PX} mm"
    expect(elsewhere.locator("#annotations a")).to_have_text(
        ["Key image (Axial 51)", f"{length} (Axial 51)"]
    )
    press(elsewhere, "Sign")
    shows(elsewhere, "A mass")
    elsewhere.get_by_role("link", name=f"{length} (Axial, slice 51)").click()
    is_showing(elsewhere, "axial 50 exact")
    key = elsewhere.get_by_alt_text("Key image")
    expect(key).to_have_js_property("naturalWidth", 640)


def test_a_link_in_the_discussion_opens_the_very_slice_and_view(people, admitted):
    referral = f"/referrals/{people.demo.refer(admitted[0]['episode'])['id']}/"
    reader = people.staff("radiologist", admitted[1])
    reader.context.grant_permissions(["clipboard-read", "clipboard-write"])
    for label in ("Coronal", "Lobes", "Soft tissue"):
        choose(reader, label)
    for key in ("ArrowUp", "+"):
        canvas(reader).press(key)
    is_showing(reader, "coronal 159 exact")
    reader.get_by_role("button", name="Copy a link to this view").click()
    shows(reader, "Link copied")
    link, seen = reader.evaluate("navigator.clipboard.readText()"), "(viewer) => viewer.state"
    view = reader.locator("slice-viewer").evaluate(seen)
    reader.goto(referral)
    fill(reader, text=f"Look here: {link}")
    press(reader, "Post")

    team = people.staff("team", referral)
    press(team, "Open this view of the scan")
    is_showing(team, "coronal 159 exact")
    assert team.locator("slice-viewer").evaluate(seen) == view


IS_GREEN = """([x, y]) => {
  const canvas = document.querySelector("canvas");
  const side = Math.min(canvas.width, canvas.height);
  const at = [canvas.width / 2 + (x - 0.5) * side, canvas.height / 2 + (y - 0.5) * side];
  const [red, green] = canvas.getContext("2d").getImageData(...at, 1, 1).data;
  return green > red + 40;
}"""


def test_painting_moves_the_measurements_survives_a_lost_connection_and_can_be_undone(people, demo):
    _, url = admit(demo, Stage.NONE)
    page = people.staff("radiologist")
    page.goto(f"{url}#at=55,0,0")
    is_showing(page, "axial 55 exact")
    fill(page, findings="Typed before painting")
    consolidation = page.get_by_role("row", name=re.compile("^Consolidation")).locator("td").first
    expect(consolidation).to_have_text("0.0%")

    choose(page, "Consolidation")
    page.get_by_label("Brush").fill("40")
    page.context.set_offline(True)
    drag(page, (85, 110), (85, 170))
    shows(page, "Not saved yet")
    page.context.set_offline(False)
    expect(consolidation).to_have_text(re.compile(r"0\.[2-5]%"))
    shows(page, "Marks corrected by")

    page.get_by_role("button", name="Undo").click()
    expect(consolidation).to_have_text("0.0%")
    shows(page, "Saved, and measured again.")

    choose(page, "Fluid")
    drag(page, (85, 110), (85, 170))
    fluid = page.get_by_role("row", name=re.compile("^Pleural fluid")).locator("td")
    expect(fluid).to_have_text([re.compile(r"^1\d$"), re.compile(r"^1\d$"), "0"])
    is_showing(page, "axial 55 exact")
    page.wait_for_function(IS_GREEN, arg=[85 / SIDE_PX, 140 / SIDE_PX])
    press(page, "Sign")
    shows(page, "Pleural fluid: right 1")
    shows(page, "Typed before painting")
    shows(page, "Released to the patient")


def test_two_scans_scroll_together_beside_their_heat_map(people, admitted):
    scan = admitted[1].split("/")[2]
    eventually(
        lambda: people.demo.get("triage", f"comparisons/?scan={scan}")["results"][0]["result"]
    )
    page = people.staff("triage", admitted[1])
    choose(page, "Earlier scan")
    page.get_by_role("slider", name="Slice").fill("40")
    expect(pane(page, "earlier")).to_have_attribute("data-shown", "axial 40 exact")
    press(page, "Change since the last scan")
    expect(page.locator(".verdict")).to_have_text("Worse")
    page.get_by_role("slider").fill("30")
    expect(page.locator(".triptych .number")).to_have_text(["31"] * 3)
    page.locator(".triptych").hover()
    page.mouse.wheel(0, -100)
    expect(page.locator(".triptych .number")).to_have_text(["32"] * 3)
