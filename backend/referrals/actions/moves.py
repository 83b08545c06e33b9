"""Forms that move a referral that has been sent, and the base of every move."""

from typing import Any, ClassVar

from django import forms
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.core.actions import Action, Question
from backend.core.errors import Conflict
from backend.core.fields import field_of
from backend.referrals import moves
from backend.referrals.models import Referral
from backend.referrals.states import MOVES, Side, State
from backend.ward.models import Bed, BedKind


class Move(Action):
    """Takes a referral to the state `target`."""

    model = Referral
    target: ClassVar[State]

    @classmethod
    def is_offered(cls, actor: User, subject: Any = None) -> bool:
        return bool(subject.may_move(actor, cls.target))

    @classmethod
    def may_be_late(cls, actor: User, subject: Referral) -> bool:
        sender_moves = MOVES[cls.target].side is Side.SENDER
        return subject.is_on_side(actor, Side.SENDER if sender_moves else Side.RECEIVER)


class Decision(Move):
    """A move that only the referral's owner makes.

    If a colleague became the owner while the form was open, it asks whether to take the referral
    back, and keeps what was typed.
    """

    carried_from = {"decision": "decision"}

    takes_over = Question(label=_("Take it over, and go on"))

    def clean(self) -> dict[str, Any]:
        referral = self.subject
        is_open = referral.state in MOVES[self.target].sources
        if is_open and not referral.is_on_side(self.actor, Side.OWNER):
            question = _("%(name)s now owns this referral.") % {"name": referral.owner or "—"}
            if self.confirms("takes_over", question):
                self.cleaned_data["taking_over"] = True
            else:
                self.conflict = Conflict(question)
        return self.cleaned_data


class Acknowledge(Move):
    slug, title, target = "acknowledge", _("Acknowledge"), State.ACKNOWLEDGED
    button = _("Acknowledge")
    intro = _("You become the owner of this referral.")
    service = moves.referral_acknowledge


class TakeOver(Action):
    model, slug, title, button = Referral, "take-over", _("Take over"), _("Take over")
    intro = _("You become the owner of this referral.")
    service, permitted = moves.referral_take_over, moves.may_take_over


class BedChoice(forms.Form):
    subject: Referral
    bed_kind = forms.ChoiceField(label=_("Bed to hold"), choices=BedKind, widget=forms.RadioSelect)

    def prepare(self) -> None:
        kinds = list(Bed.free().filter(team=self.subject.team_id).values_list("kind", flat=True))
        label = _("%(kind)s (%(count)s free)")
        field: Any = self.fields["bed_kind"]
        field.choices = [
            *((k.value, label % {"kind": k.label, "count": kinds.count(k)}) for k in BedKind),
            *([] if field.required else [("", _("None yet: the patient waits for a bed"))]),
        ]
        wanted = self.subject.bed_kind or BedKind.WARD
        self.initial = {"bed_kind": wanted if wanted in kinds else ""}


class Accept(BedChoice, Decision):
    slug, title, button, target = "accept", _("Accept"), _("Accept"), State.ACCEPTED
    service = moves.referral_accept
    bed_kind = forms.ChoiceField(
        label=_("Bed to hold"), choices=BedKind, widget=forms.RadioSelect, required=False
    )
    decision = field_of(
        Referral,
        "decision",
        label=_("Plan, and anything to do before transfer"),
        widget=forms.Textarea({"rows": 2}),
    )

    def api_defaults(self) -> dict[str, Any]:
        """An API call that names no `bed_kind` holds a bed only if the sender asked for one."""
        defaults = super().api_defaults()
        return defaults | ({} if self.subject.bed_kind else {"bed_kind": ""})


class HoldBed(BedChoice, Action):
    model, slug, title, button = Referral, "hold-bed", _("Hold a bed"), _("Hold a bed")
    service, permitted = moves.bed_hold, moves.may_hold


class Advise(Decision):
    slug, title, button, target = "advise", _("Give advice"), _("Send the advice"), State.ADVISED
    intro = _("This ends the referral with no transfer. The sender stays responsible.")
    service = moves.referral_advise
    decision = field_of(Referral, "decision", label=_("Advice"), required=True)


class Decline(Decision):
    slug, title, button, target = "decline", _("Decline"), _("Decline"), State.DECLINED
    intro = _("The sender is told at once. Your team will no longer see this patient.")
    service = moves.referral_decline
    decision = field_of(Referral, "decision", label=_("Reason"), required=True)

    def next_url(self, result: Referral) -> str:
        return reverse("board")


class Depart(Move):
    slug, title, target = "depart", _("The patient has left"), State.IN_TRANSIT
    button = _("The patient has left")
    intro = _("You stay responsible for the patient until the team confirms their arrival.")
    service = moves.referral_depart


class Arrive(Move):
    slug, title, target = "arrive", _("The patient has arrived"), State.ARRIVED
    button = _("The patient has arrived")
    intro = _("Your team becomes responsible for the patient.")
    service = moves.referral_arrive


class Cancel(Move):
    slug, title, target = "cancel", _("Cancel the referral"), State.CANCELLED
    button = _("Cancel the referral")
    service = moves.referral_cancel
    decision = field_of(Referral, "decision", label=_("Reason"), required=True)
