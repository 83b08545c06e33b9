"""Changes of staff. Whatever someone owned moves on in the same transaction."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from backend.accounts import services
from backend.accounts.invitations import awaits_invitation, invitation_path
from backend.accounts.models import Facility, Membership, ReadingGroup, Role, Team, User
from backend.core import live
from backend.inbox.models import Notification
from backend.inbox.services import mark_read, notify
from backend.inbox.wording import Notice
from backend.pathway.notices import withdraw_links
from backend.patients.changes import changing, holding_everyone, settle_again
from backend.patients.events import StaffChanged
from backend.patients.models import Episode, Grant, Task
from backend.referrals.models import Meeting, Referral
from backend.referrals.states import UNDER_WAY
from backend.scans.models import Scan


def staff_create(actor: User, **details: Any) -> User:
    with holding_everyone():
        invite(user := _restaffed(services.staff_create(actor, **details)))
        return user


@transaction.atomic
def staff_reset(actor: User, user: User, **details: Any) -> User:
    invite(services.staff_reset(actor, user, **details))
    return user


def invite(*users: User) -> None:
    """By e-mail where that can be done, so that no administrator ever holds the link."""
    mailed = []
    for user in filter(awaits_invitation, users):
        if user.email and settings.EMAIL_HOST and settings.PUBLIC_URL:
            mailed.append(user)
        else:
            user.invitation = settings.PUBLIC_URL + invitation_path(user)
    notify(mailed, Notice.INVITED, about=UUID(int=0), label="Lungline")


def staff_edit(actor: User, user: User, **details: Any) -> User:
    with holding_everyone():
        role, was_signed_on = user.role, user.single_sign_on
        services.staff_edit(actor, user, **details)
        if user.role != role:  # Links to the pages of the old role
            mark_read(user.notifications.filter(subject_id=None), unlink=True)
        user = _restaffed(user)
        if was_signed_on:
            invite(user)
        return user


def staff_remove(actor: User, user: User) -> None:
    with holding_everyone():
        services.staff_remove(actor, user)
        _restaffed(user)


def member_add(actor: User, team: Team, **details: Any) -> Membership:
    with holding_everyone():
        membership = services.member_add(actor, team, **details)
        _restaffed(membership.user)
        return membership


def member_remove(actor: User, membership: Membership) -> None:
    with holding_everyone():
        services.member_remove(actor, membership)
        _restaffed(membership.user)


def newly_staffed(hired: set[User], joined: list[Membership]) -> None:
    """After many were added at once. One newcomer stands for all in the same post or team."""
    for member in joined:
        if member.user not in hired:
            live.hang_up(member.user_id)
    by_post = {(user.role, user.facility_id): user for user in hired}
    by_team = {member.team_id: member.user for member in joined}
    for user in {*by_post.values(), *by_team.values()}:
        _restaffed(user)


def group_create(actor: User, **details: Any) -> ReadingGroup:
    with holding_everyone():
        return _regrouped(services.group_create(actor, **details))


def group_edit(
    actor: User, group: ReadingGroup, *, reads_for: Iterable[Facility], **details: Any
) -> ReadingGroup:
    with holding_everyone():
        services.details_edit(actor, group, **details)
        group.reads_for.set(reads_for)
        return _regrouped(group)


def _regrouped(group: ReadingGroup) -> ReadingGroup:
    """Settle each episode that the group saw, and each that it may now have a part in."""
    places = list(group.reads_for.all())
    covered = Q(patient__facility__in=places) | Q(responsible_team__facility__in=places)
    scanned = Q(closed_at=None, pk__in=Scan.objects.values("episode"))
    unread = Q(pk__in=Scan.unread().values("episode"))
    seen = Q(pk__in=Grant.current().filter(team=group).values("episode"))
    for episode in Episode.objects.filter(seen | (covered & (scanned | unread))):
        settle_again(episode, None)
    return group


def _restaffed(changed: User) -> User:
    """Settle each episode in which they had something to do, or which may be waiting for one."""
    user, began_at = User.objects.get(pk=changed.pk), timezone.now()
    if user.is_active:  # Their party now has someone.
        parties = [*user.team_ids, *(user.desk_ids if user.role == Role.TRIAGE else ())]
        mark_read(Notification.objects.filter(code=Notice.NOBODY_LEFT, about__in=parties))
    others = Meeting.objects.exclude(team__in=user.team_ids).values("pk")
    mark_read(user.notifications.filter(about__in=others), unlink=True)
    lost_links = withdraw_links(user, Notification.objects.all())
    owned = Q(owner=user) | Q(owner=None)
    of_their_teams = Q(episode__patient__in=Grant.held_by(user).values("episode__patient"))
    tasks = Task.open().filter(owned | of_their_teams)
    referrals = Referral.objects.filter(owned, state__in=UNDER_WAY)
    named = Q(named_clinician=user, closed_at=None)
    for episode in Episode.objects.filter(
        Q(pk__in=tasks.values("episode")) | Q(pk__in=referrals.values("episode")) | named
    ):
        with changing(episode, None) as change:
            change.happened(StaffChanged(episode, user))
    if lost_links and not user.notifications.filter(url="", created_at__gte=began_at).exists():
        notify([user], Notice.SOME_ACCESS_ENDED, about=user.pk, label=user.name)
    return user
