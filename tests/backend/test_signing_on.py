"""Single sign-on against a provider on loopback, invitations, and the first sign-in."""

import re
import time
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest
import requests
from allauth.socialaccount.models import SocialAccount
from django.test import Client
from oidc_provider_mock import run_server_in_thread

from backend.accounts.models import User
from backend.config.services import identity_provider
from backend.inbox.models import Notification
from backend.inbox.wording import Notice
from tests.backend.factories import PASSWORD
from tests.backend.test_access import secret_on, sign_in, totp

ADDRESS = "ana@hospital.example"
OIDC, ACTIVATE = "/accounts/oidc/hospital", "/accounts/2fa/totp/activate/"
AT_ENTRA = {"tid": "our-tenant", "oid": "anas-object"}


@pytest.fixture(scope="module")
def provider():
    with run_server_in_thread() as server:
        yield f"http://localhost:{server.server_port}"


@pytest.fixture
def signed_on(world, settings, provider):
    """Ana has an account. Gives a function that signs on, and answers with the page reached."""
    settings.OIDC_URL = provider
    ana = {"name": "Ana", "role": "admin", "email": ADDRESS, "single_sign_on": True}

    def register(client_id):
        settings.SOCIALACCOUNT_PROVIDERS = identity_provider(
            provider, client_id, "fictional", verifies_mail=False
        )

    def sign_on(subject="ana", *, client_id="lungline", takes=timedelta(), **claims):
        register(client_id)
        claims = {"email": ADDRESS, "email_verified": True} | claims
        requests.put(f"{provider}/users/{subject}", json=claims).raise_for_status()
        browser = Client()
        asked = browser.get(f"{OIDC}/login/?next=/account/")["Location"]
        assert query_of(asked).items() >= {"prompt": "login", "max_age": "60"}.items()
        world.clock.shift(takes)
        back = requests.post(asked, {"sub": subject}, allow_redirects=False).headers["Location"]
        return browser.get(back, follow=True)

    world.admin.post("users/", username="ana", **ana)
    return sign_on


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def is_signed_in(browser):
    return browser.get("/account/").status_code == 200


def path_of(page):
    return page.request["PATH_INFO"]


def assert_signing_out_reaches(provider, browser):
    out = browser.post("/accounts/logout/")
    assert out.status_code == 200  # A browser would refuse to follow a form to another site.
    assert not is_signed_in(browser)
    url = out["Refresh"].removeprefix("0; url=")
    assert url.startswith(f"{provider}/oauth2/end_session?")
    query = query_of(url)
    assert jwt.decode(query["id_token_hint"], options={"verify_signature": False})["sub"] == "ana"
    assert browser.get(query["post_logout_redirect_uri"])["Location"] == "/accounts/login/"
    return query


def test_signing_out_ends_the_providers_session_if_it_began_there(signed_on, provider):
    browser = signed_on(login_hint="opaque").client
    assert "Refresh" not in browser.get("/accounts/logout/")
    assert assert_signing_out_reaches(provider, browser)["logout_hint"] == "opaque"
    sign_in(browser)
    assert browser.post("/accounts/logout/")["Location"] == "/accounts/login/"


def test_a_providers_session_can_be_ended_with_none_here(signed_on, provider):
    refused = signed_on("stranger", email="stranger@hospital.example")
    assert f"{OIDC}/logout/" in refused.text
    url = refused.client.get(f"{OIDC}/logout/")["Location"]
    assert url.startswith(provider)
    assert query_of(url).keys() == {"client_id", "post_logout_redirect_uri"}


def test_only_a_check_made_during_this_sign_on_counts(signed_on):
    for checked_at, words in (
        (int(time.time()) - 120, "did not check who you are just now"),
        (None, "add the claim auth_time"),
        ("lately", "add the claim auth_time"),
    ):
        refused = signed_on(auth_time=checked_at)
        assert (refused.status_code, is_signed_in(refused.client)) == (401, False)
        assert words in refused.text
    assert not SocialAccount.objects.exists()
    # The provider's clock is a little slow, and its second factor takes her a while.
    slow = signed_on(auth_time=int(time.time()) - 20, takes=timedelta(minutes=4))
    assert is_signed_in(slow.client)


def test_a_new_app_registration_at_entra_locks_nobody_out_and_lets_nobody_else_in(signed_on):
    assert is_signed_in(signed_on("first-sub", **AT_ENTRA).client)
    for other in ({}, AT_ENTRA | {"oid": "successor"}, AT_ENTRA | {"tid": "elsewhere"}):
        assert signed_on("other-sub", client_id="second", **other).status_code == 403
    for client_id in ("second", "third"):
        claims = AT_ENTRA | {"email": "married@hospital.example"}
        assert "@ana" in signed_on(f"{client_id}-sub", client_id=client_id, **claims).text
    assert SocialAccount.objects.get().uid == "third-sub"


