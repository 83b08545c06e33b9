"""Going on and off duty, and on and off call."""

from datetime import datetime

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from backend.accounts import services
from backend.accounts.models import Membership, User
from backend.accounts.rosters import call_order
from backend.audit.trail import record
from backend.core import live
from backend.core.errors import require
from backend.inbox.models import Notification
from backend.inbox.services import mark_read, notify, notify_about
from backend.inbox.wording import Notice
from backend.pathway.clock import settle_soon
from backend.patients.changes import Change, holding_everyone
from backend.patients.models import Task
from backend.staffing.workload import owned_by, unattended


def may_start(actor: User) -> bool:
    return actor.is_clinician and not actor.is_on_duty


def may_end(actor: User) -> bool:
    return actor.is_clinician and actor.is_on_duty


def shift_start(actor: User) -> None:
    """For a clinician. They go on duty, and can be given work whose owner is off duty."""
    require(actor.is_clinician)
    with holding_everyone():
        go_on_duty(actor)
        settle_soon(unattended())


def shift_end(actor: User) -> None:
    """For a clinician. They go off duty, and their work goes to those on duty, in call order.

    Work for which nobody else is on duty stays with them.
    """
    require(actor.is_clinician)
    with holding_everyone():
        # After a handover they are off duty already, and must keep the colleague who took over.
        if User.objects.filter(pk=actor.pk, off_duty_since=None).exists():
            go_off_duty(actor, relieved_by=None)
        settle_soon(owned_by(actor))


def note_who_charts(change: Change) -> None:
    """Put anyone who changes a chart on duty, even if they have not started a shift."""
    if (actor := change.actor) and not actor.is_on_duty and change.events:
        go_on_duty(actor)
        transaction.on_commit(_settle_the_unattended, robust=True)


def go_on_duty(user: User) -> None:
    if User.objects.filter(pk=user.pk).exclude(off_duty_since=None).exists():
        _set_duty(user, "shift_start", off_duty_since=None, relieved_by=None)


def go_off_duty(user: User, relieved_by: User | None) -> None:
    _set_duty(user, "shift_end", off_duty_since=timezone.now(), relieved_by=relieved_by)
    mark_read(user.notifications.filter(code=Notice.STILL_YOURS))


@transaction.atomic
def member_set_on_call(
    actor: User, membership: Membership, *, version: int, on_call: bool
) -> Membership:
    """For the member or an administrator. No work moves.

    Someone who goes off call is told if they still own pressing work. If nobody is left on call,
    the first in the team's call order is told.
    """
    was_on_call = membership.on_call
    services.member_set_on_call(actor, membership, version=version, on_call=on_call)
    team = membership.team
    if on_call:
        mark_read(Notification.objects.filter(code=Notice.NOBODY_ON_CALL, about=team.pk))
    elif was_on_call:
        _remind_of_owned_work(membership.user)
        if is_last_on_call(membership):
            first = call_order(team)[:1]  # To whom its tasks now go: a lead, if it has one
            notify_about(first, Notice.NOBODY_ON_CALL, team, urgent=True, team=team.name)
    live.announce([live.team_group(team.pk)], team.pk)
    return membership


def is_last_on_call(membership: Membership) -> bool:
    return not membership.team.memberships.filter(on_call=True).exclude(pk=membership.pk).exists()


def _remind_of_owned_work(user: User) -> None:
    mark_read(user.notifications.filter(code=Notice.STILL_YOURS))
    if owned_by(user, Task.pressing()).exists():
        url = reverse("tasks")
        notify([user], Notice.STILL_YOURS, about=user.pk, label=user.name, url=url, urgent=True)


def _set_duty(
    user: User, action: str, *, off_duty_since: datetime | None, relieved_by: User | None
) -> None:
    user.update(off_duty_since=off_duty_since, relieved_by=relieved_by)
    record(user, action, user)
    live.announce([live.user_group(user.pk), *map(live.team_group, user.team_ids)], user.pk)


def _settle_the_unattended() -> None:
    with holding_everyone():
        settle_soon(unattended())
