"""The forms by which an administrator changes staff, members and reading groups."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.validators import ASCIIUsernameValidator
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from backend.accounts.invitations import awaits_invitation
from backend.accounts.models import Membership, ReadingGroup, Team, User
from backend.accounts.roles import CLINICAL_ROLES, Role
from backend.accounts.services import administers, administers_other, way_in
from backend.core.actions import Action, Question
from backend.core.editing import Edit
from backend.core.fields import field_of
from backend.staffing import posts, workload

ROLE_CHOICES = [choice for choice in Role.choices if choice[0] != Role.PATIENT]


class StaffFields(forms.Form):
    name = field_of(User, "name")
    role = field_of(User, "role", widget=forms.RadioSelect, choices=ROLE_CHOICES)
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
    service, permitted = posts.staff_create, administers
    username = field_of(User, "username", validators=[ASCIIUsernameValidator()])


class EditStaff(StaffFields, Edit):
    model, slug, title = User, "edit", _("Edit")
    intro = _(
        "A new role or facility signs them out and ends their tokens. "
        "A new role also takes them out of their teams."
    )
    service, permitted = posts.staff_edit, administers_other

    def prepare(self) -> None:
        super().prepare()
        if not self.subject.has_usable_password():  # The answer may be a link, which is a secret.
            self.result_template = Inviting.result_template
        if awaits_invitation(self.subject):
            self.fields["email"].help_text = _(
                "A new address ends their invitation, and they get a new one."
            )

    def perform(self) -> Any:
        former_way_in = way_in(self.subject)
        if (user := super().perform()) and way_in(user) == former_way_in:
            self.result_template = ""  # There is nothing new to pass on.
        return user


class ResetStaff(Inviting):
    model, slug, title, button = User, "reset", _("Reset sign-in"), _("Reset sign-in")
    intro = _(
        "This signs them out, and removes their password, their authenticator app and their API "
        "tokens. They then get a new invitation."
    )
    service, permitted = posts.staff_reset, administers_other


class Removal(Action):
    """Asks before it leaves a team that has patients with nobody."""

    leaves_nobody = Question(label=_("Remove them all the same"))

    def posts_ended(self) -> QuerySet[Membership]:
        raise NotImplementedError

    def warnings(self) -> list[str]:
        words = _(
            "%(name)s is the last member of %(team)s. Its patients will go to triage: %(count)s."
        )
        return [
            words % {"name": post.user, "team": post.team, "count": count}
            for post in self.posts_ended()
            if post.team.memberships.count() == 1 and (count := workload.patients_of(post.team))
        ]

    def page_context(self) -> dict[str, Any]:
        return super().page_context() | {"warnings": [] if self.is_bound else self.warnings()}

    def clean(self) -> dict[str, Any]:
        if warnings := self.warnings():
            self.confirms("leaves_nobody", " ".join(warnings))
        return self.cleaned_data

    def api_defaults(self) -> dict[str, Any]:
        """A program cannot be asked. The administrators are told in their inboxes."""
        return super().api_defaults() | {"leaves_nobody": True}


class RemoveStaff(Removal):
    model, slug, title, button = User, "remove", _("Remove"), _("Remove")
    intro = _("They are signed out at once and leave every team. What they did stays on record.")
    service, permitted = posts.staff_remove, administers_other

    def posts_ended(self) -> QuerySet[Membership]:
        return Membership.objects.filter(user=self.subject)


class AddMember(Action):
    model, slug, title = Team, "members", _("Add a member")
    service, permitted = posts.member_add, administers
    user = forms.ModelChoiceField(
        User.objects.filter(is_active=True, role__in=CLINICAL_ROLES), label=_("Member of staff")
    )
    on_call = field_of(Membership, "on_call")
    is_lead = field_of(Membership, "is_lead")


class RemoveMember(Removal):
    model, slug, title, button = Membership, "remove", _("Remove"), _("Remove")
    intro = _("They lose sight of this team's patients at once.")
    service, permitted = posts.member_remove, administers

    def posts_ended(self) -> QuerySet[Membership]:
        return Membership.objects.filter(pk=self.subject.pk)


class GroupFields(forms.Form):
    name = field_of(Team, "name")
    phone = field_of(Team, "phone")
    reads_for = field_of(Team, "reads_for")


class CreateGroup(GroupFields, Action):
    model, slug, creates, title = ReadingGroup, "new", True, _("Add a reading group")
    intro = _(
        "Its radiologists see the patients of these facilities who have a scan, and no others."
    )
    service, permitted = posts.group_create, administers

    facility = field_of(Team, "facility", label=_("Based at"))


class EditGroup(GroupFields, Edit):
    model, slug, title = ReadingGroup, "edit", _("Edit")
    service, permitted = posts.group_edit, administers

    @classmethod
    def is_offered(cls, actor: User, subject: Any = None) -> bool:
        return super().is_offered(actor, subject) and subject.is_reading_group
