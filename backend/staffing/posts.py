"""Changes of staff, and the moving of the work that they affect.

Each calls the service in `accounts.services`, which says who may and what is refused.
"""

from collections.abc import Collection, Iterable
from datetime import datetime
from functools import partial
from typing import Unpack
from uuid import UUID

from django.conf import settings
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from backend.accounts import services
from backend.accounts.invitations import awaits_invitation, invitation_path
from backend.accounts.models import Facility, Membership, ReadingGroup, Team, User
from backend.accounts.roles import Role
from backend.accounts.services import StaffDetails
from backend.audit.trail import record
from backend.core import live
from backend.inbox.models import Notification
from backend.inbox.services import mark_read, notify
from backend.inbox.wording import Notice
from backend.meetings.models import Meeting
from backend.pathway.clock import settle_soon
from backend.pathway.notices import withdraw_links
from backend.patients.changes import holding_everyone
from backend.patients.models import Episode, Grant
from backend.scans.models import Scan
from backend.staffing.workload import owned_by, unattended, without_a_team


def staff_create(
    actor: User,
    *,
    username: str,
    password: str = "",
    also_at: Iterable[Facility] = (),
    **details: Unpack[StaffDetails],
) -> User:
    """Add them, invite them, and give them any work of their desk that has no owner on duty."""
    with holding_everyone():
        created = services.staff_create(
            actor, username=username, password=password, also_at=also_at, **details
        )
        invite(user := _settle_for_user(created))
        return user


@transaction.atomic
def staff_reset(actor: User, user: User, *, password: str = "") -> User:
    """Reset their sign-in and, unless they now have a way in, invite them again."""
    invite(services.staff_reset(actor, user, password=password))
    return user


def invite(*users: User) -> None:
    """Invite those who await it: by e-mail if possible, so no administrator sees the link.

    For each of the others, `user.invitation` is set to a link to pass on.
    """
    mailed = []
    for user in filter(awaits_invitation, users):
        if _can_be_mailed(user):
            mailed.append(user)
        else:
            user.invitation = settings.PUBLIC_URL + invitation_path(user)
    notify(mailed, Notice.INVITED, about=UUID(int=0), label="Lungline")


def awaiting_links(actor: User) -> QuerySet[User]:
    """Those who have yet to choose a password, and whose link someone must pass on."""
    staff = User.visible_to(actor).filter(password__startswith=UNUSABLE_PASSWORD_PREFIX)
    ids = [user.pk for user in staff if awaits_invitation(user) and not _can_be_mailed(user)]
    return staff.filter(pk__in=ids).order_by("name", "pk")


def show_links(actor: User, users: Collection[User]) -> None:
    """Give each of `awaiting_links` a fresh `invitation`. Their earlier links still work.

    A link lets whoever holds it in as that person, so the audit trail notes who was shown it.
    """
    invite(*users)
    record(actor, "invitation_show", *users)


def _can_be_mailed(user: User) -> bool:
    return bool(user.email and settings.EMAIL_HOST and settings.PUBLIC_URL)


def staff_edit(
    actor: User,
    user: User,
    *,
    version: int,
    also_at: Iterable[Facility],
    **details: Unpack[StaffDetails],
) -> User:
    """Edit them, and move work that is no longer theirs. A new `way_in` may invite them again."""
    with holding_everyone():
        role, way_in, teams = user.role, services.way_in(user), user.team_ids
        services.staff_edit(actor, user, version=version, also_at=also_at, **details)
        if user.role != role:  # Links to the pages of the old role
            mark_read(user.notifications.filter(subject_id=None), unlink=True)
        user = _settle_for_user(user, teams)
        if services.way_in(user) != way_in:
            invite(user)
        return user


def staff_remove(actor: User, user: User) -> None:
    """Remove them. Their patients, tasks and referrals go to others."""
    with holding_everyone():
        teams = user.team_ids
        services.staff_remove(actor, user)
        _settle_for_user(user, teams)


