"""What the server makes of a form that a device has kept, and sends late or again."""

import re
from datetime import timedelta
from itertools import count

import pytest
from django import forms
from django.conf import settings
from django.urls import get_resolver
from django.utils import timezone

from backend.core import outbox
from backend.core.repeats import forget_old_receipts
from backend.home.models import HomeReading
from backend.patients.models import LabResult
from backend.portal.installing import OFFLINE_FILES
from backend.ward.models import Note

TEMPLATES = settings.FRONTEND_DIR / "templates"
# To sign in or out, to search, and to choose a language. None of them can be put off.
NEVER_KEPT = {"account/login", "accounts/invitation", "portal/open", "components/sign_out"}
NEVER_KEPT |= {"patients/search", "desk/audit_search", "components/language"}
NEVER_KEPT |= {"mfa/authenticate", "mfa/totp/activate_form", "demo/roles", "demo/tour"}
_keys = count()


def kept(person, url, *, ago=timedelta(), **typed):
    """A form as the outbox holds it. Returns the function that sends it."""
    at = (timezone.now() - ago).isoformat()
    about = {"typed_by": str(person.user.pk), "typed_at": at, "pressed_at": at}
    fields = person.form(url).fill(**typed).values | about | {"idempotency_key": next(_keys)}

    def send(by=person, **changes):
        by.page("/offline/")  # Which signs in again, if time has passed
        return by.browser.post(url, fields | changes, headers={outbox.HEADER: "1"})

    return send


def chart(world, what):
    return f"/episodes/{world.episode.pk}/{what}/"


def actions():
    routes = get_resolver().reverse_dict
    views = {routes[view][0][0][0]: view for view in routes if hasattr(view, "action")}
    return {view.action.route_name(): view.action for view in views.values()}


def test_every_form_that_changes_something_is_in_the_outbox():
    uncovered = set()
    for path in TEMPLATES.rglob("*.html"):
        posting = re.findall(r'<form[^>]*method="post".*?</form>', path.read_text(), re.DOTALL)
        if any("{% form_keys" not in form for form in posting):
            uncovered.add(path.relative_to(TEMPLATES).with_suffix("").as_posix())
    assert uncovered == NEVER_KEPT


def test_the_outbox_takes_no_password_and_nothing_that_answers_with_a_secret():
    every = actions()
    for action in filter(outbox.takes, every.values()):
        widgets = [field.widget for field in action.base_fields.values()]
        assert not any(isinstance(one, forms.PasswordInput) for one in widgets), action
    pages = "".join(path.read_text() for path in TEMPLATES.rglob("*.html"))
    unasked = re.findall(r'<c-action name="([\w-]+)"[^>]*\snow\b', pages)
    unasked += re.findall(r"""action="{% url '([\w-]+)'[^>]*>\s*{% form_keys %}""", pages)
    assert len(unasked) > 10
    assert [name for name in unasked if not outbox.takes(every[name])] == []


def test_the_page_for_no_connection_needs_no_file_that_is_not_kept(client, db):
    needed = set(re.findall(r'/static/([\w/.-]+\.(?:js|css))"', client.get("/offline/").text))
    static = settings.FRONTEND_DIR / "static"
    for name in OFFLINE_FILES:
        for other in re.findall(r'import [^"]*"(\.[^"]+)"', (static / name).read_text()):
            needed.add(
                (static / name).parent.joinpath(other).resolve().relative_to(static).as_posix()
            )
    assert needed == set(OFFLINE_FILES) - {"icon.svg"}


def test_a_late_entry_keeps_its_time(world):
    ago, patient = timedelta(hours=3), world.slip()
    kept(world.triage, chart(world, "observations"), ago=ago, pulse="80")()
    kept(world.triage, chart(world, "lab-panel"), ago=ago, crp="12 mg/L")()
    kept(patient, "/home-readings/new/", ago=ago, spo2="97")()

    times = [world.episode.observations.get().taken_at, HomeReading.objects.get().taken_at]
    for at in (*times, LabResult.objects.get().taken_at):
        assert abs(timezone.now() - ago - at) < timedelta(minutes=1)


def test_a_device_whose_clock_is_ahead_charts_nothing_in_the_future(world):
    kept(world.triage, chart(world, "observations"), ago=timedelta(hours=-2), pulse="80")()
    assert world.episode.observations.get().taken_at <= timezone.now()


def test_late_words_say_when_they_were_written(world):
    for minutes in (1, 60):
        kept(
            world.triage, chart(world, "notes"), ago=timedelta(minutes=minutes), text="Comfortable"
        )()
    prompt, late = sorted(Note.objects.values_list("text", flat=True))
    assert prompt == "Comfortable"
    assert re.fullmatch(r"Comfortable\n\(Written .*\d\d:\d\d \w+, and sent later.\)", late)


def test_a_late_decision_waits_for_its_author_unless_it_had_arrived(world):
    close = kept(world.triage, chart(world, "close"), outcome="home")
    world.wait(minutes=3)
    assert "Check that it still holds" in close().json()["problems"][0]
    assert world.triage.get(f"episodes/{world.episode.pk}/")["closed_at"] is None

    pressed_at = timezone.now().isoformat()
    assert close(pressed_at=pressed_at).json()["state"] == "sent"
    world.wait(days=20)
    forget_old_receipts()
    assert close(pressed_at=pressed_at).json()["state"] == "sent"


def test_checking_an_entry_stores_nothing(world):
    note = kept(world.triage, chart(world, "notes"), text="Half a thought")
    assert note(only_check="1").json()["state"] == "refused"
    assert not Note.objects.exists()


def test_nobody_sends_what_another_typed(world):
    colleague = world.hire("second", "triage", world.home)
    assert kept(world.triage, chart(world, "notes"), text="Mine")(by=colleague).status_code == 401
    assert not Note.objects.exists()


@pytest.mark.parametrize("time", ["yesterday", "2020-01-01T10:00"])
def test_a_time_that_cannot_be_placed_is_refused(world, time):
    assert kept(world.triage, chart(world, "notes"), text="When?")(typed_at=time).status_code == 400


def test_a_very_unusual_set_is_questioned_only_while_its_author_can_answer(world):
    for minutes, status, stored in ((1, 400, 0), (20, 200, 1)):
        ago = timedelta(minutes=minutes)
        send = kept(world.triage, chart(world, "observations"), ago=ago, pulse="210")
        assert send(only_check="1").status_code == 400
        assert (send().status_code, world.episode.observations.count()) == (status, stored)
    assert world.tasks() == [("review", "triage")]
