"""What must hold of every POST. Their bodies are in `posts.py`."""

import json
import re
from contextlib import contextmanager
from datetime import timedelta
from urllib.parse import urlencode
from uuid import uuid4

import pytest
from django import forms
from django.apps import apps
from django.db import transaction
from django.http import QueryDict
from django.urls import resolve, reverse
from django.utils import timezone
from rest_framework.serializers import ModelSerializer

from backend.audit.models import AuditEntry
from backend.core.actions import Action, Question
from backend.core.editing import Merging
from backend.core.errors import Conflict
from backend.core.typed_values import as_typed, retype
from backend.scans.models import Scan
from tests.backend.posts import SECRET, TAKE_A_FILE, every_post, make_it_ask

FALSE = [0, "0", "no", "off"]
TRUE = [1, "yes"]
NEITHER = [2, "maybe", []]
# These start with a proposal for a new record. Saving writes over no value that they came from.
PROPOSALS = {
    "episode-tasks": "owner due_at",
    "case-decide": "owner due_at present",
    "episode-cases": "team",
    "medicine-change": "dose stops_on",
    "episode-discharge": "until",
    "episode-monitoring-plans": "until",
    "episode-ct-requests": "priority",
    "episode-xray-requests": "priority",
    "episode-lab-panel": r"\w+_unit",
    "episode-pulls": "peer",
    "arrival-file": "record_number",
    "referral-accept": "bed_kind",
    "referral-hold-bed": "bed_kind",
    "scan-confirm": "taken_at",
    "message-new": "phone",
    "episode-slip": "language",
    "pass-carer": "language",
    # These only say what the page showed, for the service to check.
    "labresult-acknowledge": "seen",
    "bed-vacate": "occupant",
    "homereading-new": "patient",
    "scan-sign": r"drafted_\w+ correction asks_diagnosis",
}


def descendants(cls):
    return [one for child in cls.__subclasses__() for one in (child, *descendants(child))]


@pytest.fixture
def posts(world, settings):
    settings.DICOM_ADDRESS = ("127.0.0.1", 11112)
    return every_post(world)


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def stored():
    """All but the trail of who looked."""
    ours = [model for model in apps.get_models() if model.__module__.startswith("backend.")]
    rows = {m: list(m._base_manager.order_by("pk").values_list()) for m in ours if m != AuditEntry}
    return rows, AuditEntry.objects.exclude(action__in=["read", "list"]).count()


def rival(world, claim):
    """A radiologist who comes to a scan that a colleague has claimed."""
    Scan.objects.filter(pk=claim.arguments[0]).update(
        claimed_by=world.radiologist.user, claimed_until=timezone.now() + timedelta(hours=1)
    )
    return world.hire("rival", "radiologist", world.home)


def made(response):
    return response.status_code, response.content and response.json().get("id")


def test_every_endpoint_is_safe_to_repeat(posts, subtests):
    for post in posts:
        with subtests.test(post.url), undone():
            first = post.send(key := uuid4().hex)
            assert first.status_code < 300, first.content
            after = stored()
            assert made(post.send(key)) == made(first)
            assert post.send(key, replaces=1).status_code == 422
            assert stored() == after
            assert SECRET not in str(after)


@pytest.mark.any_database
def test_every_pages_form_is_safe_to_repeat(posts, subtests):
    on_pages = [post for post in posts if post.action]
    pages = {resolve(post.page_url).url_name for post in on_pages}
    routed = {one.route_name() for one in descendants(Action) if "slug" in dir(one)}
    assert routed - pages == {
        *("episode-pacs-search", "pushsubscription-new", "scan-draft-report", "meeting-look"),
        *("import-preview", "sighting-new", *TAKE_A_FILE),
    }
    for post in on_pages:
        with subtests.test(post.name), undone():
            if post.name == "shifts-start":
                post.person.post("shifts/end/")
            drawn_on = reverse("referral-send", args=post.arguments) if "-save" in post.name else ""
            form = post.person.form(drawn_on or post.page_url)
            form.url, fields = post.page_url, post.action.base_fields
            ticks = {name: True for name in post.body if isinstance(fields[name], Question)}
            typed = {name: value for name, value in post.body.items() if name not in ticks}
            typed |= {name: json.dumps(typed[name]) for name in typed.keys() & {"entries"}}
            form = form.refused(**typed) if ticks else form
            first = form.send(**typed, **ticks)
            assert first.status_code == (200 if post.action.result_template else 302)
            after = stored()
            again = form.send()
            assert again.status_code == first.status_code
            assert again.get("Location") == first.get("Location")
            assert stored() == after


