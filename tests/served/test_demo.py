"""The demo's page of roles, which signs in with no password, and the scans that it is given."""

import re
from html import unescape

import requests

from backend.demo.roles import PARTS
from tests.server import Demo

CARD = re.compile(r'<form method="post"\s+action="(/demo/as/\w+/)"(.*?)</form>', re.DOTALL)


def visitor(demo):
    session = requests.Session()
    assert session.get(demo.url).url == f"{demo.url}/demo/"
    return session


def press(session, url, **fields):
    return session.post(url, {"csrfmiddlewaretoken": session.cookies["csrftoken"]} | fields)


def test_one_click_opens_each_role_and_each_feature(demo_folder):
    with Demo.running(demo_folder()) as demo:
        session, shown = visitor(demo), ""
        cards = CARD.findall(session.get(f"{demo.url}/demo/").text)
        assert {action.split("/")[3] for action, _ in cards} == set(demo.accounts)
        for (action, card), part in zip(cards, PARTS, strict=True):
            assert press(session, demo.url + action).ok
            assert session.get(f"{demo.url}/api/v1/me/").json()["username"] == part.username
            pages = re.findall(r'name="next" value="([^"]+)"', card)
            lacks_real_scan = part.username == "radiologist"
            assert len(pages) == len(part.features) - lacks_real_scan
            for page in pages:
                opened = press(session, demo.url + action, next=page)
                assert (opened.status_code, opened.url) == (200, demo.url + page)
                shown += unescape(opened.text)

        charts = demo.get("triage", "patients/")["results"]
        (twin,) = (one for one in charts if one["record_number"] == "DEMO-1009")
        merge = {"record_number": "DEMO-1008", "reason": "Twice", "is_right_chart": True}
        demo.post("triage", f"patients/{twin['id']}/merge/", **merge)
        assert "Merge two charts" not in session.get(f"{demo.url}/demo/").text
    for story in (
        "Low-dose CT for the nodule",
        "Letter from the family doctor",
        "Dexamethasone for ten days",
        "Is this all pneumonia",
        "Would you take her",
        "May she take her usual tablets",
        "DEMO-1030",
    ):
        assert story in shown


def test_a_role_leads_only_to_this_server(demo):
    for page in ("//example.org/", "https://example.org/", "account_logout"):
        opened = press(visitor(demo), f"{demo.url}/demo/as/triage/", next=page)
        assert opened.url == f"{demo.url}/worklist/"


def test_no_role_is_given_through_a_proxy_to_another_site_or_of_a_new_account(demo, hire):
    session, me = visitor(demo), f"{demo.url}/api/v1/me/"
    assert session.post(f"{demo.url}/demo/as/admin/").status_code == 403
    press(session, f"{demo.url}/demo/as/{hire('triage')}/")
    for header in ("X-Forwarded-For", "X-Real-IP", "Forwarded"):
        session.headers = {header: "192.0.2.7"}
        assert session.get(demo.url).url == f"{demo.url}/accounts/login/"
        press(session, f"{demo.url}/demo/as/admin/")
        press(session, f"{demo.url}/demo/start/")
    assert session.get(me).status_code == 401


def test_starting_twice_admits_one_patient_and_only_the_phones_port_becomes_them(demo):
    session = visitor(demo)
    first, second = (press(session, f"{demo.url}/demo/start/") for _ in range(2))
    assert first.url == second.url
    phone = re.search(r'src="(http://[^"]+)(/demo/phone/[^"]+)"', second.text)
    assert session.get(demo.url + phone[2]).status_code == 404
    assert session.get(phone[1] + phone[2]).url == f"{phone[1]}/my/"
    assert session.get(f"{phone[1]}/api/v1/me/").json()["role"] == "patient"
    assert session.get(f"{demo.url}/api/v1/me/").json()["role"] == "radiologist"


def test_a_real_scan_joins_the_stories_with_a_chart_that_matches_it(data, demo_folder):
    with Demo.running(demo_folder(), "--scans", data / "dicom" / "covid-mild") as demo:
        real, *samples = demo.settled_scans()
        assert f"/scans/{real['id']}/" in requests.get(f"{demo.url}/demo/").text
        chart = demo.get("triage", f"episodes/{real['episode']}/")
        assert demo.get("triage", "comparisons/")["results"][0]["result"]
    assert (real["identity_check"], real["result"]["stage"]) == ("matched", "early")
    assert len(samples) == 6
    assert "The scan is real" in chart["condition"]
    assert chart["news2"]
    assert "Invalid value" not in demo.log.read_text()  # pydicom quotes this scan's odd UIDs.
