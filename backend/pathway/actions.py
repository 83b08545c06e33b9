from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.validators import ASCIIUsernameValidator
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import localize
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import CLINICAL_ROLES, Membership, ReadingGroup, Role, Team, User
from backend.accounts.services import administers, administers_other, sets_on_call
from backend.core.actions import Action, Edit, Question
from backend.core.fields import field_of
from backend.pathway import handovers, merging, staff
from backend.pathway.models import Handover
from backend.patients.access import is_clinician
from backend.patients.actions.identity import OtherChart
from backend.patients.identity import keeps_chart
from backend.patients.models import Episode, Merge, Patient, Task

STAFF_ROLES = [choice for choice in Role.choices if choice[0] != Role.PATIENT]


class EpisodeChoice(forms.ModelChoiceField):
    def label_from_instance(self, episode: Any) -> str:
        referral = episode.referrals.first()
        parts = (
            episode.patient.record_number,
            localize(timezone.localtime(episode.created_at)),
            episode.severity().urgency.label,
            referral and referral.get_state_display(),
        )
        return " · ".join(str(part) for part in parts if part)


class MergePatient(OtherChart, Action):
    model, slug, title, button = Patient, "merge", _("Merge into another chart"), _("Merge")
    intro = _(
        "Enter the number of the chart to keep. Everything here moves to it. This can be undone."
    )
    service, permitted = merging.patient_merge, keeps_chart

    reason = field_of(Merge, "reason")
    open_episode = EpisodeChoice(
        Episode.objects.filter(closed_at=None),
        label=_("The episode to leave open"),
        help_text=_(
            "The other's records and tasks join it. "
            "If both have a referral, the one that has got further goes on."
        ),
        required=False,
        empty_label=None,
        widget=forms.HiddenInput,
    )
    field_order = ["record_number", "reason", "open_episode"]

    def clean(self) -> dict[str, Any]:
        """The choice appears once the other chart is known, with the likelier one marked."""
        values = super().clean()
        number = values.get("record_number")
        if rivals := number and merging.rival_episodes(self.other_chart(number), self.subject):
            field: Any = self.fields["open_episode"]
            field.widget = forms.RadioSelect()
            field.queryset = Episode.objects.filter(pk__in=[one.pk for one in rivals])
            if values.get("open_episode") not in rivals:
                self.data = self.data.copy()  # type: ignore[attr-defined]
                self.data["open_episode"] = str(rivals[0].pk)
        return values


class UndoMerge(Action):
    model, slug, title, button = Merge, "undo", _("Undo the merge"), _("Undo the merge")
    intro = _(
        "Each chart gets back what it had. What was recorded since stays in the episode that was "
        "left open, so check whose it is. Slips printed since stop working."
    )
    service, permitted = merging.merge_undo, merging.may_undo


