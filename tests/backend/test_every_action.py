"""What must hold of every POST. One that has no body here is sent empty, and must succeed."""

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
from django.urls import NoReverseMatch, resolve, reverse
from django.utils import timezone
from rest_framework.serializers import ModelSerializer

from backend.audit.models import AuditEntry
from backend.core.actions import Action, Question
from backend.core.editing import Merging
from backend.core.errors import Conflict
from backend.core.typed_values import as_typed, retype
from backend.exchange.models import Hl7Message
from backend.patients.models import Episode, Patient
from backend.patients.numbers import Number
from backend.reports.drafting import normal_text
from backend.scans.models import Scan
from backend.ward.models import Bed
from tests.backend.routes import TABLE, requests_served, row_for
from tests.backend.sample_records import sample_records
from tests.backend.test_reading import DAB

# These change no record of a patient, or are repeatable by their own standard.
NEED_NO_KEY = {"portal-open", "socket-ticket", "episode-pacs-search", "qido", "wado"}
NEED_NO_KEY |= {"fhir-posted-search", "import-preview"}
NEED_NO_KEY |= {"fhir-patients", "fhir-observations"}  # Theirs is tested with FHIR.
NEED_NO_KEY |= {"episode-scans"}  # It takes a file, and its repeat is tested with the scans.
# Their repeats are tested with the ward.
TAKE_A_FILE = ("episode-attachments", "referral-attachments")
FALSE = [0, "0", "no", "off"]
TRUE = [1, "yes"]
NEITHER = [2, "maybe", []]
SECRET = "a long new password"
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


def bodies(world, records):
    """Each raises every question that its action can ask, and answers it."""
    world.register(
        record_number="R-0200", family_name="Quiroga", identifiers=[Number("NHS", "9434765870")]
    )
    discharged = Patient.objects.get(pk=records["discharged"])
    other = {"record_number": "R-0200", "is_right_chart": True}
    similar = {"record_number": "R-200", "is_different_person": True}
    facility = {"name": "South", "time_zone": "UTC", "phone": "1", "emergency_number": "112"}
    team = {"name": "Lungs", "phone": "1", "facility": world.home.pk}
    peer = {"name": "Scanner", "ae_title": "CT1", "host": "127.0.0.1", "issuer": "Home"}
    peer["is_other_issuer"] = True
    world.home.update(issuer="")
    sheet = {"team": world.covid.pk, "reason": "Hypoxia"}
    dose = {"dose": "200 mg", "allergies_checked": True}
    to_take = {"medicines": "Doxy", "allergies_checked": True}
    Patient.objects.filter(episodes=records["at_home"]).update(allergies="Latex")
    decision, answer = {"decision": "Because"}, {"answer": "Rung"}
    others = Scan.objects.get(pk=records["two_series"]).result["series"]["others"]
    return {
        "facility-new": facility,
        "team-new": team,
        "team-members": {"user": world.outsider.user.pk},
        "team-beds": {"name": "W2", "kind": "ward"},
        "user-new": {"username": "new", "name": "New", "role": "admin", "password": SECRET},
        "user-reset": {"password": SECRET},
        "failed-work-retry": {"id": Scan.objects.get(pk=records["failed"]).analysis.pk},
        "import-apply": {"entries": [{"kind": "facility", "where": "2", **facility}]},
        "token-new": {"name": "Script"},
        "pushsubscription-new": {
            "endpoint": "https://fcm.googleapis.com/fictional",
            "p256dh": "key",
            "auth": "key",
        },
        "peer-new": peer | {"facility": world.home.pk},
        "peer-edit": peer,
        "system-new": {"facility": world.home.pk, "name": "Lab", "host": "::1", "application": "L"},
        "system-codes": {"code": "NA", "meaning": "sodium"},
        "hl7message-place": other,
        "patient-new": {"family_name": "Paz", "birth_date": "1980-01-01"} | similar,
        "patient-unknown": {"estimated_age": 50},
        "patient-edit": similar,
        "patient-identifiers": {"issuer": "North", "identifier": "N-7"},
        "patient-merge": other | {"reason": "Twice", "numbers_differ": True},
        "patient-erase": {"record_number": discharged.record_number},
        "grant-emergency": {
            "facility": world.home.pk,
            "record_number": "R-100",
            "reason": "Collapsed in the corridor",
        },
        "episode-edit": {"allergies": "Latex"},
        "episode-assess": {"spo2_scale_2": True, "keeps_home_limits": True},
        "episode-scale-2": {"home_limits": "usual"},
        "episode-close": {"outcome": "home", "leaves_critical": True},
        "episode-observations": {"pulse": 280, "values_checked": True},
        "episode-lab-results": {"test": "Hb", "result": "9 g/L", "values_checked": True},
        "episode-lab-panel": {"pao2": "55", "pao2_unit": "kPa", "values_checked": True},
        "scan-draft-report": {"amends": 1, "typed": {"findings": "Rib"}},
        "episode-uploads": {"files": [{"name": "scan.zip", "size": 4}]},
        "episode-pulls": {"study_uid": "1.3", "peer": records["peer"]},
        "episode-medicines": dose | {"name": "Doxy", "is_second_line": True},
        "episode-check-medicines": {"allergies_checked": True},
        "medicine-change": dose,
        "task-cancel": {"reason": "Stopped"},
        "letter-withdraw": {"reason": "Wrong chart"},
        "task-review": {"review": "Seen"},
        "homereading-new": {"spo2": 88},
        "homereading-answer": answer | {"reached": True},
        "pass-carer": {"carer_name": "A fictional son"},
        "scan-retract": other | {"reason": "Wrong chart"},
        "scan-date": {"taken_at": "2021-03-05T10:00"},
        "scan-series": {"series": others[0]["number"]},
        "scan-correct": {"replaces": 0, "strokes": [DAB]},
        "scan-sign": {
            "amends": 1,
            "amendment_reason": "On review",
            "stage": "peak",
            "drafted_stage": "peak",
            "keeps_stage": True,
            "critical_finding": "",
            "removes_finding": True,
            "nodule": True,
            "release": True,
            "diagnoses": [],
            "asks_diagnosis": False,
            "impression": "No mass.",
            "suspects_no_cancer": True,
            "needs_no_follow_up": True,
            "findings": normal_text().findings,
            "keeps_findings": True,
        },
        "arrival-file": other,
        "referral-save": sheet,
        "referral-send": sheet,
        "referral-advise": decision,
        "referral-decline": decision,
        "referral-cancel": decision,
        "referral-hold-bed": {"bed_kind": "ward"},
        "referral-comments": {"text": "Sats are falling"},
        "referral-opinions": {"team": world.other.pk, "question": "Embolism?"},
        "opinion-answer": answer,
        "readinggroup-new": team | {"reads_for": [world.home.pk]},
        "readinggroup-edit": {"reads_for": [world.home.pk]},
        "membership-on-call": {"on_call": False, "keeps_work": True, "leaves_nobody": True},
        "handover-new": {"taker": world.hire("relief", "triage", world.home).user.pk},
        "episode-ct-requests": {"question": "Pneumonia?"},
        "episode-xray-requests": {"question": "Pneumonia?"},
        "ctrequest-cancel": {"cancellation_reason": "Pregnant"},
        "recall-close": {"outcome": "Booked"},
        **{
            f"episode-{what}": {"text": "Better"} for what in ("notes", "family-update", "messages")
        },
        "message-new": {"text": "Hello", "phone": "555 0111"},
        "sighting-new": {
            "news": world.triage.post(f"episodes/{world.episode.pk}/messages/", text="Rest")["id"]
        },
        "message-answer": {"text": "Yes"},
        "episode-tasks": {"what": "Gases"},
        "episode-bed": {"bed": Bed.free().get().pk},
        "episode-cases": {"question": "Steroids?"},
        "case-decide": {"decision": "Admit", "tasks": "Find a bed"},
        "meeting-look": {"case_id": records["case"], "view": "#plane=axial"},
        "episode-discharge": {
            "summary": "Pneumonia",
            "team": world.covid.pk,
            "leaves_critical": True,
        }
        | to_take,
        "letter-correct": to_take,
        "episode-monitoring-plans": {"team": world.covid.pk},
        "monitoringplan-end": {"ending": "recovered"},
        "episode-home-readings": {"spo2": 97},
    }


