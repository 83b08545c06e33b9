"""Forms that start, change or end a plan for monitoring at home."""

from datetime import timedelta
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Team, User
from backend.core.actions import Action
from backend.core.editing import Edit, Merging
from backend.core.fields import FutureDate, Weight, field_of
from backend.home import plans
from backend.home.models import MonitoringPlan
from backend.home.states import Ending
from backend.patients.access import looks_after
from backend.patients.actions.chart import time_of_death
from backend.patients.models import Episode

USUAL_PLAN_LENGTH = timedelta(days=14)
SPO2_LIMITS = ("home_seek_help_spo2", "home_emergency_spo2")


class TeamAtHome(forms.ModelChoiceField):
    def __init__(self, **options: Any) -> None:
        teams = Team.objects.filter(is_reading_group=False).select_related("facility")
        super().__init__(teams, widget=forms.RadioSelect, **options)


def field_of_weight(name: str) -> Weight:
    return Weight(label=field_of(MonitoringPlan, name).label)


class PlanFields(Action):
    times_a_day = field_of(MonitoringPlan, "times_a_day")
    until = FutureDate(label=_("Last day"))
    home_seek_help_spo2 = field_of(Episode, "home_seek_help_spo2", min_value=70, max_value=99)
    home_emergency_spo2 = field_of(Episode, "home_emergency_spo2", min_value=70, max_value=99)
    low_systolic = field_of(
        MonitoringPlan,
        "low_systolic",
        required=False,
        min_value=50,
        max_value=250,
        help_text=_("Set a limit of pressure or weight only if the patient should send it."),
    )
    high_systolic = field_of(
        MonitoringPlan, "high_systolic", required=False, min_value=50, max_value=250
    )
    low_weight_kg = field_of_weight("low_weight_kg")
    high_weight_kg = field_of_weight("high_weight_kg")


class NewPlan(PlanFields, Merging):
    model = Episode

    def stored(self) -> dict[str, Any]:
        return {name: getattr(self.subject, name) for name in SPO2_LIMITS}

    def prepare(self) -> None:
        super().prepare()
        episode = self.subject
        self.initial = {"until": timezone.localdate() + USUAL_PLAN_LENGTH}
        if episode.spo2_scale_2:
            self.fields[SPO2_LIMITS[0]].help_text = _("This patient's target is 88 to 92%.")

    @classmethod
    def may_be_late(cls, actor: User, subject: Episode) -> bool:
        return subject.closed_at is not None and looks_after(actor, subject)


class StartPlan(NewPlan):
    slug, title = "monitoring-plans", _("Watch at home")
    service, permitted = plans.plan_start, plans.may_start

    team = TeamAtHome(label=_("Who will watch them at home"))
    field_order = ["team"]


class OnPlan(Action):
    model, permitted = MonitoringPlan, plans.may_change

    @classmethod
    def may_be_late(cls, actor: User, subject: MonitoringPlan) -> bool:
        return subject.ended_at is not None and subject.team_id in actor.team_ids


class EditPlan(OnPlan, PlanFields, Edit):
    slug, title = "edit", _("Change the plan")
    service = plans.plan_edit

    def holder_of(self, name: str) -> Any:
        return self.subject.episode if name in SPO2_LIMITS else self.subject


class EndPlan(OnPlan):
    slug, title, button = "end", _("End the plan"), _("End the plan")
    intro = _("The patient is told that nobody is watching any more, and whom to call.")
    service = plans.plan_end

    ending = field_of(
        MonitoringPlan,
        "ending",
        required=True,
        widget=forms.RadioSelect,
        choices=[
            choice
            for choice in Ending.choices
            if choice[0] not in (Ending.RAN_OUT, Ending.REPLACED)
        ],
    )
    died_at = time_of_death()

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("died_at") and self.cleaned_data.get("ending") != Ending.DIED:
            self.add_error("died_at", _("Give a time only if the patient has died."))
        return self.cleaned_data
