from copy import deepcopy
from typing import Any, cast
from uuid import UUID

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Facility
from backend.core.actions import Action, Question
from backend.core.editing import Edit
from backend.core.fields import PastDate, Suggesting, field_of
from backend.patients import access, identity
from backend.patients.models import Grant, Identifier, Patient, Sex
from backend.patients.numbers import SCHEMES, Number
from backend.patients.search import details_in


class AtFacility(Action):
    """Asks where, only of someone who works at several facilities."""

    facility = forms.ModelChoiceField(
        Facility.objects.none(), label=_("Facility"), widget=forms.RadioSelect
    )

    def prepare(self) -> None:
        self.choose_among("facility", Facility.objects.filter(pk__in=self.actor.desk_ids))
        if len(self.actor.desk_ids) == 1:
            self.fields["facility"].widget = forms.HiddenInput()
            self.fields["facility"].required = False

    def api_defaults(self) -> dict[str, Any]:
        return super().api_defaults() | {"facility": self.actor.facility_id}


class PatientFields(Action):
    family_name = field_of(Patient, "family_name")
    given_name = field_of(Patient, "given_name")
    birth_date = PastDate(label=_("Date of birth"))
    sex = field_of(Patient, "sex")
    record_number = field_of(Patient, "record_number")
    phone = field_of(Patient, "phone", widget=forms.TelInput)
    address = field_of(Patient, "address")
    family_doctor = field_of(
        Patient, "family_doctor", help_text=_("The discharge summary is addressed to them.")
    )
    is_different_person = Question(label=_("This is a different person"))

    def clean(self) -> dict[str, Any]:
        super().clean()
        if not self.errors and (doubts := self.doubts(self.cleaned_data)):
            self.confirms("is_different_person", " ".join(doubts))
        return self.cleaned_data

    @property
    def facility_id(self) -> UUID:
        chosen = self.cleaned_data.get("facility")
        return cast("UUID", chosen.pk if chosen else (self.subject or self.actor).facility_id)

    def doubts(self, values: dict[str, Any]) -> list[str]:
        """Why this may be someone who has a chart already."""
        return self._near_numbers(values["record_number"]) + self._namesakes(values)

    def _namesakes(self, values: dict[str, Any]) -> list[str]:
        """Charts with this name and birth date. An edit asks only about matches that are new."""
        name, chart = f"{values['family_name']} {values['given_name']}", self.subject
        known = [chart]
        if chart and chart.birth_date:
            known += identity.namesakes(self.facility_id, chart.name_key, chart.birth_date)
        doubts = [
            _("%(patient)s has this name and date of birth already.") % {"patient": twin.label}
            for twin in identity.namesakes(self.facility_id, name, values["birth_date"])
            if twin not in known
        ]
        if doubts and chart:
            doubts.append(gettext("If it is the same person, go back and merge the charts."))
        return doubts

    def _near_numbers(self, number: str) -> list[str]:
        if not number or (self.subject and self.subject.record_number == number):
            return []
        return [
            _("%(number)s differs only by leading zeros from %(patient)s.")
            % {"number": number, "patient": other.label}
            for other in identity.near_numbers(self.facility_id, number)
            if other != self.subject
        ]


class IdentifierFields(Action):
    """Its service takes `identifiers`."""

    identifier = field_of(Identifier, "value", help_text=_("Such as an NHS number or a CURP."))
    issuer = field_of(
        Identifier,
        "issuer",
        help_text=_("NHS, CURP, DNI/NIE, or another hospital as its scanners name it."),
        widget=Suggesting(scheme.name for scheme in SCHEMES),
    )

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        issuer, value = values.pop("issuer", None), values.pop("identifier", None)
        if value and issuer is not None:
            try:
                values["identifiers"] = [Number(issuer, value).checked()]
            except ValidationError as error:
                self.add_error("identifier", error)
        return values


def _optional(field: forms.Field) -> forms.Field:
    optional = deepcopy(field)
    optional.required = False
    return optional


class Register(PatientFields, IdentifierFields, AtFacility):
    model, slug, creates, title = Patient, "new", True, _("Register a patient")
    button = _("Register")
    service, permitted = identity.patient_register, access.is_triage
    record_number = field_of(
        Patient,
        "record_number",
        required=False,
        help_text=_("As the scanner has it, so that scans match. Leave it empty to get a new one."),
    )
    identifier, issuer = map(_optional, IdentifierFields.base_fields.values())
    field_order = [
        *("facility", "family_name", "given_name", "birth_date", "sex", "record_number"),
        *("identifier", "issuer"),
    ]

    def prepare(self) -> None:
        super().prepare()
        self.fields["family_name"].widget.attrs["autofocus"] = not self.is_bound

    def start_from(self, searched: str) -> None:
        self.initial = {**self.initial, **details_in(searched)}
        hint = _("From your search. Check that each part is whole, and in its own box.")
        self.fields["family_name"].help_text = hint


class RegisterUnknown(AtFacility):
    model, slug, creates, title = Patient, "unknown", True, _("Register an unknown patient")
    intro = _("They get a temporary record number. Edit or merge it once you know who they are.")
    button = _("Register")
    service, permitted = identity.patient_register_unknown, access.is_triage
    estimated_age = field_of(Patient, "estimated_age", max_value=120)
    sex = field_of(Patient, "sex", initial=Sex.UNKNOWN)


class EditPatient(PatientFields, Edit):
    model, slug, title = Patient, "edit", _("Correct details")
    service, permitted = identity.patient_edit, identity.keeps_chart


class AddIdentifier(IdentifierFields):
    model, slug, title = Patient, "identifiers", _("Add an identifier")
    intro = _("It will find this chart, and match scans that carry it.")
    service, permitted = identity.identifiers_add, identity.keeps_identifiers


class RemoveIdentifier(Action):
    model, slug, title, button = Identifier, "remove", _("Remove the identifier"), _("Remove")
    intro = _("It will no longer find this chart. Any scan that carries it is checked again.")
    service, permitted = identity.identifier_remove, identity.may_remove

    def page_context(self) -> dict[str, Any]:
        return super().page_context() | {"about": self.subject.label}


class OtherChart(Action):
    """Names another patient by number, and has the user read that patient's name before acting."""

    record_number = field_of(Patient, "record_number")
    is_right_chart = Question(label=_("Yes, that is the patient"))

    def other_chart(self, record_number: str) -> Patient:
        return identity.chart_numbered(self.subject.patient, record_number)

    def clean(self) -> dict[str, Any]:
        if number := self.cleaned_data.get("record_number"):
            other = self.other_chart(number)
            question = _("That number belongs to %(name)s, born %(born)s. Is that right?")
            born = f"{other.birth_date:%Y-%m-%d}" if other.birth_date else "?"
            self.confirms("is_right_chart", question % {"name": other.label, "born": born})
        return self.cleaned_data


class EmergencyAccess(Action):
    model, slug, creates, title = Grant, "emergency", True, _("Emergency access")
    intro = _("Read one chart for 4 hours. Administrators are told, and all you open is flagged.")
    button = _("Open the chart")
    service, permitted = access.emergency_access, access.is_clinician
    facility = forms.ModelChoiceField(Facility.objects.all(), label=_("Facility"))
    record_number = field_of(Patient, "record_number")
    reason = field_of(Grant, "reason", required=True, min_length=10)
