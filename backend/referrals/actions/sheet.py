"""Forms that start, save and send a referral sheet."""

from typing import Any, ClassVar, cast

from django import forms
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.actions import Action
from backend.core.editing import Edit
from backend.core.fields import field_of
from backend.core.text import united
from backend.core.typed_values import Typed
from backend.patients.access import triages
from backend.patients.models import Episode
from backend.referrals import moves, sheet
from backend.referrals.actions.fields import TeamChoice
from backend.referrals.actions.moves import Move
from backend.referrals.models import Referral
from backend.referrals.states import State

# The fields that the sender fills in. The rest start from the chart.
SENDERS_OWN = ("team", "reason", "sent_urgency", "bed_kind", "callback")


class DraftReferral(Action):
    model, slug, title, button = Episode, "referrals", _("Refer"), _("Start the referral sheet")
    intro = _("The sheet is filled in from the chart. It does not have to wait for a scan.")
    service, permitted = sheet.referral_draft, sheet.may_refer

    @classmethod
    def may_be_late(cls, actor: User, subject: Episode) -> bool:
        return triages(actor, subject.patient) or sheet.is_theirs_to_refer(actor, subject)


class RedirectReferral(Action):
    model, slug, title, button = Referral, "redirect", _("Send elsewhere"), _("Send elsewhere")
    intro = _("This starts a new sheet with the same details, for another team.")
    service, permitted = sheet.referral_redirect, sheet.may_redirect


class SaveDraft(Move, Edit):
    slug, title, target = "save", _("Referral sheet"), State.SENT
    template, pins = "referrals/draft.html", ("version", "chart_shown")
    service: ClassVar[Any] = sheet.referral_save
    team = TeamChoice(label=_("Send to"), required=False)
    sent_urgency = field_of(Referral, "sent_urgency")
    reason = field_of(Referral, "reason")
    bed_kind = field_of(Referral, "bed_kind")
    condition = field_of(Referral, "condition")
    oxygen_need = field_of(Referral, "oxygen_need", widget=forms.Textarea({"rows": 1}))
    history = field_of(Referral, "history")
    allergies = field_of(Referral, "allergies")
    medicines = field_of(
        Referral, "medicines", help_text=_("What you type here does not change the chart's list.")
    )
    treatments = field_of(Referral, "treatments")
    laboratory = field_of(Referral, "laboratory")
    imaging = field_of(
        Referral, "imaging", help_text=_("The chart's CT and X-ray are included automatically.")
    )
    isolation = field_of(Referral, "isolation")
    ceiling = field_of(
        Referral, "ceiling", help_text=_("Comfort care silences alerts about observations.")
    )
    callback = field_of(Referral, "callback", widget=forms.TelInput)
    chart_shown = forms.CharField(
        widget=forms.HiddenInput, required=False, help_text="For the page, which sets it."
    )

    def own_fields(self) -> list[Any]:
        return [self[name] for name in SENDERS_OWN]

    def chart_fields(self) -> list[Any]:
        return [field for field in self.visible_fields() if field.name not in SENDERS_OWN]

    def prepare(self) -> None:
        super().prepare()
        cast("TeamChoice", self.fields["team"]).narrow(sheet.destinations(self.subject))

    def stored(self) -> dict[str, Any]:
        return super().stored() | {"chart_shown": sheet.chart_digest(self.subject)}

    def is_from_the_chart(self, name: str, opened: Typed) -> bool:
        return sheet.is_from_the_chart(self.subject, name, str(opened))

    def reconciled(self, name: str, opened: Typed) -> Typed | None:
        """Merge the chart's new lines into a typed text. A choice that both changed is asked."""
        if name in sheet.CHART_CHOICES or not self.is_from_the_chart(name, opened):
            return None
        if name not in sheet.CHART_TEXTS:  # The urgency. Saving raises it again if need be.
            return self.mine(name)
        was, now = str(opened), str(self.theirs[name])
        gained, lost = united(now, without=[was]), united(was, without=[now])
        return united(str(self.mine(name)), gained, without=[lost])

    def api_defaults(self) -> dict[str, Any]:
        """A program may send values from before the chart changed, so `chart_shown` stays empty."""
        return super().api_defaults() | {"chart_shown": ""}


class SendReferral(SaveDraft):
    slug, service = "send", moves.referral_send

    def must_be_seen(self) -> bool:
        return not all(self.is_from_the_chart(name, was) for name, was in self.taken.items())
