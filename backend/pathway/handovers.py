"""The end of a shift: handing over, and going off call."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts import services
from backend.accounts.models import Membership, User
from backend.audit.trail import record
from backend.core import live
from backend.core.errors import Conflict, require
from backend.inbox.models import Notification
from backend.inbox.services import mark_read, notify, notify_about
from backend.inbox.wording import Notice
from backend.pathway.models import Handover
from backend.patients.changes import changing, holding_everyone
from backend.patients.events import HandedOver
from backend.patients.models import Episode, Task
from backend.referrals.models import Referral
from backend.referrals.states import UNDER_WAY

OFFER_LASTS = timedelta(hours=2)  # Accepted days later, it would take a later shift's work.


def owned_by(user: User, tasks: QuerySet[Task] | None = None) -> QuerySet[Episode]:
    """The episodes in which they have the patient, a referral, or one of `tasks` or any task."""
    tasks = (Task.open() if tasks is None else tasks).filter(owner=user)
    referrals = Referral.objects.filter(owner=user, state__in=UNDER_WAY)
    named = Episode.objects.filter(named_clinician=user, closed_at=None).order_by().values("pk")
    others = (rows.order_by().values("episode") for rows in (tasks, referrals))
    return Episode.objects.filter(pk__in=named.union(*others))


def colleagues_of(user: User) -> QuerySet[User]:
    """Those in a team with them, and those with their role at one of their desks."""
    alike = Q(pk__in=Membership.objects.filter(team__in=user.team_ids).values("user"))
    for facility in user.desk_ids:
        alike |= Q(pk__in=User.at_desk_of(facility, user.role))
    return User.objects.filter(alike, is_active=True).exclude(pk=user.pk)


def may_accept(actor: User, handover: Handover) -> bool:
    return handover.taker_id == actor.pk and handover.answered_at is None


def may_refuse(_actor: User, handover: Handover) -> bool:
    """Either of the two, since nobody else can see it."""
    return handover.answered_at is None


@transaction.atomic
def handover_offer(actor: User, *, taker: User) -> Handover:
    """It takes the place of any earlier offer of theirs."""
    require(actor.is_clinician and taker in colleagues_of(actor))
    for earlier in Handover.objects.select_for_update().filter(giver=actor, answered_at=None):
        _answer(actor, earlier, is_accepted=False)
    handover = Handover.objects.create(giver=actor, taker=taker)
    notify_about([taker], Notice.HANDOVER_OFFERED, handover, urgent=True, name=actor.name)
    _announce(actor, "handover_offer", handover)
    return handover


def handover_accept(actor: User, handover: Handover) -> Handover:
    with holding_everyone():
        _require_open(handover)
        giver = handover.giver
        require(may_accept(actor, handover) and actor in colleagues_of(giver))
        shared = giver.memberships.filter(on_call=True, team__memberships__user=actor)
        for theirs in list(shared):
            ours = actor.memberships.get(team=theirs.team_id)
            ours.edit(ours.version, on_call=True)
            theirs.edit(theirs.version, on_call=False)
        for episode in Episode.visible_to(actor).filter(pk__in=owned_by(giver)):
            with changing(episode, actor) as change:
                change.happened(HandedOver(episode, giver, actor))
        _answer(actor, handover, is_accepted=True)
        notify_about([giver], Notice.HANDOVER_ACCEPTED, handover, name=actor.name)
        _remind_of_the_rest(giver)
    return handover


@transaction.atomic
def handover_refuse(actor: User, handover: Handover) -> Handover:
    _require_open(handover)
    _refuse(actor, handover)
    return handover


def lapse_old_offers() -> None:
    old = Handover.objects.filter(answered_at=None, created_at__lt=timezone.now() - OFFER_LASTS)
    for handover in old:
        with transaction.atomic():
            handover.lock()
            if handover.answered_at is None:
                _refuse(None, handover)


@transaction.atomic
def member_set_on_call(
    actor: User, membership: Membership, *, version: int, on_call: bool
) -> Membership:
    """Whoever goes off call is told what they still own, and the leads if that leaves nobody."""
    was_on_call = membership.on_call
    services.member_set_on_call(actor, membership, version=version, on_call=on_call)
    team = membership.team
    if on_call:
        mark_read(Notification.objects.filter(code=Notice.NOBODY_ON_CALL, about=team.pk))
    elif was_on_call:
        _remind_of_the_rest(membership.user)
        if is_last_on_call(membership):
            first = team.call_order()[:1]  # To whom its tasks now go: a lead, if it has one
            notify_about(first, Notice.NOBODY_ON_CALL, team, urgent=True, team=team.name)
    live.announce([live.team_group(team.pk)], team.pk)
    return membership


def is_last_on_call(membership: Membership) -> bool:
    return not membership.team.memberships.filter(on_call=True).exclude(pk=membership.pk).exists()


def _remind_of_the_rest(user: User) -> None:
    mark_read(user.notifications.filter(code=Notice.STILL_YOURS))
    if owned_by(user, Task.pressing()).exists():
        url = reverse("tasks")
        notify([user], Notice.STILL_YOURS, about=user.pk, label=user.name, url=url, urgent=True)


def _require_open(handover: Handover) -> None:
    handover.lock()
    if handover.answered_at:
        raise Conflict(_("This handover has been answered or withdrawn, or has lapsed."))


def _refuse(actor: User | None, handover: Handover) -> None:
    _answer(actor, handover, is_accepted=False)
    if actor != handover.giver:
        name = handover.taker.name
        notify_about([handover.giver], Notice.HANDOVER_REFUSED, handover, urgent=True, name=name)


def _answer(actor: User | None, handover: Handover, *, is_accepted: bool) -> None:
    handover.update(answered_at=timezone.now(), is_accepted=is_accepted)
    mark_read(Notification.objects.filter(about=handover.pk))
    _announce(actor, "handover_accept" if is_accepted else "handover_refuse", handover)


def _announce(actor: User | None, action: str, handover: Handover) -> None:
    record(actor, action, handover)
    live.announce(map(live.user_group, (handover.giver_id, handover.taker_id)), handover.pk)
