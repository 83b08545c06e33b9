from datetime import timedelta
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.formats import localize
from django.utils.translation import gettext_lazy as _

from backend.core.actions import Action, Question
from backend.core.editing import Edit
from backend.core.fields import OxygenFlow, PastDate, PastMoment, YesNo, field_of
from backend.patients import access, episodes, tasks
from backend.patients.episode_states import Outcome
from backend.patients.models import CHOSEN_URGENCIES, Episode, Patient, Task
from backend.patients.models.patient import USUAL_DEVICES
from backend.patients.severity import Urgency
from backend.patients.support import Device
from backend.patients.task_kinds import CRITICAL_KINDS, Fate

MOST_USUAL_FLOW = 15  # L/min. 24 or 28 is a mask's percentage, and would hide any rise.


class Charting(Action):
    model, permitted = Episode, access.may_chart

    @classmethod
    def may_be_late(cls, actor: Any, subject: Episode) -> bool:
        return access.looks_after(actor, subject)


class Writing(Charting):
    permitted = access.may_write


class OpenEpisode(Action):
    model, slug, title = Patient, "episodes", _("Start a new episode")
    button = _("Start a new episode")
    intro = _("The patient joins the worklist. Their history and allergies are carried over.")
    service, permitted = episodes.episode_open, episodes.may_open

    death_was_mistake = Question(label=_("That was a mistake: the patient is alive"))

    def clean(self) -> dict[str, Any]:
        if died_at := self.subject.died_at:
            question = _("This chart says that the patient died on %(at)s.")
            at = localize(timezone.localtime(died_at))
            self.cleaned_data["corrects_death"] = self.confirms(
                "death_was_mistake", question % {"at": at}
            )
        return self.cleaned_data


class EditingChart(Charting, Edit):
    service = episodes.episode_edit

    def holder_of(self, name: str) -> Any:
        return self.subject.patient if name in episodes.OF_THE_PATIENT else self.subject


class EditEpisode(EditingChart):
    slug, title = "edit", _("Edit history and diagnosis")

    onset_date = PastDate(label=_("First day of symptoms"), required=False)
    condition = field_of(Episode, "condition")
    diagnosis = field_of(Episode, "diagnosis", widget=forms.Textarea({"rows": 2}))
    history = field_of(Patient, "history")
    allergies = field_of(Patient, "allergies", help_text=_("Write “none known” if you asked."))
    treatments = field_of(Episode, "treatments")
    isolation = field_of(Episode, "isolation")
    ceiling = field_of(
        Episode, "ceiling", help_text=_("Comfort care silences alerts about observations.")
    )
    next_of_kin = field_of(Patient, "next_of_kin")
    next_of_kin_phone = field_of(Patient, "next_of_kin_phone", widget=forms.TelInput)
    address = field_of(Patient, "address")
    family_doctor = field_of(Patient, "family_doctor")


class AssessEpisode(EditingChart):
    slug, title = "assess", _("Assess")

    pneumonia = YesNo(label=_("Pneumonia"), answers=(_("Yes"), _("No"), _("Not known yet")))
    distress = field_of(Episode, "distress")
    critical = field_of(Episode, "critical")
    pregnant = field_of(Episode, "pregnant")
    spo2_scale_2 = field_of(
        Episode, "spo2_scale_2", help_text=_("For a prescribed target of 88 to 92%.")
    )
    usual_oxygen_device = field_of(
        Patient,
        "usual_oxygen_device",
        widget=forms.RadioSelect,
        choices=[("", _("None")), *USUAL_DEVICES],
        help_text=_("What they have when well, such as CPAP at night. Only more than that counts."),
    )
    usual_oxygen_flow = OxygenFlow(
        label=_("Usual oxygen, L/min"), help_text=_("If they have it at home.")
    )
    chosen_urgency = field_of(
        Episode,
        "chosen_urgency",
        widget=forms.RadioSelect,
        choices=[("", _("Go by the scores")), *CHOSEN_URGENCIES],
        help_text=_("It can raise the urgency that the scores give, never lower it."),
    )
    home_seek_help_spo2 = field_of(Episode, "home_seek_help_spo2", min_value=70, max_value=99)
    home_emergency_spo2 = field_of(Episode, "home_emergency_spo2", min_value=70, max_value=99)
    keeps_home_limits = Question(label=_("Keep these limits"))

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        flow = values.get("usual_oxygen_flow") or 0
        if flow > MOST_USUAL_FLOW and values.get("usual_oxygen_device") != Device.HIGH_FLOW:
            self.add_error("usual_oxygen_flow", str(OxygenFlow.unreadable))
        limit = values.get("home_seek_help_spo2") or 0
        if values.get("spo2_scale_2") and not self.subject.spo2_scale_2 and limit >= 88:
            question = _(
                "At home they will be told to seek help at %(limit)s%%, though their target is "
                "88 to 92%%. Lower the limits, or keep them."
            )
            self.confirms("keeps_home_limits", question % {"limit": limit})
        return values

    def api_defaults(self) -> dict[str, Any]:
        return super().api_defaults() | {"keeps_home_limits": True}