def member_add(actor: User, team: Team, *, user: User, on_call: bool, is_lead: bool) -> Membership:
    """Add them to the team. If it was empty, its patients come back from triage."""
    with holding_everyone():
        membership = services.member_add(actor, team, user=user, on_call=on_call, is_lead=is_lead)
        _settle_for_user(membership.user)
        return membership


def member_remove(actor: User, membership: Membership) -> None:
    """Take them out of the team. Their work there goes to other members, or else to triage."""
    with holding_everyone():
        services.member_remove(actor, membership)
        _settle_for_user(membership.user, [membership.team_id])


def newly_staffed(hired: set[User], joined: list[Membership]) -> None:
    """Move the work that an import's new staff and members affect.

    People with the same role and facility, or team, affect the same episodes. So one of each is
    enough.
    """
    for member in joined:
        if member.user not in hired:
            live.hang_up(member.user_id)
    by_post = {(user.role, user.facility_id): user for user in hired}
    by_team = {member.team_id: member.user for member in joined}
    for user in {*by_post.values(), *by_team.values()}:
        _settle_for_user(user)


def group_create(
    actor: User, *, facility: Facility, reads_for: Iterable[Facility], name: str, phone: str
) -> ReadingGroup:
    """Add a reading group, and give it the scans of the facilities that it reads for."""
    with holding_everyone():
        group = services.group_create(
            actor, facility=facility, reads_for=reads_for, name=name, phone=phone
        )
        return _settle_for_group(group)


def group_edit(
    actor: User,
    group: ReadingGroup,
    *,
    version: int,
    reads_for: Iterable[Facility],
    name: str,
    phone: str,
) -> ReadingGroup:
    """Edit a reading group. Its access and its scans follow the new `reads_for`."""
    with holding_everyone():
        services.team_edit(actor, group, version=version, name=name, phone=phone)
        group.reads_for.set(reads_for)
        return _settle_for_group(group)


def _settle_for_group(group: ReadingGroup) -> ReadingGroup:
    """Settle each episode that the group can see, and each that it may now have to read."""
    places = list(group.reads_for.all())
    covered = Q(patient__facility__in=places) | Q(stay__facility__in=places)
    scanned = Q(closed_at=None, pk__in=Scan.objects.values("episode"))
    unread = Q(pk__in=Scan.unread().values("episode"))
    seen = Q(pk__in=Grant.current().filter(team=group).values("episode"))
    settle_soon(Episode.objects.filter(seen | (covered & (scanned | unread))))
    return group


def _settle_for_user(changed: User, former_team_ids: Collection[UUID] = ()) -> User:
    """Settle each episode in which they had work, or which lacks an owner on duty.

    Their notices lose the links that they may no longer follow. Returns the user, read again.
    """
    user, began_at = User.objects.get(pk=changed.pk), timezone.now()
    if user.is_active:  # Their party now has someone.
        parties = [*user.team_ids, *(user.desk_ids if user.role == Role.TRIAGE else ())]
        mark_read(Notification.objects.filter(code=Notice.NOBODY_LEFT, about__in=parties))
    others = Meeting.objects.exclude(team__in=user.team_ids).values("pk")
    mark_read(user.notifications.filter(about__in=others), unlink=True)
    claimed = Episode.objects.filter(scans__claimed_by=user, scans__is_signed=False)
    teams = {*former_team_ids, *user.team_ids}
    settle_soon(owned_by(user), claimed, unattended(), without_a_team(teams))
    if withdraw_links(user, Notification.objects.all()):
        transaction.on_commit(partial(_say_why_links_are_gone, user, began_at))
    return user


def _say_why_links_are_gone(user: User, since: datetime) -> None:
    """Say nothing if a notice about a lost task has already told them."""
    if not user.notifications.filter(url="", created_at__gte=since).exists():
        notify([user], Notice.SOME_ACCESS_ENDED, about=user.pk, label=user.name)