def make_it_ask(world, post):
    """For the questions that depend on the state of things, and not on the body."""
    if post.name == "patient-episodes":
        Patient.objects.update(died_at=timezone.now())
    elif post.name in ("episode-close", "episode-discharge"):
        Patient.objects.update(home_team=world.covid)
        post.body = {name: value for name, value in post.body.items() if name != "team"}
    elif post.name == "hl7message-dismiss":
        Hl7Message.objects.update(is_critical=True)
    elif post.name == "merge-undo":
        patient, stay = world.episode.patient, world.episode.stay
        Episode.objects.create(patient=patient, opened_by=world.triage.user, stay=stay)
    elif post.name in ("user-remove", "membership-remove"):
        world.covid.memberships.filter(user=world.lead.user).delete()
        world.covid.memberships.update(user=world.radiologist.user)


def descendants(cls):
    return [one for child in cls.__subclasses__() for one in (child, *descendants(child))]


class Post:
    """One endpoint, with someone who may use it and a body that it takes."""

    def __init__(self, world, records, bodies, name):
        roles, record = TABLE[row_for(name, "POST")]
        self.name = name.removeprefix("api:").replace("-list", "-new")
        record = "discharged" if self.name == "patient-erase" else record
        usual = ("triage", "team", "radiologist", "admin", "patient", "lead", "outsider")
        self.person = getattr(world, next(role for role in usual if role in roles))
        self.arguments = [records[record]] if record else []
        self.url, self.body = reverse(name, args=self.arguments), bodies.get(self.name, {})
        try:
            self.page_url = reverse(self.name, args=self.arguments)
            self.action = resolve(self.page_url).func.action
        except NoReverseMatch:
            self.page_url = self.action = None
        if self.action and "version" in self.action.base_fields:
            subject = self.action.model.objects.get(pk=records[record])
            self.body = self.body | {"version": subject.version}

    def send(self, key="", **changes):
        headers = {"Idempotency-Key": key} if key else {}
        body = self.body | changes
        return self.person.api.post(self.url, body, "application/json", headers=headers)


@pytest.fixture
def posts(world, settings):
    settings.DICOM_ADDRESS = ("127.0.0.1", 11112)
    records = sample_records(world)
    world.admin.post(f"teams/{world.covid.pk}/beds/", name="W3", kind="ward")
    records["token"] = world.triage.post("tokens/", name="Not the one in use")["id"]
    known = bodies(world, records)
    served = [name for name, method in requests_served() if method == "POST"]
    names = [
        name for name in served if name.removeprefix("api:") not in {*NEED_NO_KEY, *TAKE_A_FILE}
    ]
    return [Post(world, records, known, name) for name in names]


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
