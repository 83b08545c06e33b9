"""Forms for medicines. Each is a decision, so one that waited for a signal is shown again."""

from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backend.core.actions import Action, Question
from backend.core.fields import FutureDate, field_of
from backend.core.text import lines_of
from backend.patients.access import looks_after
from backend.patients.actions.chart import Charting
from backend.patients.models import Patient
from backend.ward import medicines
from backend.ward.medicine_list import MedicineList
from backend.ward.models import Medicine, day_of

NO_CHECKS = _("Lungline does not check doses, interactions or allergies.")


class ConfirmingAllergies(Action):
    """The tick is for the allergies shown. If one is added meanwhile, it is asked again."""

    allergies_checked = Question(label=_("I have checked against these allergies"))

    def allergy_question(self) -> str:
        """Empty if there is nothing to confirm."""
        if allergies := "; ".join(lines_of(self.subject.patient.allergies)):
            return gettext("Allergies: %(allergies)s") % {"allergies": allergies}
        return ""

    def prepare(self) -> None:
        super().prepare()
        if question := self.allergy_question():
            self.asks("allergies_checked", question)

    def confirmed_allergies(self) -> str:
        if question := self.allergy_question():
            self.confirms("allergies_checked", question)
        return str(self.subject.patient.allergies)


class Dosing(ConfirmingAllergies):
    intro = NO_CHECKS

    dose = field_of(Medicine, "dose", help_text=_("Such as: 500 mg three times a day, by mouth."))
    stops_on = FutureDate(
        label=_("Last day"), required=False, help_text=_("Leave it empty if it goes on.")
    )

    def first_day(self) -> Any:
        raise NotImplementedError

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        first, last = self.first_day(), values.get("stops_on")
        if first and last and last < first:
            self.add_error("stops_on", _("The last day is before the first."))
        values["allergies_seen"] = self.confirmed_allergies()
        return values

    def clean_dose(self) -> str:
        return " ".join(self.cleaned_data["dose"].split())


class AddMedicine(Dosing, Charting):
    slug, title, button = "medicines", _("Add a medicine"), _("Add")
    service = medicines.medicine_add

    name = field_of(Medicine, "name", help_text=_("Its name alone, without the dose."))
    is_usual = field_of(Medicine, "is_usual")
    starts_on = FutureDate(
        label=_("First day"),
        required=False,
        help_text=_("Leave it empty for today, or if they took it before."),
    )
    allergies = field_of(
        Patient,
        "allergies",
        help_text=_("Write “none known” if you asked, or that nobody can say."),
    )
    is_second_line = Question(label=_("Add it as well"))
    field_order = ["name", "dose", "is_usual", "starts_on", "stops_on"]

    def prepare(self) -> None:
        super().prepare()
        self.fields["name"].widget.attrs["autofocus"] = not self.is_bound
        if not self.subject.patient.allergies:
            self.fields["allergies"].required = True
        elif not self["allergies"].value():
            self.fields["allergies"].widget = forms.HiddenInput()

    def first_day(self) -> Any:
        values = self.cleaned_data
        return values.get("starts_on") or (None if values.get("is_usual") else day_of(self.subject))

    def clean_name(self) -> str:
        return " ".join(self.cleaned_data["name"].split())

    def clean(self) -> dict[str, Any]:
        if same := MedicineList(self.subject).running_as(self.cleaned_data.get("name", "")):
            question = _("The list has this already: %(medicines)s.")
            self.confirms("is_second_line", question % {"medicines": _labels(same)})
        return super().clean()


class CheckMedicines(ConfirmingAllergies, Charting):
    slug, title, button = "check-medicines", _("Check the medicines"), _("Keep them")
    intro = _("If one is not safe, go back and stop it first.")
    service, permitted = medicines.medicines_check, medicines.may_check

    def allergy_question(self) -> str:
        if not (lines := MedicineList(self.subject).unchecked):
            return ""
        return "\n".join([super().allergy_question(), *(f"• {line.label}" for line in lines)])

    def clean(self) -> dict[str, Any]:
        lines = MedicineList(self.subject).unchecked
        return {"lines": lines, "allergies_seen": self.confirmed_allergies()}


class OnMedicine(Action):
    model, permitted = Medicine, medicines.may_alter

    @classmethod
    def may_be_late(cls, actor: Any, subject: Medicine) -> bool:
        return looks_after(actor, subject.episode)

    def page_context(self) -> dict[str, Any]:
        return super().page_context() | {"about": f"{self.subject.label}\n{self.subject.period}"}


class ChangeMedicine(Dosing, OnMedicine):
    slug, title = "change", _("Change the dose or last day")
    service = medicines.medicine_change

    def prepare(self) -> None:
        super().prepare()
        self.initial = {"dose": self.subject.dose, "stops_on": self.subject.stops_on}

    def first_day(self) -> Any:
        return max(filter(None, (self.subject.starts_on, day_of(self.subject.episode))))


class StopMedicine(OnMedicine):
    slug, title, button = "stop", _("Stop the medicine"), _("Stop it")
    service = medicines.medicine_stop

    stop_reason = field_of(Medicine, "stop_reason")


class StrikeOutMedicine(OnMedicine):
    slug, title, button = "strike-out", _("Strike out"), _("Strike out")
    intro = _("For a line that was a mistake. If it changed a dose, the dose before it returns.")
    service, permitted = medicines.medicine_strike_out, medicines.may_strike_out


ON_LINES = (AddMedicine, ChangeMedicine, StopMedicine, StrikeOutMedicine)


def _labels(lines: list[Medicine]) -> str:
    return "; ".join(line.label for line in lines)