class TaskChoice(forms.ModelMultipleChoiceField):
    def label_from_instance(self, task: Any) -> str:
        return f"{task.title} ({task.owner or '—'})"


class EndingEpisode(Charting):
    """Ends an episode. It lists the open tasks, and says what becomes of each."""

    permitted, template = episodes.may_close, "patients/ending.html"

    end_tasks = TaskChoice(
        Task.objects.none(),
        label=_("Which tasks are no longer needed?"),
        help_text=_("Those that you do not tick stay open, and follow the patient."),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    ends_plan = Question(label=_("End that plan"))
    leaves_critical = Question(label=_("Yes, they leave all the same"))

    def prepare(self) -> None:
        """A posted form also accepts a task that was done meanwhile, so its tick is no error."""
        asked = tasks.asked_about_at_discharge(self.subject).select_related("owner")
        ever_set = Task.objects.filter(episode__patient=self.subject.patient).exclude(what="")
        self.choose_among("end_tasks", ever_set if self.is_bound else asked)
        self.asked = list(asked)

    def clean_end_tasks(self) -> list[Task]:
        ticked = list(self.cleaned_data["end_tasks"])
        self.choose_among("end_tasks", tasks.asked_about_at_discharge(self.subject))
        return ticked

    def page_context(self) -> dict[str, Any]:
        waiting = list(Task.open_of(self.subject.patient).select_related("lab_result"))
        kept = [task for task in waiting if task.rules.on_discharge is Fate.STAYS]
        return super().page_context() | {
            "kept": [task.title_with_result for task in kept],
            "ended": [task.title for task in waiting if task.rules.on_discharge is Fate.ENDS],
        }

    def confirms_end_of_plan(self) -> None:
        if team := self.subject.patient.home_team:
            question = _("The earlier plan of %(team)s ends, and nobody will watch them at home.")
            self.confirms("ends_plan", question % {"team": team})

    def confirms_leaving(self, *, goes_home: bool) -> None:
        dangers: list[object] = []
        waiting = Task.open_of(self.subject.patient).filter(kind__in=CRITICAL_KINDS)
        if titles := [task.title_with_result for task in waiting.order_by("created_at")]:
            dangers.append(_("Nobody has done this yet: %(tasks)s.") % {"tasks": "; ".join(titles)})
        if goes_home and self.subject.severity().urgency == Urgency.EMERGENCY:
            dangers.append(_("By the last observations, they are an emergency."))
        if dangers:
            warning = _("It may not be safe for them to go.")
            self.confirms("leaves_critical", " ".join(map(str, [*dangers, warning])))

    def api_defaults(self) -> dict[str, Any]:
        return super().api_defaults() | {"ends_plan": True, "leaves_critical": True}

    @classmethod
    def may_be_late(cls, actor: Any, subject: Episode) -> bool:
        return subject.closed_at is not None and super().may_be_late(actor, subject)


def time_of_death() -> PastMoment:
    return PastMoment(
        label=_("If they died, when"),
        help_text=_("Leave this empty if it was just now."),
        within=timedelta(days=366),
        required=False,
    )


class CloseEpisode(EndingEpisode):
    slug, title, button = "close", _("End the episode"), _("End the episode")
    intro = _("This takes the patient off the worklist, cancels any referral and frees their bed.")
    service = episodes.episode_close

    outcome = field_of(
        Episode,
        "outcome",
        required=True,
        widget=forms.RadioSelect,
        choices=[choice for choice in Outcome.choices if choice[0] != Outcome.MERGED],
    )
    died_at = time_of_death()

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        if values.get("outcome") == Outcome.HOME:
            self.confirms_end_of_plan()
        if values.get("outcome") not in (None, Outcome.DIED):
            self.confirms_leaving(goes_home=values["outcome"] == Outcome.HOME)
        if values.get("died_at") and values.get("outcome") != Outcome.DIED:
            self.add_error("died_at", _("Give a time only if the patient has died."))
        return values
