"""One person at one browser, in the words of `tests.browser.people`."""

from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

PATIENCE_SECONDS = 60  # It only keeps a broken test from hanging.
PHONE, DESKTOP = (500, 900), (1400, 950)  # Firefox's window goes no narrower.

NAMED = """const [selector, name] = arguments;
    const isIt = (one) => one.textContent.replace(/\\s+/g, " ").trim() === name;
    return [...document.querySelectorAll(selector)].find((one) => isIt(one) && one.offsetWidth)"""
SCRIPTS_FAULT = """return import("/static/js/app.js")
    .then(() => "loaded", (error) => `${error} at ${error.stack}`)"""
# WebDriver would scroll it only just into view, where a bar may cover it.
CENTRE = "arguments[0].scrollIntoView({ block: 'center' })"


class Window:
    def __init__(self, driver, demo, line):
        self.driver, self.demo, self.line = driver, demo, line

    def staff(self, role, path="/", size=PHONE):
        self._start(f"/accounts/login/?next={path}", size)
        self.fill(login=role, password=self.demo.accounts[role]["password"])
        self.press("Sign in")

    def patient(self, code, born):
        self._start(f"/open/?code={code}", PHONE)
        self.fill_date(born)
        self.press("Open")

    def goto(self, path):
        self.driver.get(self.line.url + path)

    def run(self, script, *arguments):
        """The body of a function. A promise that it returns is waited for."""
        return self.driver.execute_script(script, *arguments)

    def until(self, check):
        """Its first true answer. A page that is being replaced may refuse to give one."""
        wait = WebDriverWait(self.driver, PATIENCE_SECONDS, 0.05, [WebDriverException])
        try:
            return wait.until(lambda _: check())
        except WebDriverException:
            state = f"Its scripts: {self.run(SCRIPTS_FAULT)}. It says: {self.text()}"
            raise AssertionError(f"It never happened on this page. {state}") from None

    def find(self, selector):
        return self.until(lambda: self.driver.find_element(By.CSS_SELECTOR, selector))

    def text(self, selector="body"):
        """As it shows, on one line."""
        shown = self.run("return document.querySelector(arguments[0]).innerText", selector)
        return " ".join(shown.split())

    def shows(self, words, selector="body"):
        self.until(lambda: words in self.text(selector))

    def tap(self, name):
        """The button, link, choice or menu of this name."""

        def click():
            control = self.run(NAMED, "button, a, label, summary", name)
            if control:
                self.run(CENTRE, control)
                control.click()
            return control

        self.until(click)

    def press(self, name):
        """Tap it, and wait for the page that it leads to."""
        self.run("document.querySelector('main').isLeft = true")
        self.tap(name)
        is_new = "!document.querySelector('main').isLeft && document.readyState === 'complete'"
        self.until(lambda: self.run(f"return {is_new}"))

    def field(self, name):
        """Once it shows. On the page for no connection, a script reveals the form."""
        field = self.find(f"main [name={name}]")
        self.until(field.is_displayed)
        return field

    def fill(self, **values):
        for name, value in values.items():
            self.field(name).send_keys(value)

    def fill_date(self, iso):
        for part, value in zip(("year", "month", "day"), iso.split("-"), strict=True):
            self.find(f"main [name$=_{part}]").send_keys(value)

    def _start(self, path, size):
        """Cookies are shared by every port, so whoever was here last is signed out."""
        self.driver.set_window_size(*size)
        self.goto("/health/")
        self.driver.delete_all_cookies()
        self.goto(path)
