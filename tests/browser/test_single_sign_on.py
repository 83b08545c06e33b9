"""Against an OpenID Connect provider on loopback."""

import sys

import pytest
import requests

from tests.browser.people import People, control, field, fill, press, shows
from tests.region import Service, answers
from tests.server import Demo, free_port

ADDRESS = "ana@hospital.example"


@pytest.fixture
def provider(tmp_path):
    port = free_port()
    command = [sys.executable, "-m", "oidc_provider_mock", "--port", port]
    running = Service(command, answers(port), tmp_path / "provider.log").start()
    running.url = f"http://127.0.0.1:{port}"
    yield running
    running.kill()


def test_only_someone_who_was_added_gets_in_and_only_as_themselves(browser, demo_folder, provider):
    client = {"URL": provider.url, "CLIENT_ID": "lungline", "CLIENT_SECRET": "fictional"}
    variables = {f"LUNGLINE_OIDC_{name}": value for name, value in client.items()}
    with Demo.running(demo_folder(), **variables) as demo:
        people = People(browser, demo)

        def signed_on(subject, *, is_verified=True, path="/accounts/login/"):
            claims = {"email": ADDRESS.title(), "email_verified": is_verified, "role": "admin"}
            requests.put(f"{provider.url}/users/{subject}", json=claims).raise_for_status()
            page = people.window()
            page.route(lambda url: "//127.0.0.1:" not in url, lambda route: route.abort())
            page.goto(path)
            press(page, "Use single sign-on")
            page.get_by_placeholder("sub").fill(subject)
            press(page, "Authorize")
            return page

        staff = demo.get("admin", "users/")["count"]
        shows(signed_on("ana"), "You have no account here.")
        assert demo.get("admin", "users/")["count"] == staff

        admin = people.staff("admin", "/users/new/")
        fill(admin, name="Ana (fictional)", username="ana", email=ADDRESS)
        admin.get_by_label("Triage").check()
        field(admin, "facility").select_option(label="Demo General Hospital")
        field(admin, "single_sign_on").check()
        press(admin, "Save")
        shows(admin, f"They can use single sign-on, as {ADDRESS}.")

        shows(signed_on("impostor", is_verified=False), "You have no account here.")
        ana = signed_on("ana", path="/account/")
        shows(ana, "@ana · Triage")
        assert ana.goto("/accounts/password/").status == 403
        leaving = signed_on("ana", path="/account/")
        control(leaving, "Sign out").click()
        leaving.wait_for_url(f"{provider.url}/**")
        press(leaving, "End session")  # On the provider's page
        shows(leaving, "Staff sign-in")
        press(leaving, "Sign them out")
        assert leaving.url.startswith(provider.url)

        ana.set_viewport_size({"width": 320, "height": 640})
        ana.goto("/accounts/2fa/totp/activate/")
        key = ana.locator("#authenticator-key")
        assert len(key.text_content()) == 32
        assert key.evaluate("(key) => key.scrollWidth <= key.clientWidth")
        assert ana.evaluate("document.documentElement.scrollWidth") == 320
        shows(signed_on("successor"), "You have no account here.")  # Given her address later

        demo.post("admin", f"users/{ana.request.get('/api/v1/me/').json()['id']}/remove/")
        shows(signed_on("ana"), "You have no account here.")

        provider.kill()
        ana.goto("/account/")
        press(ana, "Use single sign-on")
        shows(ana, "Single sign-on did not finish.")
    assert people.faults == []
