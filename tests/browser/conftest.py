import pytest

from tests.bad_line import bad_line
from tests.browser.people import PROGRAM, People, chromium
from tests.server import needs


# Playwright keeps an event loop running, in which Django's database tests could not.
@pytest.fixture
def browser(request):
    needs(program := getattr(request, "param", PROGRAM))
    with chromium(program) as running:
        yield running


@pytest.fixture
def people(browser, demo):
    everyone = People(browser, demo)
    yield everyone
    assert everyone.faults == []


@pytest.fixture
def line(people, demo):
    """Every window that is opened from now on reaches the server through this."""
    with bad_line(demo.url) as relay:
        people.url = relay.url
        yield relay
