"""Hand all of one's patients, tasks and referrals to a colleague, at the end of a shift."""

from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.audit.trail import record
from backend.core import live
from backend.core.errors import Conflict, require
from backend.inbox.models import Notification
from backend.inbox.services import mark_read, notify_about
from backend.inbox.wording import Notice
from backend.pathway.clock import settle_soon
from backend.patients.changes import holding_everyone
from backend.staffing.models import Handover
from backend.staffing.shifts import go_off_duty, go_on_duty
from backend.staffing.workload import able_to_take_over, colleagues_of, owned_by, unattended

OFFER_LASTS = timedelta(hours=2)  # So that an old offer cannot move a later shift's work


def may_accept(actor: User, handover: Handover) -> bool:
    return handover.taker_id == actor.pk and handover.answered_at is None


def may_refuse(_actor: User, handover: Handover) -> bool:
    """Whether it is still open. Only its giver and taker can see it, and either may refuse."""
    return handover.answered_at is None


@transaction.atomic
def handover_offer(actor: User, *, taker: User) -> Handover:
    """A clinician asks a colleague to take over. It replaces any open offer that they made.

    Nothing moves until it is accepted. Refuses a colleague who cannot take all of the work.
    """
    require(actor.is_clinician and taker in colleagues_of(actor))
    actor.lock()  # So that of two offers sent at once, the second finds the first.
    if not able_to_take_over(actor, [taker]):
        raise ValidationError(
            {"taker": _("They cannot take all of your patients. Choose someone else.")}
        )
    for earlier in Handover.objects.select_for_update().filter(giver=actor, answered_at=None):
        _answer(actor, earlier, is_accepted=False)
    handover = Handover.objects.create(giver=actor, taker=taker)
    _store_episodes(handover)
    notify_about([taker], Notice.HANDOVER_OFFERED, handover, urgent=True, name=actor.name)
    _announce(actor, "handover_offer", handover)
    return handover


def handover_accept(actor: User, handover: Handover) -> Handover:
    """For the taker. The giver goes off duty, and the rules move their work to the taker.

    The taker also goes on call in their place, in the teams that they share. Raises `Conflict` if
    the offer is answered or has lapsed, or if the taker can no longer take all of the work.
    """
    with holding_everyone():
        _require_open(handover)
        giver = handover.giver
        require(may_accept(actor, handover) and actor in colleagues_of(giver))
        if not able_to_take_over(giver, [actor]):
            problem = _(
                "%(name)s now has patients whom you cannot take. Ask them to hand over again."
            )
            raise Conflict(problem % {"name": giver})
        shared = giver.memberships.filter(on_call=True, team__memberships__user=actor)
        for theirs in list(shared):
            ours = actor.memberships.get(team=theirs.team_id)
            ours.edit(ours.version, on_call=True)
            theirs.edit(theirs.version, on_call=False)
        go_on_duty(actor)
        go_off_duty(giver, relieved_by=actor)
        _store_episodes(handover)
        _answer(actor, handover, is_accepted=True)
        notify_about([giver], Notice.HANDOVER_ACCEPTED, handover, name=actor.name)
        settle_soon(unattended())
    return handover


@transaction.atomic
def handover_refuse(actor: User, handover: Handover) -> Handover:
    """For the giver or the taker. Raises `Conflict` if the offer is answered or has lapsed."""
    require(actor.pk in (handover.giver_id, handover.taker_id))
    _require_open(handover)
    _refuse(actor, handover)
    return handover


def lapse_old_offers() -> None:
    """Refuse each offer that has been open for `OFFER_LASTS`, and tell its giver."""
    old = Handover.objects.filter(answered_at=None, created_at__lt=timezone.now() - OFFER_LASTS)
    for handover in old:
        with transaction.atomic():
            handover.lock()
            if handover.answered_at is None:
                _refuse(None, handover)


def _store_episodes(handover: Handover) -> None:
    handover.episodes.set(owned_by(handover.giver).only("pk"))


def _require_open(handover: Handover) -> None:
    handover.lock()
    if handover.answered_at or handover.created_at < timezone.now() - OFFER_LASTS:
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
