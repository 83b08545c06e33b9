"""Forms under a browser's habits: Back, reload, a double tap, and a page that has gone stale."""

import time

from playwright.sync_api import expect

from tests.bad_line import AFTER, STALLED
from tests.browser.people import field, fill, open_row, press, shows


def test_a_refusal_stays_still_and_an_ended_session_clears_the_screen(people, demo):
    patient = demo.register(family_name="Onscreen")
    page = people.staff("triage")
    for path, status in (("/network/", 403), (f"/scans/{patient['id']}/", 404), ("/gone/", 404)):
        asked = []
        page.on("request", lambda request, asked=asked: asked.append(request.url))
        with page.expect_response("**/navigation/*"):
            assert page.goto(path).status == status
        for _ in range(2):
            with page.expect_response("**/navigation/*"):
                page.evaluate("dispatchEvent(new Event('online'))")
        assert asked.count(demo.url + path) == 1

    form = page.context.new_page()
    form.goto(f"/episodes/{patient['episode']}/observations/")
    page.goto(f"/episodes/{patient['episode']}/")
    for one in (page, form):
        one.wait_for_selector("body[data-connected]")
        expect(one.locator("body")).to_contain_text("ONSCREEN")
    page.context.clear_cookies(name="sessionid")
    for one in (page, form):
        one.evaluate("dispatchEvent(new Event('online'))")
        expect(one.get_by_label("Password")).to_be_visible()


def test_back_returns_to_the_results_and_a_reloaded_slip_still_works(people, demo):
    patient = demo.register()
    triage = people.staff("triage", "/patients/")
    triage.get_by_role("searchbox").fill(f"{patient['family_name']} {patient['birth_date']}")
    press(triage, "Search")
    assert patient["family_name"] not in triage.url
    for _ in range(2):
        open_row(triage, patient["family_name"].upper())
        assert triage.go_back().ok

    triage.goto(f"/episodes/{patient['episode']}/slip/")
    press(triage, "Make the slip")
    code = triage.locator(".code").inner_text()
    triage.reload()
    shows(triage, "Its code still works")
    shows(people.patient(code, patient["birth_date"]), "You are registered")


def test_back_to_the_answer_to_a_post_opens_its_form_and_claims_no_outage(people):
    admin = people.staff("admin", "/import/preview/")
    admin.wait_for_function("() => navigator.serviceWorker.controller")
    table = b"Facility,Team,Phone\nDemo General Hospital,Previewed,555 0100\n"
    field(admin, "file").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": table})
    press(admin, "Preview")
    admin.goto("/network/")
    admin.go_back()
    shows(admin, "Nothing is saved until you have seen the preview.")


def test_a_tick_confirms_one_chart_and_the_merger_chooses_the_episode(people, demo):
    duplicate, wrong, kept = demo.register(), demo.register(), demo.register()
    triage = people.staff("triage", f"/patients/{duplicate['id']}/merge/")
    tick = triage.get_by_label("Yes, that is the patient")
    fill(triage, record_number=wrong["record_number"], reason="Registered twice")
    press(triage, "Merge")
    tick.check()
    fill(triage, record_number=kept["record_number"])
    press(triage, "Merge")
    shows(triage, f"That number belongs to {kept['family_name'].upper()}")
    expect(tick).not_to_be_checked()

    expect(field(triage, "open_episode")).to_have_count(2)
    triage.get_by_role("radio", name=duplicate["record_number"]).check()
    tick.check()
    press(triage, "Merge")
    assert duplicate["episode"] in triage.url
    expect(triage.locator("#banner")).to_contain_text(kept["record_number"])


def test_a_double_tap_sends_the_sheet_with_an_allergy_charted_meanwhile(people, demo):
    episode = f"episodes/{demo.register()['episode']}/"
    triage = people.staff("triage", f"/{episode}")
    press(triage, "Refer")
    triage.get_by_label("COVID-19 team").check()
    fill(triage, reason="Hypoxia")
    shows(triage, "Draft saved.")
    version = demo.get("triage", episode)["version"]
    demo.post("triage", f"{episode}edit/", version=version, allergies="Penicillin")
    expect(triage.locator("#banner")).to_contain_text("Penicillin")

    triage.get_by_role("button", name="Send the referral").dblclick()
    sheet = triage.locator("section", has_text="The sheet as sent")
    expect(sheet).to_contain_text("Penicillin")
    expect(triage.get_by_text("The referral was sent.")).to_have_count(1)


def test_two_people_editing_keep_each_others_work_and_choose_where_they_differ(people, demo, hire):
    chart = f"/episodes/{demo.register()['episode']}/"
    first, second = (people.staff(one, f"{chart}edit/") for one in ("triage", hire("triage")))
    fill(first, allergies="Penicillin", diagnosis="Embolism")
    fill(second, allergies="Latex", condition="Breathless")
    press(first, "Save")
    press(second, "Save")
    expect(second.locator(".clash label")).to_contain_text(["Penicillin", "Latex", "Keep both"])
    second.get_by_label("Keep both").check()
    press(second, "Save")
    saved = demo.get("triage", chart[1:])
    assert saved["allergies"].splitlines() == ["Penicillin", "Latex"]
    assert (saved["diagnosis"], saved["condition"]) == ("Embolism", "Breathless")


def test_an_owner_replaced_while_typing_keeps_the_words_and_can_take_over(people, demo, hire):
    referral = f"/referrals/{demo.refer(demo.register()['episode'])['id']}/"
    owner, colleague = people.staff("team", referral), people.staff(hire("team"), referral)
    for step in ("Acknowledge", "Give advice"):
        press(owner, step)
    fill(owner, decision="Dexamethasone, and stay")
    for _ in range(2):
        press(colleague, "Take over")

    press(owner, "Send the advice")
    shows(owner, "Dr Second now owns this referral.")
    owner.get_by_label("Take it over, and go on").check()
    press(owner, "Send the advice")
    shows(colleague, "Dexamethasone, and stay")


def test_an_invitation_is_copied_where_it_cannot_be_shared_and_opens_for_its_person(people, demo):
    demo.post("admin", "users/", username="newcomer", name="Newcomer", role="admin")
    admin = people.staff(
        "admin", "/invitations/", permissions=["clipboard-read", "clipboard-write"]
    )
    admin.locator("p:has-text('@newcomer') + p + .actions").get_by_role("button").click()
    shows(admin, "The link is copied.")

    (newcomer := people.window()).goto(admin.evaluate("navigator.clipboard.readText()"))
    shows(newcomer, "newcomer")


def test_the_apis_page_leads_back(people):
    page = people.staff("triage", "/api/docs/")
    press(page, "Back to Lungline")
    assert page.url.endswith("/worklist/")


def test_a_refresh_does_not_cancel_a_slow_post_that_has_ended_the_session(people, line):
    page = people.staff("triage", "/worklist/")
    page.wait_for_selector("body[data-connected]")
    with line.failing(STALLED, AFTER):
        page.evaluate("""() => {
            const token = document.createElement("input");
            token.name = "csrfmiddlewaretoken";
            token.value = document.cookie.match(/csrftoken=([^;]+)/)[1];
            const form = document.body.appendChild(document.createElement("form"));
            Object.assign(form, { method: "post", action: "/demo/as/admin/" }).append(token);
            setInterval(() => dispatchEvent(new Event("stale")), 200);
            setTimeout(() => form.submit());
        }""")
        time.sleep(2)  # Meanwhile the page's refreshes are refused.
    page.wait_for_url(lambda url: "/worklist/" not in url.partition("?")[0])
    assert page.request.get("/api/v1/me/").json().get("username") == "admin"
