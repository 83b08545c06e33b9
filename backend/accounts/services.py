"""What an administrator does to facilities, teams and staff.

Changes that affect who can own a task are called through `staffing`, which then moves the work.
"""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Required, TypedDict, Unpack

from allauth.core.internal import ratelimit
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.invitations import awaits_invitation
from backend.accounts.models import Facility, Membership, ReadingGroup, Team, User
from backend.accounts.roles import Role
from backend.audit.trail import record
from backend.core import live
from backend.core.errors import require
from backend.core.models import Versioned
from backend.core.names import claiming_name


class FacilityDetails(TypedDict, total=False):
    name: Required[str]
    time_zone: Required[str]
    phone: Required[str]
    emergency_number: Required[str]
    issuer: str
    video_url: str


class TeamDetails(TypedDict, total=False):
    name: Required[str]
    phone: Required[str]
    takes_referrals: bool


class StaffDetails(TypedDict, total=False):
    name: Required[str]
    role: Required[str]
    facility: Facility | None
    email: str
    single_sign_on: bool


def administers(actor: User, _subject: object = None) -> bool:
    return actor.is_admin


def administers_other(actor: User, user: User) -> bool:
    """Nobody removes or resets themselves, so there is always an administrator left."""
    return actor.is_admin and user != actor and user.is_active


def _is_still_admin(actor: User) -> bool:
    """Read again under the staff lock, so that two administrators cannot remove each other."""
    return User.objects.filter(pk=actor.pk, role=Role.ADMIN, is_active=True).exists()


def sets_on_call(actor: User, membership: Membership) -> bool:
    return actor.is_admin or membership.user_id == actor.pk


@transaction.atomic
def facility_create(actor: User, **details: Unpack[FacilityDetails]) -> Facility:
    """For an administrator. Refuses a name that another facility has."""
    require(administers(actor))
    facility = Facility(**details)
    with _claiming_facility_name(facility, facility.name):
        facility.save()
    record(actor, "facility_create", facility)
    return facility


@transaction.atomic
def team_create(actor: User, *, facility: Facility, **details: Unpack[TeamDetails]) -> Team:
    """For an administrator. Refuses a name that a team or reading group there already has."""
    require(administers(actor))
    team = Team(facility=facility, **details)
    with _claiming_team_name(team, team.name):
        team.save()
    record(actor, "team_create", team)
    return team


@transaction.atomic
def group_create(
    actor: User, *, facility: Facility, reads_for: Iterable[Facility], name: str, phone: str
) -> ReadingGroup:
    """Add a reading group. For an administrator. Its name is checked as a team's is."""
    require(administers(actor))
    group = ReadingGroup(
        facility=facility, name=name, phone=phone, is_reading_group=True, takes_referrals=False
    )
    with _claiming_team_name(group, name):
        group.save()
    group.reads_for.set(reads_for)
    record(actor, "group_create", group)
    return group


def facility_edit(
    actor: User, facility: Facility, *, version: int, **details: Unpack[FacilityDetails]
) -> Facility:
    """For an administrator. Refuses an outdated `version`, or another facility's name."""
    require(administers(actor))
    with _claiming_facility_name(facility, details["name"]):
        _edit(actor, facility, version, details)
    return facility


def _claiming_facility_name(facility: Facility, name: str) -> AbstractContextManager[None]:
    others = Facility.objects.exclude(pk=facility.pk)
    return claiming_name(
        name, others, _("Another facility has this name. Choose one that tells them apart.")
    )


@transaction.atomic
def team_edit(actor: User, team: Team, *, version: int, **details: Unpack[TeamDetails]) -> Team:
    """For an administrator. Refuses an outdated `version`, or a name in use at its facility."""
    require(administers(actor))
    with _claiming_team_name(team, details["name"]):
        _edit(actor, team, version, details)
    return team


def _claiming_team_name(team: Team, name: str) -> AbstractContextManager[None]:
    """Locks the facility, so that two teams cannot take one name at the same moment.

    The database has no constraint for this, because stored teams may already share a name. Such a
    team can keep its name when it is edited.
    """
    Facility.objects.select_for_update(no_key=True).get(pk=team.facility_id)
    teams = Team.objects.filter(facility=team.facility_id)
    keeps_its_name = teams.filter(pk=team.pk, name=name).exists()
    others = teams.none() if keeps_its_name else teams.exclude(pk=team.pk)
    refusal = _("This facility already has a team or reading group of that name.")
    return claiming_name(name, others, refusal)


def member_set_lead(actor: User, member: Membership, *, version: int, is_lead: bool) -> Membership:
    """For an administrator. Refuses an outdated `version`. A team may have several leads."""
    _edit(actor, member, version, {"is_lead": is_lead})
    return member


@transaction.atomic
def _edit(actor: User, subject: Versioned, version: int, details: Mapping[str, object]) -> None:
    require(administers(actor))
    subject.edit(version, **details)
    record(actor, "details_edit", subject)


@transaction.atomic
def staff_create(
    actor: User,
    *,
    username: str,
    password: str = "",
    also_at: Iterable[Facility] = (),
    **details: Unpack[StaffDetails],
) -> User:
    """For an administrator. With no `password`, the account waits for an invitation.

    Refuses a username that is taken, in upper or lower case, and what `check_staff` refuses.
    """
    require(administers(actor))
    if User.objects.filter(username__iexact=username).exists():
        raise ValidationError({"username": _("Someone already has this username.")})
    user = User(username=username, **details)
    check_staff(user)
    _set_password(user, password)
    user.save()
    user.also_at.set(also_at)
    record(actor, "staff_create", user)
    return user


