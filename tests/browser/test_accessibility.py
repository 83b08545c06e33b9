"""Follow every link as every role, and check each kind of page that turns up."""

import os
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urljoin

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import resolve, reverse
from playwright.sync_api import expect

from tests.backend.routes import requests_served
from tests.browser.people import DESKTOP, PHONE, People, field, fill, press
from tests.hl7_messages import adt, critical_gas, pid
from tests.scans import IDENTITY, as_files, new_study, phantom_files, zipped
from tests.server import Demo, eventually, free_port

DEMO_URLS = "backend.config.demo_urls"
NOT_PAGES = {
    "demo-enter",
    "demo-start",
    "home",
    "patient",
    "health",
    "navigation",
    "reading-next",
    "meeting-view",
    "manifest",
    "service-worker",
    "set_language",
    "api-schema",
    "audit-export",
    "openid_connect_login",
    "openid_connect_callback",
    "openid_connect_logout",
    "failed-work-retry",
    "import-apply",
    "import-template",
    "mfa_download_recovery_codes",
}
# Pages of django-allauth that only an account with an authenticator, or none, can reach.
SECOND_FACTOR = {
    "mfa_authenticate",
    "mfa_reauthenticate",
    "mfa_deactivate_totp",
    "mfa_view_recovery_codes",
    "mfa_generate_recovery_codes",
}
# The plain action page with one button, which a failed job, a second member or a PACS brings out.
LONE_BUTTONS = {
    "scan-retry",
    "referral-take-over",
    "episode-pulls",
    "meeting-present",
    "team-meetings",
}
# What these lead to depends on the record, or on who looks.
HUBS = {"episode", "referral", "scan", "team", "episode-passes", "meetings", "tasks"}
UNLINKED = ["/accounts/logout/", "/accounts/inactive/", "/accounts/reauthenticate/", "/offline/"]
TARGETS = """[...document.querySelectorAll('a[href], form[action], [formaction]')]
    .map((element) => element.href ?? element.action ?? element.formAction)"""
VIOLATIONS = "axe.run({resultTypes: ['violations']}).then((found) => found.violations)"
SWAGGERS_OWN = {("api-docs", "heading-order"), ("api-docs", "region")}  # In that library's markup
FEWER_ENDPOINTS = """[...document.querySelectorAll('.opblock-tag-section')].slice(2)
    .forEach((section) => section.remove())"""
NARROW = {"width": 320, "height": 640}
GALLERY = os.environ.get("GALLERY")  # A folder for a picture of each page, in every look
LOOKS = [(DESKTOP, "light"), (NARROW, "dark")]
if GALLERY:
    LOOKS += [(PHONE, "light"), (DESKTOP, "dark")]
PARTS = """[...document.querySelectorAll('main *')].map((e) =>
    `${document.body.className} ${e.parentElement.classList} ${e.tagName} ${e.classList}`)"""
OVERFLOW = "document.documentElement.scrollWidth - innerWidth"


