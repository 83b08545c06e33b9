from typing import Any

from django import forms
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from backend.accounts.services import administers
from backend.core.actions import Action, Question
from backend.core.editing import Edit
from backend.core.fields import TimeZone, field_of
from backend.exchange.hl7 import systems, unmatched
from backend.exchange.models import HOST, Hl7Message, LabCode, Meaning, System
from backend.patients.actions.identity import OtherChart
from backend.patients.laboratory.catalogue import TESTS
from backend.patients.models import Patient


class SystemFields(forms.Form):
    name = field_of(
        System, "name", help_text=_("Charts show this name beside whatever the system files.")
    )
    host = field_of(System, "host", validators=[HOST], help_text=_("It may call only from here."))
    application = field_of(System, "application")
    site = field_of(
        System, "site", help_text=_("Needed if one application sends for several facilities.")
    )
    issuer = field_of(
        System,
        "issuer",
        label=_("Its name for this facility's record numbers (PID-3.4)"),
        required=False,
        help_text=_("Leave it empty if it sends the facility's issuer, or none."),
    )
    units = field_of(
        System,
        "units",
        help_text=_("Separated by commas. If empty, every admission joins triage's worklist."),
    )
    time_zone = TimeZone(
        label=_("Time zone"),
        required=False,
        help_text=_("Such as UTC, if its times have no offset and are not the facility's."),
    )
    character_set = field_of(
        System,
        "character_set",
        widget=forms.Select,
        help_text=_("For a message that names none, and is not UTF-8."),
    )
    gets_results = field_of(System, "gets_results", label=_("Send it signed reports"))
    port = field_of(
        System, "port", min_value=1, max_value=65535, help_text=_("Where it listens for reports.")
    )
    uses_tls = field_of(System, "uses_tls")


class CreateSystem(SystemFields, Action):
    model, slug, creates, title = System, "new", True, _("Add a hospital system")
    service, permitted = systems.system_create, administers
    facility = field_of(System, "facility")
    field_order = ["facility"]


class EditSystem(SystemFields, Edit):
    model, slug, title = System, "edit", _("Edit")
    service, permitted = systems.system_edit, administers
    is_active = field_of(System, "is_active")


class CodeFields(forms.Form):
    meaning = forms.ChoiceField(
        label=_("Meaning"),
        choices=[("", "—"), *Meaning.choices, *((one.code, one.label) for one in TESTS.values())],
        help_text=_("Ask the laboratory if in doubt: a pH may be of arterial blood, or of urine."),
    )
    unit = field_of(LabCode, "unit")


class AddCode(CodeFields, Action):
    model, slug, title = System, "codes", _("Add a code")
    service, permitted = systems.code_add, administers
    code = field_of(LabCode, "code")
    field_order = ["code"]


class EditCode(CodeFields, Edit):
    model, slug, title = LabCode, "edit", _("Say what it means")
    service, permitted = systems.code_edit, administers


class OnMessage(Action):
    model, template = Hl7Message, "exchange/settle_message.html"

    def page_context(self) -> dict[str, Any]:
        return {"subject": self.subject}


class PlaceMessage(OnMessage, OtherChart):
    slug, title, button = "place", _("File it on a chart"), _("File it")
    service, permitted = unmatched.message_place, unmatched.may_place

    def prepare(self) -> None:
        """Offer a number only if part of it is on a chart. Its own may be someone else's."""
        chart = self.subject.patient
        self.initial = {"record_number": chart.kept.record_number} if chart else {}
        if self.subject.is_adt:
            self.intro = _("The chart takes this message's name, birth date and numbers.")  # type: ignore[misc]

    def other_chart(self, record_number: str) -> Patient:
        return unmatched.chart_numbered(self.subject, record_number)


class RegisterFromMessage(OnMessage):
    slug, title, button = "register", _("Register as a new patient"), _("Register")
    service, permitted = unmatched.message_register, unmatched.may_register


class DismissMessage(OnMessage):
    slug, title, button = "dismiss", _("Dismiss"), _("Dismiss the message")
    intro = _("The message is deleted here. Anything already filed on a chart stays.")
    service, permitted = unmatched.message_dismiss, unmatched.may_settle
    is_passed_on = Question(label=_("Whoever looks after the patient knows"))

    def clean(self) -> dict[str, Any]:
        if self.subject.is_critical:
            question = _(
                "This result may be critical. Phone the laboratory or the patient's doctor."
            )
            self.confirms("is_passed_on", str(question))
        return self.cleaned_data

    def next_url(self, result: Any) -> str:
        return reverse("arrivals")
