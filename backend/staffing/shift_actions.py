"""The forms for going on and off call, handing over, and starting or ending a shift."""

from typing import Any

from django import forms
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Membership, User
from backend.accounts.rosters import load_roster
from backend.accounts.services import sets_on_call
from backend.core.actions import Action, Chore, Question
from backend.core.editing import Edit
from backend.core.fields import field_of
from backend.patients.access import is_clinician
from backend.patients.models import Task
from backend.staffing import handovers, shifts, workload
from backend.staffing.models import Handover


class SetOnCall(Edit):
    model, slug, title = Membership, "on-call", _("Change on call")
    intro = _("New referrals and alerts go first to whoever is on call.")
    template = "staffing/on_call.html"
    service, permitted = shifts.member_set_on_call, sets_on_call

    on_call = field_of(Membership, "on_call")
    keeps_work = Question(label=_("Go off call without handing over"))
    leaves_nobody = Question(label=_("Leave nobody on call"))

    def clean(self) -> dict[str, Any]:
        member = self.subject
        if not member.on_call or self.cleaned_data.get("on_call"):
            return self.cleaned_data
        if count := workload.owned_by(member.user, Task.pressing()).count():
            question = _("Patients who are still in the hands of %(name)s: %(count)s.")
            self.confirms("keeps_work", question % {"name": member.user, "count": count})
        if shifts.is_last_on_call(member):
            question = _("Nobody else is on call in %(team)s.")
            self.confirms("leaves_nobody", question % {"team": member.team.name})
        return self.cleaned_data

    def api_defaults(self) -> dict[str, Any]:
        """A rota's program cannot be asked. The people concerned are told in their inboxes."""
        return super().api_defaults() | {"keeps_work": True, "leaves_nobody": True}


class OfferHandover(Action):
    model, slug, creates, title = Handover, "new", True, _("Hand over")
    button, template = _("Ask them to take over"), "staffing/handover.html"
    intro = _(
        "Your patients, tasks and referrals stay yours until they accept. "
        "You are then off duty, and they take your place where you are on call."
    )
    service, permitted = handovers.handover_offer, is_clinician

    taker = field_of(Handover, "taker", widget=forms.RadioSelect)

    def prepare(self) -> None:
        """List only colleagues who can take everything.

        A post may name any colleague, so that the service can say why they cannot take over.
        """
        colleagues = workload.colleagues_of(self.actor)
        self.able = workload.able_to_take_over(self.actor, colleagues)
        able = colleagues.filter(pk__in=[one.pk for one in self.able])
        self.choose_among("taker", colleagues if self.is_bound else able)

    def page_context(self) -> dict[str, Any]:
        in_hand = workload.in_hand_of(self.actor, self.actor)
        return super().page_context() | {"in_hand": in_hand, "is_anyone_able": bool(self.able)}

    def back_url(self) -> str:
        return reverse("tasks")


class AcceptHandover(Action):
    model, slug, title, button = Handover, "accept", _("Take over"), _("Take over")
    service, permitted = handovers.handover_accept, handovers.may_accept

    @classmethod
    def may_be_late(cls, actor: User, subject: Handover) -> bool:
        return subject.taker == actor


class RefuseHandover(Action):
    model, slug, title = Handover, "refuse", _("Call off the handover")
    button = _("Call off the handover")
    service, permitted = handovers.handover_refuse, handovers.may_refuse

    @classmethod
    def may_be_late(cls, actor: User, subject: Handover) -> bool:
        return True


class ShiftChange(Chore):
    topic = "shifts"

    def back_url(self) -> str:
        return reverse("tasks")

    @classmethod
    def may_be_late(cls, actor: User, subject: None) -> bool:
        return actor.is_clinician


class StartShift(ShiftChange):
    slug, title, button = "start", _("Start your shift"), _("Start your shift")
    intro = _("You can be given tasks and alerts again.")
    service, permitted = shifts.shift_start, shifts.may_start


class EndShift(ShiftChange):
    slug, title, button = "end", _("End your shift"), _("End your shift")
    intro = _(
        "Your patients and tasks go to colleagues who are on duty, and each is told. "
        "You get nothing new until you start a shift or chart something. "
        "To choose who takes over, hand over."
    )
    service, permitted = shifts.shift_end, shifts.may_end

    def page_context(self) -> dict[str, Any]:
        parties = workload.parties_worked_for(self.actor)
        roster = load_roster({one.facility_id for one in parties}, self.actor.team_ids)
        others = [
            one for one in roster.people.values() if one.is_on_duty and one.id != self.actor.pk
        ]
        is_alone = any(not any(map(party.includes, others)) for party in parties)
        words = _(
            "Nobody else is on duty for some of your patients. They stay yours until someone is."
        )
        return super().page_context() | {"warnings": [words] if is_alone else []}