@pytest.mark.any_database
def test_every_boolean_is_read_as_it_is_meant_or_refused(world, posts, subtests, monkeypatch):
    def stop(*_subjects, **values):
        raise Conflict(repr(values))

    def outcome(post, name, value):
        response = post.send(**{name: value})
        return response.status_code, response.json()

    for post in (post for post in posts if post.action):
        monkeypatch.setattr(post.action, "service", stop)
        for name, field in post.action.base_fields.items():
            if not isinstance(field, forms.BooleanField):
                continue
            if name == "takes_over":
                post.person = world.lead if "referral" in post.name else rival(world, post)
            with subtests.test(f"{post.name} {name}"), undone():
                make_it_ask(world, post)
                no, yes = outcome(post, name, False), outcome(post, name, True)
                assert no != yes
                assert [value for value in FALSE if outcome(post, name, value) != no] == []
                assert [value for value in TRUE if outcome(post, name, value) != yes] == []
                for value in NEITHER:
                    status, problems = outcome(post, name, value)
                    assert (status, list(problems)) == (400, [name]), value


def blank_form(post):
    """As its page starts, and as it was drawn."""
    drawn_on = reverse("referral-send", args=post.arguments) if "-save" in post.name else ""
    page = post.person.form(drawn_on or post.page_url)
    page.url = post.page_url
    return page.response.context["form"], page


def links_among_typing(html):
    """Where the links lead that stand in a form with text boxes. One that saves itself is safe."""
    for form in re.findall(r"<form.*?</form>", html, re.DOTALL):
        if re.search('<textarea|type="text"', form) and "data-save=" not in form:
            yield from re.findall(r'<a[^>]* href="(/[^"#?]*)', form)


@pytest.mark.any_database
def test_every_form_that_starts_from_stored_values_merges_and_none_has_a_link_that_drops_text(
    posts, subtests
):
    for post in (post for post in posts if post.action and post.name != "shifts-start"):
        with subtests.test(post.name):
            form, page = blank_form(post)
            merged = {*form.stored(), "opened"} if isinstance(form, Merging) else set()
            proposed = PROPOSALS.get(post.name, "").replace(" ", "|")
            unmerged = form.initial.keys() & form.fields.keys() - merged
            assert [name for name in unmerged if not re.fullmatch(proposed, name)] == []
            assert ("opened" in page.values) == bool(merged)

            html = page.response.text
            if post.name == "referral-accept":
                html += post.person.page(reverse("referral", args=post.arguments))
            links = set(links_among_typing(html))
            assert [url for url in links if hasattr(resolve(url).func, "action")] == []


@pytest.mark.any_database
def test_every_stored_field_keeps_a_colleagues_value_unless_both_changed_it(world, posts, subtests):
    """Each field was opened with another value, and a colleague has made it what is stored."""
    for post in (post for post in posts if post.action and issubclass(post.action, Merging)):
        blank, page = blank_form(post)
        drawn = QueryDict(urlencode(page.values, doseq=True), mutable=True)

        def posted(data, post=post, blank=blank):
            with timezone.override(world.home.zone):  # As the page was drawn
                return post.action(data, actor=blank.actor, subject=blank.subject)

        with subtests.test(post.name):
            as_drawn = posted(drawn)
            assert (as_drawn.clashes, as_drawn.taken) == ([], {})
        for name in blank.theirs.keys() & blank.fields.keys():
            field, theirs, data = blank.fields[name], blank.theirs[name], drawn.copy()
            was, mine = (as_typed(field, one) for one in other_values(field, theirs))
            data["opened"] = json.dumps(blank.theirs | {name: was})
            with subtests.test(f"{post.name} {name}"):
                retype(data, name, field, was)
                form = posted(data)
                assert (form.mine(name), form.clashes) == (theirs, [])
                retype(data, name, field, mine)
                form = posted(data)
                if mine != theirs and form.reconciled(name, was) is None:
                    again = posted(form.data)
                    assert [clash.name for clash in again.clashes] == [name]
                    assert not again.is_valid()


def other_values(field, stored):
    """Two that differ from each other. A yes or no has only one besides what is stored."""
    if isinstance(field, forms.BooleanField):
        return stored != "True", stored
    if isinstance(field, forms.DateField):
        return "2011-01-11", "2012-02-12"
    return ("[11]", "[12]") if isinstance(field, forms.JSONField) else ("11", "12")


def test_every_model_serializer_lists_its_fields():
    resolve("/api/v1/me/")
    ours = [one for one in descendants(ModelSerializer) if one.__module__.startswith("backend.")]
    assert len(ours) > 20
    assert [one for one in ours if not isinstance(getattr(one.Meta, "fields", 0), list)] == []
