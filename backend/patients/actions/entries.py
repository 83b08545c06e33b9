"""Forms for observations, and for striking out an entry."""

from datetime import timedelta
from typing import Any, ClassVar

from django import forms
from django.utils.translation import gettext_lazy as _

from backend.core.actions import Action, Question
from backend.core.fields import (
    FROM_A_FRACTION,
    BloodPressure,
    Measure,
    OxygenFlow,
    PastMoment,
    Temperature,
    YesNo,
    field_of,
)
from backend.core.outbox import Measured
from backend.patients import entries, news2
from backend.patients.actions.chart import Charting
from backend.patients.models import LabResult, Observation
from backend.patients.support import AIR_PERCENT, BY_DEVICE, Device

PER_MINUTE = r"/\s*min|[bl]pm|rpm|x'"
AIR = "air"

# Possible, but more often a slip of the finger or a value in the wrong box.
USUAL = {
    "respiration": (5, 60),
    "spo2": (60, 100),
    "pulse": (30, 200),
    "temperature": (32, 42),
    "systolic": (50, 260),
    "oxygen_flow": (0, 15),  # More needs a high-flow machine. 28 is more often a mask's percentage.
}
CHILDS_BREATHS = (10, 90)
MOST_MACHINE_FLOW = 70
PUT_BACK_AT_MOST = timedelta(days=30)


class RecordObservation(Charting, Measured):
    slug, title = "observations", _("Record observations")
    service, template = entries.observation_record, "patients/observations.html"
    respiration = Measure(label=_("Breaths a minute"), units=PER_MINUTE, possible=(0, 100))
    spo2 = Measure(label=_("SpO₂, %"), units="%", possible=(20, 100))
    blood_pressure = BloodPressure(label=_("Blood pressure"), required=False)
    pulse = Measure(label=_("Pulse a minute"), units=PER_MINUTE, possible=(0, 300))
    temperature = Temperature(label=_("Temperature, °C"))
    oxygen_device = forms.ChoiceField(
        label=_("Air or oxygen"),
        choices=[(AIR, _("Air")), *Device.choices],
        widget=forms.RadioSelect,
        required=False,
    )
    on_oxygen = YesNo(label=_("Air or oxygen"), answers=(_("Oxygen"), _("Air")))
    oxygen_flow = OxygenFlow(label=_("Flow, L/min"))
    fio2 = Measure(
        label=_("FiO₂, %"), units="%", possible=(AIR_PERCENT, 100), conversions=(FROM_A_FRACTION,)
    )
    consciousness = field_of(Observation, "consciousness")
    taken_at = PastMoment(
        label=_("When they were taken"),
        help_text=_("Leave this empty if it was just now."),
        within=PUT_BACK_AT_MOST,
        required=False,
    )
    values_checked = Question(label=_("I have checked these values, and they are right"))

    def prepare(self) -> None:
        self.fields["on_oxygen"].widget = forms.HiddenInput()  # On a page, the device says it.
        self.fields["respiration"].widget.attrs["autofocus"] = not self.is_bound
        usual = USUAL | ({"respiration": CHILDS_BREATHS} if self.subject.is_child else {})
        for sign, (low, high) in usual.items():
            box = self.fields.get(sign, self.fields["blood_pressure"]).widget
            box.attrs["data-usual"] = f"[{low}, {high}]"  # To know when a number is whole.

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        values["systolic"], values["diastolic"] = values.pop("blood_pressure", (None, None))
        self._settle_oxygen(values)
        if not self.errors and all(values[sign] in (None, "") for sign in news2.SIGNS):
            raise forms.ValidationError(_("Enter at least one value."))
        usual = dict(USUAL)
        if values.get("oxygen_device") in BY_DEVICE:
            usual["oxygen_flow"] = (0, MOST_MACHINE_FLOW)
        unusual = [
            f"{self.fields.get(name, self.fields['blood_pressure']).label}: {values[name]}"
            for name, (low, high) in usual.items()
            if values.get(name) is not None and not low <= values[name] <= high
        ]
        # If it is right, it is an emergency, and that must not wait on a phone in a pocket.
        if unusual and not self.is_unattended:
            question = _("This is very unusual. Is it right? %(values)s")
            self.confirms("values_checked", question % {"values": "; ".join(unusual)})
        return values

    def _settle_oxygen(self, values: dict[str, Any]) -> None:
        """Any of four fields can say whether oxygen is given, and they must agree."""
        device, flow, fio2 = (values.get(name) for name in ("oxygen_device", "oxygen_flow", "fio2"))
        is_enriched = bool(flow) or (fio2 or 0) > AIR_PERCENT
        said = {values.get("on_oxygen"), device != AIR if device else None, is_enriched or None}
        said.discard(None)
        if len(said) > 1:
            name = "oxygen_device" if device else "on_oxygen"
            self.add_error(name, _("A flow is given. Is the patient on oxygen?"))
        elif said:
            values["on_oxygen"] = said.pop()
        elif flow == 0 or fio2 == AIR_PERCENT:
            values["on_oxygen"] = False
        if not values.get("on_oxygen"):
            values |= {"oxygen_device": "", "fio2": None}


class StrikeOutObservation(Action):
    model: ClassVar[Any] = Observation
    slug, title, button = "strike-out", _("Strike out"), _("Strike out")
    intro = _("The entry stays in the chart, marked as a mistake, and no longer counts.")
    service, permitted = entries.entry_strike_out, entries.may_strike_out
    template = "patients/strike_out.html"


class StrikeOutLab(StrikeOutObservation):
    model = LabResult