class StaffFields(forms.Form):
    name = field_of(User, "name")
    role = field_of(User, "role", widget=forms.RadioSelect, choices=STAFF_ROLES)
    facility = field_of(User, "facility")
    also_at = field_of(
        User, "also_at", help_text=_("For triage and radiology, who see every patient there.")
    )
    email = field_of(User, "email", help_text=_("For urgent alerts. They name no patient."))
    single_sign_on = field_of(
        User, "single_sign_on", help_text=_("With that address, and no password here.")
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not (settings.OIDC_URL or self.initial.get("single_sign_on")):
            self.fields["single_sign_on"].widget = forms.HiddenInput()


class Inviting(Action):
    """A page never asks for a password. A program that issues people's passwords can give one."""

    result_template = "accounts/invited.html"

    password = forms.CharField(
        help_text="Leave it out to invite them.",
        required=False,
        max_length=200,
        strip=False,
        validators=[validate_password],
        widget=forms.HiddenInput,
    )


class CreateStaff(StaffFields, Inviting):
    model, slug, creates, title = User, "new", True, _("Add a member of staff")
    service, permitted = staff.staff_create, administers
    username = field_of(User, "username", validators=[ASCIIUsernameValidator()])


class EditStaff(StaffFields, Edit):
    model, slug, title = User, "edit", _("Edit")
    intro = _(
        "A new role or facility signs them out and ends their tokens. "
        "A new role also takes them out of their teams."
    )
    service, permitted = staff.staff_edit, administers_other


class ResetStaff(Inviting):
    model, slug, title, button = User, "reset", _("Reset sign-in"), _("Reset sign-in")
    intro = _(
        "This signs them out, and removes their password, their authenticator app and their API "
        "tokens. They are then invited afresh."
    )
    service, permitted = staff.staff_reset, administers_other


class RemoveStaff(Action):
    model, slug, title, button = User, "remove", _("Remove"), _("Remove")
    intro = _("They are signed out at once and leave every team. What they did stays on record.")
    service, permitted = staff.staff_remove, administers_other


class AddMember(Action):
    model, slug, title = Team, "members", _("Add a member")
    service, permitted = staff.member_add, administers
    user = forms.ModelChoiceField(
        User.objects.filter(is_active=True, role__in=CLINICAL_ROLES), label=_("Member of staff")
    )
    on_call = field_of(Membership, "on_call")
    is_lead = field_of(Membership, "is_lead")


class RemoveMember(Action):
    model, slug, title, button = Membership, "remove", _("Remove"), _("Remove")
    intro = _("They lose sight of this team's patients at once.")
    service, permitted = staff.member_remove, administers


class GroupFields(forms.Form):
    name = field_of(Team, "name")
    phone = field_of(Team, "phone")
    reads_for = field_of(Team, "reads_for")


class CreateGroup(GroupFields, Action):
    model, slug, creates, title = ReadingGroup, "new", True, _("Add a reading group")
    intro = _(
        "Its radiologists see the patients of these facilities who have a scan, and no others."
    )
    service, permitted = staff.group_create, administers

    facility = field_of(Team, "facility", label=_("Based at"))


class EditGroup(GroupFields, Edit):
    model, slug, title = ReadingGroup, "edit", _("Edit")
    service, permitted = staff.group_edit, administers

    @classmethod
    def is_offered(cls, actor: User, subject: Any = None) -> bool:
        return super().is_offered(actor, subject) and subject.is_reading_group


class SetOnCall(Edit):
    model, slug, title = Membership, "on-call", _("Change on call")
    intro = _("New referrals and alerts go first to whoever is on call.")
    template = "pathway/on_call.html"
    service, permitted = handovers.member_set_on_call, sets_on_call

    on_call = field_of(Membership, "on_call")
    keeps_work = Question(label=_("Go off call without handing over"))
    leaves_nobody = Question(label=_("Leave nobody on call"))

    def clean(self) -> dict[str, Any]:
        member = self.subject
        if not member.on_call or self.cleaned_data.get("on_call"):
            return self.cleaned_data
        if count := handovers.owned_by(member.user, Task.pressing()).count():
            question = _("Patients who are still in the hands of %(name)s: %(count)s.")
            self.confirms("keeps_work", question % {"name": member.user, "count": count})
        if handovers.is_last_on_call(member):
            question = _("Nobody else is on call in %(team)s.")
            self.confirms("leaves_nobody", question % {"team": member.team.name})
        return self.cleaned_data

    def api_defaults(self) -> dict[str, Any]:
        """A rota's program cannot be asked. The people concerned are told in their inboxes."""
        return super().api_defaults() | {"keeps_work": True, "leaves_nobody": True}


class OfferHandover(Action):
    model, slug, creates, title = Handover, "new", True, _("Hand over")
    button = _("Ask them to take over")
    intro = _(
        "Your patients, tasks and referrals stay yours until they accept. "
        "Where you are on call, they then take your place."
    )
    service, permitted = handovers.handover_offer, is_clinician

    taker = field_of(Handover, "taker", widget=forms.RadioSelect)

    def prepare(self) -> None:
        self.choose_among("taker", handovers.colleagues_of(self.actor))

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
