"""Each role in a browser window of its own."""

import os
import shutil
import signal
from contextlib import contextmanager
from secrets import token_hex

from playwright.sync_api import expect, sync_playwright

from tests.server import eventually

PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1440, "height": 900}
# The same engine, without the windows that a headless Chromium still draws.
PROGRAM = "chromium-headless-shell" if shutil.which("chromium-headless-shell") else "chromium"
PATIENCE_MS = 90_000  # It only keeps a broken test from hanging.

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium(program=PROGRAM):
    """It ends by being killed. Playwright would wait for ever on a window that does not close."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which(program))
        running = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
        pid = next(one["id"] for one in running["processInfo"] if one["type"] == "browser")
        try:
            yield browser
        finally:
            os.killpg(os.getpgid(pid), signal.SIGKILL)


class People:
    def __init__(self, browser, demo):
        self.browser, self.demo, self.url, self.faults = browser, demo, demo.url, []

    def window(self, viewport=DESKTOP, **options):
        context = self.browser.new_context(base_url=self.url, viewport=viewport, **options)
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", self.faults.append)
        page.on("console", self._note_policy_breach)
        return page

    def staff(self, role, path="/", viewport=DESKTOP, **options):
        """The demo's own people come in by its page of roles, which is quicker than a password."""
        page = self.window(viewport, **options)
        if "token" in self.demo.accounts[role]:
            secret = token_hex(16)
            page.context.add_cookies([{"name": "csrftoken", "value": secret, "url": self.url}])
            form = {"csrfmiddlewaretoken": secret}
            assert page.request.post(f"/demo/as/{role}/", form=form, max_redirects=0).status == 302
            page.goto(path)
        else:
            page.goto(f"/accounts/login/?next={path}")
            self.sign_in(page, role)
        return page

    def sign_in(self, page, role):
        page.get_by_label("Username").fill(role)
        page.get_by_label("Password").fill(self.demo.accounts[role]["password"])
        press(page, "Sign in")

    def patient(self, code, born, **options):
        page = self.window(PHONE, **options)
        page.goto(f"/open/?code={code}")
        fill_date(page, born)
        press(page, "Open")
        return page

    def _note_policy_breach(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)


def press(page, name):
    """Use the button or link of this name, and wait for the page that it leads to."""
    with page.expect_navigation():
        control(page, name).click()


def control(page, name):
    button = page.get_by_role("button", name=name, exact=True)
    return button.or_(page.get_by_role("link", name=name, exact=True))


def from_menu(page, name):
    page.locator(".menu > summary").first.click()
    press(page, name)


def open_row(page, name):
    with page.expect_navigation():
        page.locator("main .row", has_text=name).first.click()


def field(page, name):
    return page.locator(f"main [name={name}]")


def fill(page, **values):
    for name, value in values.items():
        field(page, name).fill(value)


def fill_date(page, iso):
    for part, value in zip(("Year", "Month", "Day"), iso.split("-"), strict=True):
        page.get_by_label(part, exact=True).fill(value)


def shows(page, text):
    expect(page.locator("main")).to_contain_text(text)


def unsent(page):
    """The notices of what the outbox still holds."""
    return page.locator("#unsent .notice:has(.tag)")


HAS_KEPT_PAGE = """() => {
    const kit = { ...JSON.parse(localStorage["lungline-advice"] ?? null), at: null };
    const edition = JSON.stringify([document.documentElement.lang, kit]);
    return localStorage["lungline-kept-page"] === edition;
}"""


def has_kept_page(page):
    """Waits until the device keeps the page for no connection, as it now is.

    Its worker then answers the next navigation, though it may not have claimed the open page.
    """
    eventually(lambda: page.evaluate(HAS_KEPT_PAGE))


@contextmanager
def untouched(*pages):
    """These pages must change by their sockets: a reload fails, and polling is stopped."""
    for page in pages:
        page.wait_for_selector("body[data-connected]")
        page.evaluate("""() => {
            const schedule = (window.schedule ??= setTimeout);
            window.setTimeout = (task, ms) => ms < 5000 && schedule(task, ms);
            for (let timer = schedule(() => {}); timer > 0; timer--) clearTimeout(timer);
        }""")
    yield
    assert all(page.evaluate("'schedule' in window") for page in pages), "A page was reloaded."