def sample_records(demo):
    """A patient in each state that brings out another page."""

    def referral(*moves):
        patient = demo.register()
        sent = demo.refer(patient["episode"])
        for move in moves:
            fields = {"decision": "Because"} if move == "decline" else {}
            demo.post(
                "triage" if move == "depart" else "team",
                f"referrals/{sent['id']}/{move}/",
                **fields,
            )
        return sent

    other = demo.team("Respiratory unit")
    asked = referral("acknowledge")
    demo.post("team", f"referrals/{asked['id']}/opinions/", team=other, question="ECMO?")
    demo.post("team", f"referrals/{asked['id']}/comments/", text="@triage, any allergies?")
    for moves in ("accept", "decline", "accept depart"):
        referral("acknowledge", *moves.split())
    arrived = referral("acknowledge", "accept", "depart", "arrive")
    demo.post("team", f"referrals/{arrived['id']}/hold-bed/", bed_kind="ward")
    demo.post("triage", f"episodes/{demo.register()['episode']}/referrals/")

    kept, duplicate, gone = demo.register(), demo.register(), demo.register()
    merge = {"record_number": kept["record_number"], "reason": "Twice", "is_right_chart": True}
    demo.post("triage", f"patients/{duplicate['id']}/merge/", **merge)
    demo.post("triage", f"episodes/{gone['episode']}/close/", outcome="home")
    demo.upload(kept["episode"], zipped(phantom_files(identity=replace(IDENTITY, sex="M"))))
    demo.upload(kept["episode"], b"Not a scan")

    two_series = new_study(part=slice(40, 43), PatientID=kept["record_number"], PatientName="")
    two_series[0].SeriesInstanceUID = "1.2.3"
    demo.upload(kept["episode"], zipped(as_files(two_series)))
    demo.add_peer("PACS", port=free_port())
    demo.add_system("HIS")
    for system in demo.get("admin", "systems/")["results"]:  # The crawl opens only one.
        demo.post("admin", f"systems/{system['id']}/codes/", code="K", meaning="potassium")
    demo.send_hl7(critical_gas(who=pid("Unknown")), adt("A04", pid("9^^^Elsewhere")))
    demo.dicomweb().store_instances(new_study(part=slice(1), PatientID="Unknown"))
    eventually(lambda: demo.get("triage", "arrivals/")["results"])

    ready = [s for s in demo.settled_scans() if s["result"] and not s["is_signed"]]
    demo.post("radiologist", f"scans/{ready[-1]['id']}/sign/", stage="progression", release=True)
    demo.post("radiologist", f"scans/{ready[1]['id']}/sign/", stage="other", critical_finding="X")
    eventually(lambda: demo.get("triage", "comparisons/")["results"][0]["result"])
    for spo2 in (95, 90):
        demo.post("patient", "home-readings/new/", spo2=spo2)
    demo.post("patient", "passes/carer/", carer_name="Fictional carer")
    emergency = {"record_number": kept["record_number"], "reason": "Arrested in our corridor"}
    demo.post("outsider", "grants/emergency/", facility=kept["facility"], **emergency)
    furnish_later(demo, arrived["episode"], ready[0])
    return [f"/episodes/{gone['episode']}/"]


def furnish_later(demo, on_ward, scan):
    demo.post("team", f"episodes/{on_ward}/cases/", question="Steroids?")
    # The second line's allergy leaves the first to be checked again.
    for name, allergies in (("Amoxicillin", "None known"), ("Heparin", "Penicillin")):
        line = {"name": name, "dose": "1 g", "allergies": allergies, "allergies_checked": True}
        demo.post("team", f"episodes/{on_ward}/medicines/", **line)
    demo.post("team", f"teams/{demo.team('COVID-19 team')}/meetings/")
    paper = {"data": {"name": "ECG"}, "files": {"file": b"%PDF-1.4"}}
    demo.request("team", "POST", f"episodes/{on_ward}/attachments/", **paper).raise_for_status()
    demo.post("nurse", "handovers/", taker=demo.get("team", "me/")["id"])
    demo.post("radiologist", f"scans/{scan['id']}/claim/")
    demo.post("triage", f"episodes/{scan['episode']}/ct-requests/", question="Again?")
    eventually(lambda: demo.get("triage", "recalls/")["results"])


def admit(demo):
    """A new patient in the care of the COVID-19 team, with a task. Returns both."""
    patient = demo.register()
    sent = demo.refer(patient["episode"])
    for move in ("accept", "arrive"):
        demo.post("team", f"referrals/{sent['id']}/{move}/")
    return patient, set_task(demo, patient["episode"])


def set_task(demo, episode):
    task = {"what": "Check the INR", "owner": demo.get("team", "me/")["id"]}
    due_at = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    return demo.post("team", f"episodes/{episode}/tasks/", due_at=due_at, **task)["id"]


def inspect_tasks_and_a_death(inspector, demo, doctor):
    patient, task = admit(demo)
    chart = f"/episodes/{patient['episode']}/"
    set_task(demo, patient["episode"])
    inspector.visit(doctor, f"/tasks/{task}/edit/")
    inspector.visit(doctor, f"/tasks/{task}/cancel/")
    inspector.send(doctor, reason="Not needed")
    inspector.visit(doctor, f"/tasks/{task}/reopen/")
    inspector.visit(doctor, f"{chart}close/")
    doctor.locator("[value=died]").check()
    inspector.check(doctor, again=True)
    inspector.send(doctor)
    call = doctor.locator("#summary [href$='/done/']").get_attribute("href")
    inspector.visit(doctor, call)


