from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from backend.core.actions import Action, Edit, Question
from backend.core.fields import (
    PastDate,
    YesNo,
    field_of,
)
from backend.patients import access, episodes
from backend.patients.models import (
    Episode,
    Outcome,
    Patient,
    Task,
    TaskKind,
)
from backend.patients.responsibility import answers_for
from backend.patients.severity import CHOSEN_URGENCIES


class Charting(Action):
    model, permitted = Episode, access.may_chart

    @classmethod
    def may_be_late(cls, actor: Any, subject: Episode) -> bool:
        return access.looks_after(actor, subject)


class OpenEpisode(Action):
    model, slug, title = Patient, "episodes", _("Start a new episode")
    button = _("Start a new episode")
    intro = _("The patient joins the worklist. Their history and allergies are carried over.")
    service, permitted = episodes.episode_open, episodes.may_open


class EditEpisode(Charting, Edit):
    slug, title = "edit", _("Edit history and diagnosis")
    service = episodes.episode_edit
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

    def holder_of(self, name: str) -> Any:
        return self.subject.patient if name in episodes.OF_THE_PATIENT else self.subject


class AssessEpisode(Charting, Edit):
    slug, title = "assess", _("Assess")
    service = episodes.episode_edit
    pneumonia = YesNo(label=_("Pneumonia"), answers=(_("Yes"), _("No"), _("Not known yet")))
    distress = field_of(Episode, "distress")
    critical = field_of(Episode, "critical")
    pregnant = field_of(Episode, "pregnant")
    spo2_scale_2 = field_of(
        Episode, "spo2_scale_2", help_text=_("For a prescribed target of 88 to 92%.")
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
        limit = values.get("home_seek_help_spo2") or 0
        if values.get("spo2_scale_2") and not self.subject.spo2_scale_2 and limit >= 88:
            question = _(
                "At home they will be told to seek help at %(limit)s%%, though their target is "
                "88 to 92%%. Lower the limits above, or keep them."
            )
            self.confirms("keeps_home_limits", question % {"limit": limit})
        return values

    def api_defaults(self) -> dict[str, Any]:
        return super().api_defaults() | {"keeps_home_limits": True}


class CloseEpisode(Charting):
    slug, title, button = "close", _("End the episode"), _("End the episode")
    intro = _("This takes the patient off the worklist, cancels any referral and frees their bed.")
    service, permitted = episodes.episode_close, episodes.may_close

    outcome = field_of(
        Episode,
        "outcome",
        required=True,
        widget=forms.RadioSelect,
        choices=[choice for choice in Outcome.choices if choice[0] != Outcome.MERGED],
    )

    @classmethod
    def may_be_late(cls, actor: Any, subject: Episode) -> bool:
        return subject.closed_at is not None and super().may_be_late(actor, subject)


class RecordReview(Action):
    model, slug, title = Task, "review", _("Record a review")
    service, permitted = episodes.review_record, episodes.may_review

    review = field_of(Task, "review", required=True)

    @classmethod
    def may_be_late(cls, actor: Any, subject: Task) -> bool:
        return subject.kind == TaskKind.REVIEW and answers_for(actor, subject.episode)
