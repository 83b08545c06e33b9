"""Every URL against every role. A route that is not listed here fails the test."""

import pytest
from django.db import transaction
from django.test import Client
from django.urls import reverse

from tests.backend.routes import ANYONE, CARERS, EXTRA_ARGUMENTS, TABLE, requests_served, row_for
from tests.backend.sample_records import sample_records


def send(person, name, method, url):
    is_api = name.startswith("api:")
    client = Client() if person is None else person.api if is_api else person.browser
    decides = name.endswith(("-accept", "-advise", "-decline"))
    with transaction.atomic():
        body = '{"decision": "Because"}' if decides else "{}"
        if name in ("api:episode-attachments", "api:referral-attachments", "api:import-preview"):
            response = client.post(url)
        else:
            response = client.generic(method, url, body * (method != "GET"), "application/json")
        transaction.set_rollback(True)
    return response


def is_refusal(response):
    sent_to_sign_in = response.get("Location", "").startswith(("/accounts/login/?next", "/open/"))
    return response.status_code in (401, 403, 404) or sent_to_sign_in


def test_every_route_is_listed_and_every_listed_route_exists():
    rows = {served: row_for(*served) for served in requests_served()}
    assert [served for served, row in rows.items() if row is None] == []
    assert set(rows.values()) == set(TABLE)


@pytest.mark.any_database
def test_each_route_lets_in_exactly_its_roles_and_shows_strangers_nothing(
    world, subtests, settings
):
    settings.DICOM_ADDRESS = ("127.0.0.1", 11112)
    records = sample_records(world)
    secrets = ["zorrilla", "r-100", str(world.episode.pk), str(world.episode.patient_id)]
    for name, method in requests_served():
        roles, record = TABLE[row_for(name, method)]
        extra = EXTRA_ARGUMENTS.get(name.removeprefix("api:"), [])
        first = records[record] if record else []
        url = reverse(name, args=first if isinstance(first, list) else [first, *extra])
        let_in = set()
        with subtests.test(f"{method} {name}"):
            for role in ANYONE.split() if name != "api-schema" else ["nobody"]:
                response = send(getattr(world, role, None), name, method, url)
                assert response["Cache-Control"] == "no-store"
                if not is_refusal(response):
                    let_in.add(role)
                is_stranger = role not in f"{CARERS} patient".split() and "audit" not in name
                is_stranger &= role != "admin" or not name.endswith(("-export", "-copy", "-erase"))
                if is_stranger:
                    shown = b"".join(response).decode("latin-1").lower().replace(url, "")
                    assert [secret for secret in secrets if secret in shown] == [], role
            assert let_in == (roles if name != "api-schema" else {"nobody"})
