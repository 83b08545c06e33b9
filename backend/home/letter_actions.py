"""Forms that discharge a patient with a letter, and correct or withdraw it."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.actions import Action
from backend.core.editing import Merging
from backend.core.fields import field_of
from backend.core.text import lines_of
from backend.home import letters
from backend.home.models import FURTHER_LIMITS, Letter
from backend.home.plan_actions import NewPlan, TeamAtHome
from backend.patients.actions.chart import EndingEpisode
from backend.patients.allergies import real_allergies
from backend.ward.medicine_actions import NO_CHECKS, ConfirmingAllergies
from backend.ward.medicine_list import MedicineList

PHONE_LINE_CHARACTERS = 30


class LetterFields(forms.Form):
    summary = field_of(Letter, "summary")
    medicines = field_of(Letter, "medicines", help_text=NO_CHECKS)
    instructions = field_of(Letter, "instructions")
    for_doctor = field_of(
        Letter,
        "for_doctor",
        help_text=_("What they should know or do. It is in their summary, and not in the letter."),
    )


class WritingLetter(LetterFields, ConfirmingAllergies):
    def allergy_question(self) -> str:
        return super().allergy_question() if real_allergies(self.subject.patient.allergies) else ""

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("medicines"):
            self.confirmed_allergies()
        return self.cleaned_data

    def api_defaults(self) -> dict[str, Any]:
        return super().api_defaults() | {"allergies_checked": True}

    def page_context(self) -> dict[str, Any]:
        """The box for medicines is made tall enough to show them all without scrolling."""
        lines = lines_of(self["medicines"].value() or "")
        rows = sum(1 + len(line) // PHONE_LINE_CHARACTERS for line in lines)
        self.fields["medicines"].widget.attrs["rows"] = max(3, rows + 1)
        return super().page_context()


class Discharge(WritingLetter, NewPlan, EndingEpisode):
    slug, title, button = "discharge", _("Discharge home"), _("Discharge")
    intro = _(
        "This ends the episode and frees the bed. The patient reads the letter, so use plain words."
    )
    template = "home/discharge.html"
    service = letters.discharge

    team = TeamAtHome(
        label=_("Who will watch them at home"), required=False, blank=True, empty_label=_("Nobody")
    )

    def prepare(self) -> None:
        super().prepare()
        self.fields["until"].required = False
        if earlier := self.subject.patient.home_team:
            words = _(
                "The earlier plan of %(team)s ends now, with its limits. "
                "Choose a team to start a new one."
            )
            self.fields["team"].help_text = words % {"team": earlier}

    def stored(self) -> dict[str, Any]:
        return super().stored() | {"medicines": MedicineList(self.subject).for_home()}

    def must_be_seen(self) -> bool:
        return "medicines" in self.taken

    def page_context(self) -> dict[str, Any]:
        return super().page_context() | {"medicines": MedicineList(self.subject)}

    def clean(self) -> dict[str, Any]:
        self.confirms_leaving(goes_home=True)
        if not (self.cleaned_data.get("team") or self.has_error("team")):
            self.confirms_end_of_plan()
            for name in filter(self.cleaned_data.get, FURTHER_LIMITS):
                self.add_error(name, _("Choose a team to watch this, or leave it empty."))
        return super().clean()


class OnLetter(Action):
    model = Letter

    @classmethod
    def may_be_late(cls, actor: User, subject: Letter) -> bool:
        return letters.looks_after_patient(actor, subject)


class CorrectLetter(WritingLetter, OnLetter, Merging):
    slug, title = "correct", _("Correct the letter")
    intro = _(
        "The patient sees the new version at once, and is told that it has changed. "
        "If a medicine changes, phone them too."
    )
    service, permitted = letters.letter_correct, letters.may_correct

    def prepare(self) -> None:
        """If the letter was corrected while this form was open, work on the newest version."""
        if self.data.get("opened"):
            self.subject = Letter.last_of(self.subject.episode)
        super().prepare()

    def stored(self) -> dict[str, Any]:
        names = (*LetterFields.base_fields, "withdrawn_at")
        return {name: getattr(self.subject, name) for name in names}

    def must_be_seen(self) -> bool:
        return bool(self.taken)

    def page_context(self) -> dict[str, Any]:
        words = _("This letter was withdrawn: “%(reason)s”. Saving gives it to the patient again.")
        reason = self.subject.withdrawal_reason
        warnings = [words % {"reason": reason}] if self.subject.withdrawn_at else []
        return super().page_context() | {"warnings": warnings}


class WithdrawLetter(OnLetter):
    slug, title, button = "withdraw", _("Withdraw the letter"), _("Withdraw the letter")
    intro = _("The patient is told not to follow it. They may have it on paper, so phone them too.")
    service, permitted = letters.letter_withdraw, letters.may_withdraw

    reason = field_of(Letter, "withdrawal_reason", required=True)