def inspect_a_return(inspector, people, doctor, triage):
    demo = people.demo
    patient, _task = admit(demo)
    path, plan = f"episodes/{patient['episode']}/", {"team": demo.team("COVID-19 team")}
    own, carers = (
        demo.post("team", f"{path}slip/", carer_name=name) for name in ("", "Fictional son")
    )
    phone = people.patient(own["code"], patient["birth_date"])
    speak_spanish(phone)
    demo.post("team", f"{path}discharge/", summary="A clot.", medicines="Warfarin", **plan)

    inspector.visit(phone, "/home-readings/new/")
    inspector.send(phone, spo2="86")
    doctor.goto(f"/{path}")
    answer, correct, withdraw = (
        doctor.locator(f"main [href$='/{slug}/']").get_attribute("href")
        for slug in ("answer", "correct", "withdraw")
    )
    inspector.visit(doctor, answer)
    inspector.send(doctor, answer="Rang twice")  # It asks whether they were reached.
    field(doctor, "reached").last.check()
    inspector.send(doctor)
    inspector.visit(doctor, "/tasks/")
    inspector.visit(doctor, withdraw)
    inspector.visit(doctor, correct)
    inspector.send(doctor, medicines="No warfarin")
    inspector.visit(phone, "/my/")
    inspector.visit(phone, "/my/messages/")

    triage.goto(f"/patients/{patient['id']}/episodes/")
    inspector.send(triage)
    second = triage.url
    inspector.visit(phone, "/my/")
    inspector.visit(triage, f"{second}passes/")
    inspector.visit(triage, f"/passes/{carers['id']}/confirm/")
    inspector.visit(triage, f"{second}discharge/")
    inspector.send(triage, summary="A bleed.")
    expect(field(triage, "ends_plan")).to_be_visible()


def inspect_a_merge(inspector, demo, triage):
    kept, duplicate = demo.register(), demo.register()
    path = f"episodes/{duplicate['episode']}/"
    demo.post(
        "triage", f"{path}edit/", version=demo.get("triage", path)["version"], ceiling="comfort"
    )
    triage.goto(f"/patients/{duplicate['id']}/merge/")
    inspector.send(triage, record_number=kept["record_number"], reason="Twice")
    expect(field(triage, "ceiling")).to_have_count(2)
    field(triage, "is_right_chart").check()
    inspector.send(triage)
    inspector.visit(triage, triage.locator("main [href$='/undo/']").get_attribute("href"))


def inspect_changes_of_staff(inspector, demo, doctor, admin):
    """It comes last, because it empties a team and ends the doctor's shift."""
    coming, unit = demo.register(), demo.team("Respiratory unit")
    demo.post("team", f"referrals/{demo.refer(coming['episode'])['id']}/accept/")
    inspector.visit(doctor, f"/episodes/{coming['episode']}/")  # Nobody has said that they left.
    expect(doctor.locator("main [action$='/arrive/']")).to_be_visible()

    sent = demo.refer(demo.register()["episode"], team="Respiratory unit")
    for move in ("accept", "arrive"):
        demo.post("outsider", f"referrals/{sent['id']}/{move}/")
    admin.goto(f"/teams/{unit}/")
    inspector.visit(admin, admin.locator("main [href$='/remove/']").get_attribute("href"))
    inspector.send(admin)
    field(admin, "leaves_nobody").check()
    inspector.send(admin)

    inspector.visit(doctor, "/handovers/new/")
    expect(doctor.locator(".in-hand li").first).to_be_attached()
    inspector.visit(doctor, "/shifts/end/")
    inspector.send(doctor)
    inspector.visit(doctor, "/shifts/start/")


def speak_spanish(page):
    """Its words are the longer, so it is the harder to fit."""
    page.context.add_cookies(
        [{"name": "django_language", "value": "es", "url": urljoin(page.url, "/")}]
    )


def route_of(page):
    return resolve(re.sub(r"^http://[^/]+|[?#].*", "", page.url), DEMO_URLS).url_name


