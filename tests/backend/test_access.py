import csv
import logging
import re
import time
from datetime import timedelta

import pytest
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.contrib.sessions.models import Session
from django.db import IntegrityError, transaction
from django.test import Client
from django.utils import timezone

from backend.accounts.models import Membership
from backend.audit.models import AuditEntry
from backend.config.logs import PrivateFormatter
from backend.patients.models import Grant
from tests.backend.factories import PASSWORD


def sign_in(client, password=PASSWORD, username="Triage"):
    return client.post("/accounts/login/", {"login": username, "password": password}, follow=True)


def totp(secret, step=0):
    return format_hotp_value(hotp_value(secret, int(time.time()) // 30 + step))


def secret_on(page):
    return re.search(r"secret=([A-Z2-7]{32})", page.text)[1]


def test_staff_must_set_up_totp_and_then_give_a_code(world, settings):
    settings.REQUIRE_TOTP = True
    client = Client()
    enrol = sign_in(client)
    assert enrol.request["PATH_INFO"] == "/accounts/2fa/totp/activate/"
    assert client.get("/api/v1/patients/").status_code == 302
    secret = secret_on(enrol)
    client.post("/accounts/2fa/totp/activate/", {"code": totp(secret)})
    assert "ZORRILLA" in client.get("/worklist/").text

    client = Client()
    assert sign_in(client).request["PATH_INFO"] == "/accounts/2fa/authenticate/"
    assert client.get("/worklist/").status_code == 302
    assert (
        "ZORRILLA"
        in client.post("/accounts/2fa/authenticate/", {"code": totp(secret, 1)}, follow=True).text
    )
    assert "Your care" in world.slip().page("/my/")


def test_the_next_person_can_leave_a_colleagues_prompt_for_a_code(world, settings):
    settings.REQUIRE_TOTP = True
    first, client = Client(), Client()
    secret = secret_on(sign_in(first))
    first.post("/accounts/2fa/totp/activate/", {"code": totp(secret)})
    assert "Sign in as someone else" in sign_in(client).text

    assert "Staff sign-in" in client.post("/accounts/logout/", follow=True).text
    client.post("/accounts/2fa/authenticate/", {"code": totp(secret, 1)})
    assert client.get("/worklist/").status_code == 302


def test_five_wrong_passwords_lock_that_account_alone(world):
    for _ in range(5):
        sign_in(Client(), "wrong")
    assert "Too many failed" in sign_in(Client()).text
    assert "Board" in sign_in(Client(), username="team").text


def test_resetting_a_sign_in_ends_its_lock_out(world):
    for _ in range(5):
        sign_in(Client(), "wrong")
    world.admin.post(f"users/{world.triage.user.pk}/reset/", password="another long password")
    assert "Worklist" in sign_in(Client(), "another long password").text


def test_a_refusals_page_names_nothing_to_fetch_again(world):
    assert 'data-topic="*"' in world.triage.page("/worklist/")
    for url, status in (("/network/", 403), (f"/episodes/{world.home.pk}/", 404), ("/no/", 404)):
        refused = world.triage.browser.get(url)
        assert refused.status_code == status
        assert 'class="page" data-topic=""' in refused.text


def test_a_page_that_only_refreshes_itself_does_not_keep_its_session_alive(world):
    client = Client()
    sign_in(client)
    session = client.session
    assert session.get_expiry_age() == 30 * 60
    session["active_at"] = 0
    session.save()
    stored, soon = (
        Session.objects.filter(pk=session.session_key),
        timezone.now() + timedelta(minutes=1),
    )
    stored.update(expire_date=soon)

    client.get("/worklist/", headers={"X-Lungline-Background": "1"})
    assert stored.get().expire_date == soon
    client.get("/worklist/")
    assert stored.get().expire_date > soon + timedelta(minutes=25)
    stored.update(expire_date=timezone.now())
    assert client.get("/worklist/").status_code == 302


@pytest.mark.parametrize("path", ["/worklist/", "/navigation/", "/offline/", "/api/v1/me/"])
def test_a_late_request_from_an_ended_session_leaves_the_next_sign_in_alone(world, path):
    """It was on its way from another tab, and its answer's cookies would replace the new ones."""
    browser, other_tab = world.triage.browser, Client()
    other_tab.cookies["sessionid"] = browser.cookies["sessionid"].value
    assert browser.post("/accounts/logout/").cookies["sessionid"].value == ""

    assert "sessionid" not in other_tab.get(path).cookies
    assert other_tab.get("/api/v1/me/").status_code == 401


def test_a_revoked_token_stops_working(world):
    issued = world.triage.post("tokens/", name="Ward tablet")
    tablet = Client(headers={"Authorization": f"Bearer {issued['secret']}"})
    assert tablet.get("/api/v1/me/").json()["username"] == "triage"
    assert world.triage.get(f"tokens/{issued['id']}/")["secret"] == ""
    world.triage.post(f"tokens/{issued['id']}/revoke/")
    assert tablet.get("/api/v1/me/").status_code == 401


def test_leaving_a_team_or_the_staff_ends_access_at_once(world):
    world.refer()
    world.admin.post(f"memberships/{Membership.objects.get(user=world.lead.user).pk}/remove/")
    assert not world.lead.sees(world.episode)
    world.admin.post(f"users/{world.team.user.pk}/remove/")
    assert world.team.api.get("/api/v1/me/").status_code == 401
    assert world.team.browser.get("/board/").status_code == 302
    assert world.admin.attempt(f"users/{world.admin.user.pk}/remove/").status_code == 403


def test_an_administrator_builds_a_team_that_can_take_a_referral(world):
    admin = world.admin
    facility = admin.post(
        "facilities/", name="South", time_zone="america/new york", phone="1", emergency_number="911"
    )
    team = admin.post("teams/", facility=facility["id"], name="Chest", phone="2")
    draft = world.draft()
    sheet = {"version": 1, "team": team["id"], "reason": "Hypoxia"}
    assert (
        "Nobody in this team" in world.triage.attempt(f"referrals/{draft.pk}/send/", **sheet).text
    )

    person = {
        "username": "new",
        "name": "New (fictional)",
        "role": "team",
        "facility": facility["id"],
    }
    assert list(admin.attempt("users/", **person, password="short").json()) == ["password"]
    user = admin.post("users/", **person, password=PASSWORD)
    admin.post(f"teams/{team['id']}/members/", user=user["id"], on_call=True)
    admin.post(f"teams/{team['id']}/beds/", name="1", kind="ward")
    assert world.triage.post(f"referrals/{draft.pk}/send/", **sheet)["owner"] == user["id"]
    assert "Times are in America/New_York" in sign_in(Client(), username="new").text


def test_emergency_access_needs_a_reason_is_flagged_only_reads_and_ends(world):
    ask = {"facility": world.home.pk, "record_number": "r100"}
    assert world.outsider.attempt("grants/emergency/", **ask).status_code == 400
    world.outsider.post("grants/emergency/", **ask, reason="Collapsed in our corridor")
    assert world.outsider.sees(world.episode)
    assert (
        world.outsider.attempt(f"episodes/{world.episode.pk}/observations/", pulse=80).status_code
        == 403
    )

    assert "used emergency access" in world.admin.inbox()[0]
    assert "Collapsed in our corridor" in world.admin.page("/audit/")
    flagged = AuditEntry.objects.filter(emergency=True).values_list("actor_name", "action")
    assert set(flagged) == {("outsider", "emergency_access"), ("outsider", "read")}
    Grant.objects.update(expires_at=timezone.now())
    assert not world.outsider.sees(world.episode)


def test_an_administrator_learns_and_exports_who_saw_a_record(world):
    scan = world.analysed()
    world.refer()
    formula = world.hire("-2+3", "team", world.north, world.covid)
    formula.page("/board/")
    world.radiologist.api.get(f"/api/v1/scans/{scan.pk}/slices/0/overlay.jpg")
    world.outsider.sees(world.episode)

    export = world.admin.page(f"/audit/{world.episode.patient_id}.csv")
    seen = {
        (row["actor_name"], row["action"], row["kind"])
        for row in csv.DictReader(export.splitlines())
    }
    assert seen >= {
        ("triage", "patient_register", "patient"),
        ("triage", "referral_sent", "referral"),
        ("'-2+3", "listed", "referral"),
        ("radiologist", "read", "scan"),
        ("admin", "audit_export", "patient"),
    }
    assert "outsider" not in export
    assert world.admin.get("audit/?record_number=R-100")["count"] > len(seen)


@pytest.mark.parametrize(
    "change", [lambda rows: rows.update(action="x"), lambda rows: rows.delete()]
)
def test_the_database_itself_refuses_to_change_the_audit_trail(world, change):
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        change(AuditEntry.objects.all())


def test_a_logged_exception_does_not_quote_its_message():
    name = "Zorrilla"
    with pytest.raises(ValueError, match=name) as caught:
        int(name)
    record = logging.makeLogRecord(
        {"msg": "Failed", "exc_info": (caught.type, caught.value, caught.tb)}
    )
    line = PrivateFormatter().format(record)
    assert "ValueError" in line
    assert name not in line
