import re

import pytest
from playwright.sync_api import expect

from inference import Stage
from tests.browser.people import PHONE, fill, press, shows
from tests.browser.viewer import SIDE_MM, SIDE_PX, admit, at, choose, drag, is_showing
from tests.scans import phantom
from tests.server import eventually


@pytest.fixture(scope="module")
def admitted(demo):
    return admit(demo, Stage.EARLY, Stage.PROGRESSION)


def test_wheel_keys_pointer_and_ruler_read_the_scan_truly(people, admitted):
    page = people.staff("radiologist")
    page.goto(f"{admitted[1]}#plane=axial&at=50,0,0")
    is_showing(page, "axial 50 exact")
    page.mouse.move(*at(page, 85, 130))
    page.mouse.wheel(0, 100)
    is_showing(page, "axial 49 exact")
    page.locator("canvas").press("PageUp")
    is_showing(page, "axial 59 exact")
    hu = phantom(Stage.PROGRESSION).volume.hu[85, 130, 59]
    expect(page.locator(".frame .reading")).to_have_text(f"{hu} HU")

    choose(page, "Measure")
    drag(page, (100, 100), (164, 148))
    expect(page.locator(".frame .reading")).to_contain_text(f"{80 * SIDE_MM // SIDE_PX} mm")

    pictures = set()
    for label in ("Soft tissue", "Lobes", "Coronal", "Sagittal"):
        choose(page, label)
        is_showing(page, f"{label.lower() if label.endswith('al') else 'axial'} .* exact")
        pictures.add(page.locator("canvas").screenshot())
    assert len(pictures) == 4

    page.get_by_role("link", name="Left lower").first.click()
    place = people.demo.get("triage", admitted[1][1:])["result"]["lobes"]["LLL"]["place_zyx"]
    is_showing(page, f"axial {place[0]} exact")


def test_on_a_phone_fingers_scroll_and_zoom_without_waiting_for_the_network(people, admitted):
    page = people.staff("radiologist", viewport=PHONE)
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


def test_a_link_in_the_discussion_opens_the_very_slice_and_view(people, admitted):
    referral = f"/referrals/{people.demo.refer(admitted[0]['episode'])['id']}/"
    reader = people.staff("radiologist", admitted[1])
    reader.context.grant_permissions(["clipboard-read", "clipboard-write"])
    for label in ("Coronal", "Lobes", "Soft tissue"):
        choose(reader, label)
    for key in ("ArrowUp", "+"):
        reader.locator("canvas").press(key)
    is_showing(reader, "coronal 159 exact")
    reader.get_by_role("button", name="Copy a link to this view").click()
    shows(reader, "Link copied")
    link, seen = reader.evaluate("navigator.clipboard.readText()"), "e => e.toDataURL()"
    picture = reader.locator("canvas").evaluate(seen)
    reader.goto(referral)
    fill(reader, text=f"Look here: {link}")
    press(reader, "Post")

    team = people.staff("team", referral)
    press(team, "Open this view of the CT")
    is_showing(team, "coronal 159 exact")
    assert team.locator("canvas").evaluate(seen) == picture


IS_GREEN = """([x, y]) => {
  const canvas = document.querySelector("canvas");
  const at = [x * canvas.width, y * canvas.height];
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
    press(page, "Change since the last scan")
    expect(page.locator(".verdict")).to_have_text("Worse")
    page.get_by_role("slider").fill("30")
    expect(page.locator(".panes .number")).to_have_text(["31"] * 3)
    page.locator(".panes").hover()
    page.mouse.wheel(0, -100)
    expect(page.locator(".panes .number")).to_have_text(["32"] * 3)