def test_someone_with_single_sign_on_can_set_up_an_authenticator_however_late(
    world, settings, signed_on, provider
):
    settings.REQUIRE_TOTP = True
    page = signed_on()
    world.clock.shift(timedelta(minutes=20))
    secret = secret_on(page)
    page.client.post(ACTIVATE, {"code": totp(secret)})
    assert is_signed_in(page.client)

    browser = signed_on().client
    assert not is_signed_in(browser)
    browser.post("/accounts/2fa/authenticate/", {"code": totp(secret, 1)})
    assert_signing_out_reaches(provider, browser)


def accept(link, browser=None):
    browser = browser or Client()
    chosen = dict.fromkeys(("new_password1", "new_password2"), PASSWORD)
    return browser.post(path_of(browser.get(link, follow=True)), chosen, follow=True)


def edit(world, username, **changes):
    user = User.objects.get(username=username)
    return world.admin.post(f"users/{user.pk}/edit/", version=user.version, **changes)


def works(link):
    return "Your username is" in Client().get(link, follow=True).text


def test_a_newcomer_gives_their_password_on_one_page_only(world, settings):
    link = world.admin.post("users/", username="new", name="New", role="admin")["invitation"]
    settings.REQUIRE_TOTP = True
    page = accept(link)
    assert path_of(page) == ACTIVATE
    world.clock.shift(timedelta(minutes=10))
    codes = page.client.post(ACTIVATE, {"code": totp(secret_on(page))}, follow=True)
    assert path_of(codes) == "/accounts/2fa/recovery-codes/"
    assert "@new" in page.client.get("/account/").text

    world.clock.shift(timedelta(minutes=6))
    assert "reauthenticate" in page.client.get(path_of(codes))["Location"]
    later = sign_in(Client(), username="new").client
    later.post("/accounts/2fa/authenticate/", {"code": totp(secret_on(page))})
    assert "reauthenticate" in later.get(path_of(codes))["Location"]


def test_an_invitation_takes_over_a_colleagues_browser(world):
    link = world.admin.post("users/", username="new", name="New", role="admin")["invitation"]
    browser = accept(link, world.triage.browser).client
    assert "@new" in browser.get("/account/").text
    assert browser.get(ACTIVATE).status_code == 200


def test_no_edit_of_an_invitee_ends_their_link_without_giving_another(world, settings):
    settings.OIDC_URL = "https://provider.example"
    hired = world.admin.post("users/", username="new", name="New", role="admin")
    url, links = f"/users/{hired['id']}/edit/", [hired["invitation"]]
    for change, gives_link in (
        ({"name": "Renamed"}, False),
        ({"role": "triage", "facility": str(world.home.pk)}, False),
        ({"email": "anna@hospital.example"}, True),
        ({"email": ADDRESS}, True),
        ({"email": ADDRESS.title()}, True),
        ({"email": "anna@hospital.example"}, True),  # Which must not revive its first link
    ):
        form = world.admin.form(url).fill(**change)
        assert "typed_at" not in form.values  # The outbox would swallow the answer.
        answer = world.admin.browser.post(url, form.values)
        assert answer.status_code == (200 if gives_link else 302), change
        links += re.findall(r'/accounts/invitation/[^<"\s]+(?=<)', answer.text)
        assert list(filter(works, links)) == links[-1:], change

    edit(world, "new", single_sign_on=True)
    values = world.admin.form(url).values
    del values["single_sign_on"]
    assert works(
        re.search(r"/accounts/invitation/[^<\s]+", world.admin.submit(url, **values).text)[0]
    )


def test_a_corrected_address_is_sent_the_invitation(world, settings):
    settings.EMAIL_HOST, settings.PUBLIC_URL = "mail.example", "https://lungline.example"
    person = {"name": "New", "role": "admin", "email": "anna@hospital.example"}
    world.admin.post("users/", username="new", **person)
    sent = Notification.objects.filter(code=Notice.INVITED)
    edit(world, "new", name="Renamed")
    assert sent.count() == 1
    assert edit(world, "new", email=ADDRESS)["invitation"] == ""
    assert sent.count() == 2


def test_a_new_address_leaves_a_chosen_password_alone(world):
    edit(world, "triage", email=ADDRESS)
    assert User.objects.get(username="triage").check_password(PASSWORD)
