"""Forms for readings from home, and for messages to the patient."""

from collections.abc import Collection
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.actions import Action
from backend.core.fields import BloodPressure, Measure, Temperature, Weight, field_of
from backend.core.outbox import Measured, Words
from backend.home import messages, readings
from backend.home.models import HomeReading, Message, MonitoringPlan
from backend.patients.actions.chart import Writing
from backend.patients.actions.tasks import Call
from backend.patients.models import Episode
from backend.patients.responsibility import answers_for
from backend.patients.task_kinds import KINDS

NOT_SIGNS = ("taken_at", "patient")
LABELS_FOR_STAFF = {
    "spo2": _("SpO₂, %"),
    "danger_signs": _("Reports a danger sign."),
    "feels_worse": _("Feels worse."),
}


class AnswerHomeReading(Call):
    model, slug, title = HomeReading, "answer", _("Record what was done")
    service, permitted = readings.home_reading_answer, readings.may_answer

    answer = field_of(HomeReading, "answer", required=True)

    def is_call(self) -> bool:
        return bool(KINDS[self.subject.task_kind].is_call)

    @classmethod
    def may_be_late(cls, actor: Any, subject: HomeReading) -> bool:
        return bool(subject.task_kind) and answers_for(actor, subject.episode)


class Signs(Measured):
    """The fields of a reading, shared by the patient's form and the staff's."""

    spo2 = Measure(label=_("Oxygen level on your oximeter, %"), units="%", possible=(20, 100))
    pulse = Measure(label=_("Pulse a minute"), units=r"/\s*min|[bl]pm", possible=(20, 300))
    temperature = Temperature(label=_("Temperature, °C"))
    blood_pressure = BloodPressure(label=_("Blood pressure"), required=False)
    weight_kg = Weight(label=_("Weight, kg"))
    drinking = field_of(
        HomeReading, "drinking", label=_("How much water and other fluids are being drunk?")
    )
    danger_signs = forms.BooleanField(label=_("I have one of the danger signs"), required=False)
    feels_worse = forms.BooleanField(label=_("I feel worse or more breathless"), required=False)

    def ask_only_for(self, further_signs: Collection[str]) -> None:
        """Blood pressure and weight show only if the plan asks for them."""
        for sign, name in {"systolic": "blood_pressure", "weight_kg": "weight_kg"}.items():
            if sign not in further_signs and not self[name].value():
                self.fields[name].widget = forms.HiddenInput()

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        values["systolic"], values["diastolic"] = values.pop("blood_pressure", (None, None))
        self.forgive_mistakes(values)
        entered = (value for name, value in values.items() if name not in NOT_SIGNS)
        if not self.errors and not any(entered):
            raise forms.ValidationError(_("Enter at least one value."))
        return values

    def forgive_mistakes(self, values: dict[str, Any]) -> None:
        """A subclass removes here any error that must not stop these values being stored."""


class TakeReading(Signs):
    model, slug, title = Episode, "home-readings", _("Take a reading by phone")
    service, permitted = readings.home_reading_take, readings.may_take_by_phone

    comment = field_of(HomeReading, "comment", widget=forms.Textarea({"rows": 2}))

    def prepare(self) -> None:
        for name, label in LABELS_FOR_STAFF.items():
            self.fields[name].label = label
        plan = MonitoringPlan.of(self.subject.patient)
        self.ask_only_for(plan.further_signs if plan else ())


class ToHome(Action):
    button = _("Send")

    text = field_of(
        Message, "text", required=True, help_text=_("The patient and their carers will read this.")
    )
    video_url = field_of(Message, "video_url", assume_scheme="https")

    def prepare(self) -> None:
        super().prepare()
        if not messages.video_services(self.actor, self.subject.episode):
            self.fields["video_url"].widget = forms.HiddenInput()


class SendMessage(ToHome, Writing, Words):
    slug, title = "messages", _("Write to the patient")
    service = messages.message_send


class AnswerMessage(ToHome, Call):
    model, slug, title = Message, "answer", _("Answer")
    intro = _("If you have rung them, say what was agreed.")
    service, permitted = messages.message_answer, messages.may_answer

    def is_call(self) -> bool:
        return bool(self.subject.wants_call)

    def page_context(self) -> dict[str, Any]:
        return super().page_context() | {"about": self.subject.text}

    @classmethod
    def may_be_late(cls, actor: User, subject: Message) -> bool:
        return answers_for(actor, subject.episode)
