"""Forms for laboratory results."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar
from uuid import UUID

from django import forms
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.actions import Question
from backend.core.choices import translated
from backend.core.fields import NumberOrBound, PastMoment, field_of
from backend.core.outbox import Measured
from backend.patients import results
from backend.patients.actions.chart import Charting
from backend.patients.actions.entries import PUT_BACK_AT_MOST
from backend.patients.actions.tasks import FromTheChart
from backend.patients.laboratory import catalogue
from backend.patients.laboratory.catalogue import ON_THE_PANEL, Test
from backend.patients.laboratory.judging import Answer, Flag
from backend.patients.laboratory.reading import (
    Problem,
    Reading,
    Unreadable,
    read_range,
    read_result,
)
from backend.patients.laboratory.series import in_panel_order
from backend.patients.models import LabResult, Task
from backend.patients.responsibility import answers_for
from backend.patients.results import Typed

RESULTS_TO_LEARN_UNITS_FROM = 200
LONGEST_RESULT = 100  # With its unit, it still fits the column.


class RecordLab(Charting, Measured):
    """A sample is stored whole or not at all, so one doubtful value can hold back a critical one.

    Its author is told of that. If it comes late from the outbox, with nobody there to answer, and
    may be critical, it is stored all the same, with each doubtful value as text.
    """

    slug, title = "lab-results", _("Add another test")
    service: ClassVar[Any] = results.lab_record

    test = field_of(LabResult, "test", help_text=_("Such as calcium or blood culture."))
    result = field_of(LabResult, "result")
    reference_range = forms.CharField(
        label=_("The laboratory's range"),
        help_text=_("Such as 2.2-2.6, or <5, in the result's unit."),
        max_length=60,
        required=False,
    )
    taken_at = PastMoment(
        label=_("When the sample was taken"),
        help_text=_("Leave this empty if it was just now."),
        within=PUT_BACK_AT_MOST,
        required=False,
    )
    values_checked = Question(label=_("I have checked these values, and they are right"))

    critical: Sequence[LabResult] = ()  # Of what was typed, once it has been read

    def api_defaults(self) -> dict[str, Any]:
        """A program sees no unit beside its value, so it states one."""
        return dict.fromkeys(self.fields)

    def clean(self) -> dict[str, Any]:
        self.questions: list[str] = []
        self.doubtful: dict[str, Typed] = {}  # By box, each questioned or refused value, as text
        sample = self.read_results()
        if self.questions:
            self.confirms("values_checked", " ".join(self.questions))
        self.critical = results.critical_among(sample.values())
        if self.errors and self.is_unattended:
            sample = self._with_doubts_as_text(sample)
        return self.for_the_service(list(sample.values())) | {
            "taken_at": self.cleaned_data.get("taken_at")
        }

    def perform(self) -> Any:
        stored = super().perform()
        if self.errors and self.critical:
            warning = _(
                "Nothing here is saved, so nobody has been told of what is critical: %(results)s. "
                "If you cannot save it now, phone."
            )
            named = "; ".join(f"{one.label} {one.shown}" for one in self.critical)
            self.add_error(None, warning % {"results": named})
        return stored

    def for_the_service(self, sample: list[Typed]) -> dict[str, Any]:
        return {"typed": sample[0] if sample else None}

    def read_results(self) -> dict[str, Typed]:
        """By box, each result that could be read."""
        name, text, limits = map(self.cleaned_data.get, ("test", "result", "reference_range"))
        reference = read_range(limits or "")
        if limits and reference == (None, None):
            self.add_error("reference_range", _("Enter a range, such as 2.2-2.6, or <5."))
        if name and text and (typed := self.read("result", name, catalogue.named(name), text)):
            return {"result": replace(typed, reference=reference)}
        return {}

    def read(
        self, box: str, name: str, test: Test | None, text: str, unit: str = ""
    ) -> Typed | None:
        """None if it is refused. One that is questioned is read as a tick would confirm it."""
        try:
            reading = read_result(test, text, unit, basis=catalogue.basis_of(name))
        except Unreadable as refusal:
            self.doubtful[box] = _as_text(name, test, text, unit)
            if not (test and refusal.instead):
                self.add_error(box, refusal.message)
                return None
            question = _("%(test)s is not possible in the unit given. Is it %(value)s?")
            self.questions.append(question % {"test": test.label, "value": refusal.instead.result})
            return Typed(name, test, refusal.instead)
        is_in_first_unit = test and test.likely_up_to and reading.unit == test.units[0].label
        if test and is_in_first_unit and (reading.value or 0) > (test.likely_up_to or 0):
            self.doubtful[box] = _as_text(name, test, text, unit)
            question = _("%(test)s of %(value)s is very high. Is that the right unit?")
            self.questions.append(question % {"test": test.label, "value": reading.result})
        return Typed(name, test, reading)

    def _with_doubts_as_text(self, sample: dict[str, Typed]) -> dict[str, Typed]:
        """Clear the errors, if all are about doubtful values and the sample may be critical."""
        unanswered = {
            box: as_text
            for box, as_text in self.doubtful.items()
            if self.has_error(box) or self.has_error("values_checked")
        }
        has_other_errors = self.errors.keys() - {*unanswered, "values_checked"}
        if has_other_errors or not results.critical_among((sample | unanswered).values()):
            return sample
        self.errors.clear()
        return sample | unanswered


def _as_text(name: str, test: Test | None, text: str, unit: str) -> Typed:
    whole = f"{text} {unit}".strip() if text[-1].isdecimal() else text
    return Typed(name, test, Reading(whole), flag=Flag.UNREAD)


def _panel_fields() -> dict[str, forms.Field]:
    """Each takes any spelling, since a program may send one."""
    fields: dict[str, forms.Field] = {}
    for test in ON_THE_PANEL:
        box: forms.Widget = forms.Select(choices=[("", "—"), *Answer.choices])
        if test.units:
            box = NumberOrBound({"inputmode": "decimal", "autocomplete": "off"})
            fields[f"{test.code}_unit"] = forms.CharField(
                label=_("Unit"),
                max_length=19,
                required=False,
                widget=forms.Select(choices=[(unit.label, unit.label) for unit in test.units]),
            )
        fields[test.code] = forms.CharField(
            label=test.label, max_length=LONGEST_RESULT, required=False, widget=box
        )
    return fields


LabPanel: Any = type("LabPanel", (forms.Form,), _panel_fields())


class RecordLabPanel(LabPanel, RecordLab):
    slug, title = "lab-panel", _("Add laboratory results")
    service, template = results.labs_record, "patients/lab_panel.html"

    test = field_of(
        LabResult, "test", required=False, help_text=_("Such as calcium or blood culture.")
    )
    result = field_of(LabResult, "result", required=False)

    def prepare(self) -> None:
        """Each unit starts as the one that this person's laboratory last gave."""
        own = LabResult.objects.filter(recorded_by=self.actor, struck_out_at=None)
        recent = own.order_by("-created_at").values_list("code", "unit")
        used = list(recent[:RESULTS_TO_LEARN_UNITS_FROM])
        self.initial = {
            f"{test.code}_unit": next(
                (unit for code, unit in used if code == test.code and test.unit(unit)),
                test.units[0].label,
            )
            for test in ON_THE_PANEL
            if test.units
        }

    def groups(self) -> list[tuple[Any, list[tuple[Test, Any, Any]]]]:
        return [
            (
                translated(name),
                [(one, self[one.code], one.units and self[f"{one.code}_unit"]) for one in tests],
            )
            for name, tests in catalogue.PANEL.items()
        ]

    def for_the_service(self, sample: list[Typed]) -> dict[str, Any]:
        return {"results": sample}

    def read_results(self) -> dict[str, Typed]:
        sample = {test.code: typed for test in ON_THE_PANEL if (typed := self._read_box(test))}
        name, text = (self.cleaned_data.get(box) for box in ("test", "result"))
        if other := super().read_results().get("result"):
            if other.test in (one.test for one in sample.values()):
                self.add_error("test", _("This test already has a result above."))
            sample["result"] = other
        elif bool(name) != bool(text) and not self.has_error(empty := "result" if name else "test"):
            self.add_error(empty, _("Give both the test and its result."))
        if not (sample or self.errors):
            raise forms.ValidationError(_("Enter at least one value."))
        return sample

    def _read_box(self, test: Test) -> Typed | None:
        text, unit = (self.cleaned_data.get(test.code + part) for part in ("", "_unit"))
        if not text:
            return None
        if not unit and len(test.units) == 1:
            unit = test.units[0].label
        elif not unit and test.units and text[-1].isdecimal():
            units = ", ".join(one.label for one in test.units)
            self.doubtful[test.code] = _as_text(test.name, test, text, "")
            self.add_error(test.code, str(Problem.NO_UNIT.label) % {"units": units})
            return None
        typed: Typed | None = self.read(test.code, test.name, test, text, unit or "")
        return typed

    def next_url(self, result: Any) -> str:
        if self.data.get("then"):
            return reverse("episode-lab-results", args=[self.subject.pk])
        return str(super().next_url(result))


class AcknowledgeResult(FromTheChart):
    model, slug, title = LabResult, "acknowledge", _("Acknowledge a critical result")
    button, template = _("Acknowledge"), "patients/acknowledge_result.html"
    service, permitted = results.result_acknowledge, results.may_acknowledge

    review = field_of(Task, "review", label=_("What was done"))
    seen = forms.CharField(
        help_text="The ids of the sample's other critical results, with spaces. By default, all.",
        max_length=4000,
        required=False,
        widget=forms.HiddenInput,
    )

    def prepare(self) -> None:
        self.waiting = in_panel_order(results.of_the_same_sample(self.subject))
        self.initial = {"seen": " ".join(str(one.pk) for one in self.waiting)}

    def clean_seen(self) -> list[UUID]:
        with suppress(ValueError):
            return list(map(UUID, self.cleaned_data["seen"].split()))
        raise forms.ValidationError(_("Enter a valid value."))

    @classmethod
    def may_be_late(cls, actor: User, subject: LabResult) -> bool:
        return subject.is_critical and answers_for(actor, subject.episode)