class Inspector:
    def __init__(self):
        self.axe, self.problems, self.routes = Axe(), [], set()
        self.parts, self.checked, self.shots = set(), set(), 0

    def crawl(self, page, starts):
        """Visit every record's own page, and one page of each other kind."""
        queue, queued = list(starts), set(starts)
        speak_spanish(page)
        while queue:
            path = queue.pop(0)
            name = resolve(path, DEMO_URLS).url_name
            is_hub = name in HUBS
            if name in NOT_PAGES - {"home", "patient"} or (name in self.routes and not is_hub):
                continue
            assert page.goto(path).ok, path
            self.routes |= {name} - {"home"}
            self.check(page)
            for target in page.evaluate(TARGETS):
                found = re.fullmatch(r"http://127\.0\.0\.1:\d+(/(?!api/v1)[^?#]*)", target)
                if found and found[1] not in queued:
                    queued.add(found[1])
                    queue.append(found[1])

    def visit(self, page, path):
        """A page in a state that the crawl does not come to."""
        assert page.goto(path).ok, path
        self.routes.add(route_of(page))
        self.check(page, again=True)

    def send(self, page, **values):
        """Post the page's form, and check what comes back."""
        fill(page, **values)
        with page.expect_navigation():
            page.locator("main button.primary").click()
        self.check(page, again=True)

    def check(self, page, again=False):
        """axe is slow. It sees each kind of page once, and in every look those with a new part."""
        route = route_of(page)
        if route == "api-docs":
            page.wait_for_selector(".opblock")
            page.evaluate(FEWER_ENDPOINTS)
        parts = set(page.evaluate(PARTS))
        looks = LOOKS if GALLERY or parts - self.parts else LOOKS[1:]
        if route in self.checked and not (again or parts - self.parts):
            return
        self.parts, self.checked = self.parts | parts, self.checked | {route}
        page.evaluate(self.axe.axe_script)
        for viewport, scheme in looks:
            page.set_viewport_size(viewport)
            page.emulate_media(color_scheme=scheme)
            self.look(page, route)
            self.problems += [
                (route, viewport["width"], scheme, violation["id"], violation["nodes"][0]["html"])
                for violation in page.evaluate(VIOLATIONS)
                if (route, violation["id"]) not in SWAGGERS_OWN
            ]
            if page.evaluate(OVERFLOW) > 0:
                self.problems.append((route, viewport["width"], "scrolls sideways"))

    def look(self, page, route):
        if GALLERY:
            name = f"{route}-{page.viewport_size['width']}-{self.shots}.png"
            page.screenshot(path=Path(GALLERY, name), full_page=True)
            self.shots += 1


@pytest.fixture
def people(browser, demo_folder):
    with Demo.running(demo_folder()) as demo:
        yield People(browser, demo)


def test_no_page_has_a_finding_on_a_phone_or_a_desktop(people):
    demo, inspector = people.demo, Inspector()
    closed = sample_records(demo)
    meeting = f"/meetings/{demo.get('team', 'meetings/')['results'][0]['id']}/"
    invited = demo.post("admin", "users/", username="invited", name="Invited", role="admin")
    (stranger := people.window()).goto("/open/")
    inspector.crawl(stranger, ["/accounts/login/", "/open/", invited["invitation"]])
    for slip in (demo.accounts["patient"], demo.accounts["carer"]):
        inspector.routes.discard("portal")
        inspector.crawl(people.patient(slip["code"], slip["birth_date"]), ["/"])
    stranger.goto("/demo/")
    press(stranger, "Empiece aquí")
    inspector.check(stranger)
    staff = {}
    for role in ("radiologist", "team", "outsider", "admin"):
        staff[role] = people.staff(role)
        inspector.crawl(staff[role], ["/", meeting] if role == "team" else ["/"])
    triage = people.staff("triage")
    inspector.crawl(triage, ["/", "/patients/new/", "/patients/unknown/", *closed, *UNLINKED])
    inspector.crawl(triage, ["/notifications/clear/"])  # Offered only while something is unread

    chart = f"/episodes/{demo.register()['episode']}/"
    inspector.visit(triage, f"{chart}lab-results/")
    inspector.visit(triage, f"{chart}scale-1/")
    inspector.routes.discard("arrivals")  # Only triage sees the messages there.
    inspector.crawl(triage, [reverse("arrivals")])

    # What only a post shows: a form's errors, a slip and a new token.
    for path, values in (
        ("/patients/new/", {}),
        (f"{closed[0]}slip/", {}),
        ("/tokens/new/", {"name": "Test"}),
        ("/patients/", {"q": "fictional"}),
    ):
        triage.goto(path)
        inspector.send(triage, **values)

    inspect_tasks_and_a_death(inspector, demo, staff["team"])
    inspect_a_return(inspector, people, staff["team"], triage)
    inspect_a_merge(inspector, demo, triage)
    inspect_changes_of_staff(inspector, demo, staff["team"], staff["admin"])

    pages = {name for name, _ in requests_served() if not name.startswith("api:")}
    unvisited = pages - NOT_PAGES - SECOND_FACTOR - LONE_BUTTONS - inspector.routes
    findings = [*inspector.problems, *people.faults, *unvisited]
    assert not findings, "\n".join(map(str, findings))