@transaction.atomic
def staff_edit(
    actor: User,
    user: User,
    *,
    version: int,
    also_at: Iterable[Facility],
    **details: Unpack[StaffDetails],
) -> User:
    """For an administrator, on an active account that is not their own.

    A new role, facility or `way_in` ends the user's sessions and tokens. A new role also takes them
    out of their teams. Refuses an outdated `version`, and what `check_staff` refuses.
    """
    require(administers_other(actor, user) and _is_still_admin(actor))
    check_staff(User(pk=user.pk, **details), was_signed_on=user.single_sign_on)
    role, facility_id, former_way_in = user.role, user.facility_id, way_in(user)
    user.edit(version, **details)
    if way_in(user) != former_way_in:
        _reset_credentials(user, "")
    user.also_at.set(also_at)
    live.hang_up(user.pk)
    if user.role != role:
        user.memberships.all().delete()
    if (user.role, user.facility_id) != (role, facility_id):
        _sign_out_everywhere(user)
    record(actor, "staff_edit", user)
    return user


@transaction.atomic
def staff_reset(actor: User, user: User, *, password: str = "") -> User:
    """For an administrator, when someone else has lost their password or phone.

    It removes their password, sessions, tokens, authenticator, link to single sign-on and any
    lock-out. If `password` is given, it becomes their new one.
    """
    require(administers_other(actor, user))
    _reset_credentials(user, password)
    Authenticator.objects.filter(user=user).delete()
    for key in (f"login:{user.username.lower()}", f"mfa-auth-user-{user.pk}"):  # allauth's keys
        ratelimit.clear(None, app="allauth.account", action="login_failed", per="key", key=key)
    record(actor, "staff_reset", user)
    return user


@transaction.atomic
def staff_remove(actor: User, user: User) -> None:
    """For an administrator, on someone else. The account leaves its teams, and is deactivated."""
    require(administers_other(actor, user) and _is_still_admin(actor))
    user.memberships.all().delete()
    SocialAccount.objects.filter(user=user).delete()  # So that a new account can take the link
    deactivate(user)
    record(actor, "staff_remove", user)


def deactivate(user: User) -> None:
    """Stop this account from signing in, and end its sessions and tokens. The row stays."""
    user.update(is_active=False)
    _sign_out_everywhere(user)


@transaction.atomic
def member_add(actor: User, team: Team, *, user: User, on_call: bool, is_lead: bool) -> Membership:
    """For an administrator. Refuses a member, or a non-radiologist for a reading group."""
    require(administers(actor))
    if team.is_reading_group and user.role != Role.RADIOLOGIST:
        raise ValidationError({"user": _("Only radiologists can join a reading group.")})
    duties = {"on_call": on_call, "is_lead": is_lead}
    membership, added = Membership.objects.get_or_create(team=team, user=user, defaults=duties)
    if not added:
        raise ValidationError({"user": _("They are already in this team.")})
    record(actor, "member_add", membership)
    live.hang_up(user.pk)
    return membership


@transaction.atomic
def member_set_on_call(
    actor: User, membership: Membership, *, version: int, on_call: bool
) -> Membership:
    """For the member or an administrator. Refuses an outdated `version`."""
    require(sets_on_call(actor, membership))
    membership.edit(version, on_call=on_call)
    record(actor, "member_set_on_call", membership)
    return membership


@transaction.atomic
def member_remove(actor: User, membership: Membership) -> None:
    """For an administrator. The member's sockets close, so they hear no more of the team."""
    require(administers(actor))
    record(actor, "member_remove", membership)
    membership.delete()
    live.hang_up(membership.user_id)


def check_staff(user: User, *, was_signed_on: bool = False) -> None:
    """Raises `ValidationError` for a clinician with no facility, or unusable single sign-on.

    Single sign-on needs an address that no other such account has. It also needs a provider to be
    set up, unless the account `was_signed_on` before this edit.
    """
    if user.facility is None and user.role != Role.ADMIN:
        raise ValidationError({"facility": _("Choose where they work.")})
    if not user.single_sign_on:
        return
    if not (settings.OIDC_URL or was_signed_on):
        raise ValidationError({"single_sign_on": _("First set LUNGLINE_OIDC_URL.")})
    others = User.objects.filter(single_sign_on=True, is_active=True).exclude(pk=user.pk)
    if not user.email or others.filter(email__iexact=user.email).exists():
        raise ValidationError({"email": _("Single sign-on needs an address that is theirs alone.")})


def way_in(user: User) -> tuple[str, str]:
    """How they sign in, and the e-mail address that this depends on, if any.

    When an edit changes either, their old password, invitation or single sign-on link ends.
    """
    if user.single_sign_on:
        return "single sign-on", user.email.casefold()
    return ("invitation", user.email) if awaits_invitation(user) else ("password", "")


def _set_password(user: User, password: str) -> None:
    user.set_password(password if password and not user.single_sign_on else None)


def _reset_credentials(user: User, new_password: str) -> None:
    _set_password(user, new_password)
    user.save(update_fields=["password"])
    SocialAccount.objects.filter(user=user).delete()
    _sign_out_everywhere(user)


def _sign_out_everywhere(user: User) -> None:
    user.update(times_signed_out=user.times_signed_out + 1)
    user.tokens.filter(revoked_at=None).update(revoked_at=timezone.now())
    live.hang_up(user.pk)
