"""Send a referral, and move it through its states. `states.MOVES` says who may make each move.

A move from the wrong state raises `Conflict`. So does a decision by a receiver who is not the
owner, unless they are `taking_over`.
"""

from datetime import timedelta
from typing import Any, Unpack

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict, Overtaken, require
from backend.core.text import united
from backend.patients.access import end_grants, grant_team
from backend.patients.allergies import united_allergies
from backend.patients.changes import Change, changing
from backend.patients.episodes import begin_stay, write_on_chart
from backend.patients.models import Episode, Stay
from backend.referrals import events
from backend.referrals.models import Referral
from backend.referrals.sheet import Sheet, as_sent, destinations, follow_chart, write_on_sheet
from backend.referrals.states import MOVES, OPEN, UNDER_WAY, Side, State
from backend.ward import beds

NEEDED_TO_SEND = ("team", "reason", "callback")
ACCESS_AFTERWARDS = timedelta(days=3)  # For the questions that follow advice or a discharge
EVENTS: dict[State, type[events.AboutReferral]] = {
    State.SENT: events.ReferralSent,
    State.ACKNOWLEDGED: events.ReferralAcknowledged,
    State.ACCEPTED: events.ReferralAccepted,
    State.ADVISED: events.ReferralAdvised,
    State.DECLINED: events.ReferralDeclined,
    State.IN_TRANSIT: events.PatientDeparted,
    State.ARRIVED: events.PatientArrived,
    State.CANCELLED: events.ReferralCancelled,
}


def may_take_over(actor: User, referral: Referral) -> bool:
    is_owned = referral.state in UNDER_WAY and referral.state != State.SENT
    return is_owned and referral.is_on_side(actor, Side.RECEIVER) and referral.owner_id != actor.pk


def may_hold(actor: User, referral: Referral) -> bool:
    is_awaited = referral.stay is not None and referral.stay.ended_at is None
    return is_awaited and referral.bed is None and referral.is_on_side(actor, Side.RECEIVER)


def referral_send(
    actor: User, referral: Referral, *, version: int, chart_shown: str = "", **sheet: Unpack[Sheet]
) -> Referral:
    """Save the sheet and send it, with the chart as it is now. It never waits for a scan.

    Allergies and history that were typed on the sheet are added to the chart. Refuses a sheet that
    lacks a team, a reason or a number to call back, and a team with nobody to take it.
    """
    with changing(referral, actor) as change:
        write_on_sheet(change, referral, version, chart_shown, sheet)
        if missing := [name for name in NEEDED_TO_SEND if not getattr(referral, name)]:
            raise ValidationError(dict.fromkeys(missing, _("Fill this in before sending.")))
        team, receivers, episode = referral.team, referral.receivers, change.episode
        assert team is not None
        assert receivers is not None
        if not (team in destinations(referral) and (on_call := receivers.call_order())):
            raise ValidationError(
                {"team": _("Nobody in this team can take a referral. Choose another.")}
            )
        patient, added = episode.patient, {}
        if united(referral.allergies, without=[patient.allergies]):
            added["allergies"] = united_allergies(patient.allergies, referral.allergies)
        if united(referral.history, without=[patient.history]):
            added["history"] = united(patient.history, referral.history)
        write_on_chart(change, added)
        if "allergies" in added:  # The medicines have not been checked against these.
            follow_chart(episode, referral)
        grant_team(episode, team, referral.pk)
        sent: dict[str, Any] = {"sent_at": timezone.now(), "as_sent": as_sent(episode, actor)}
        _move(change, referral, State.SENT, sender=actor, owner=on_call[0], **sent)
    return referral


def referral_acknowledge(actor: User, referral: Referral) -> Referral:
    """Make the actor the owner of a sent referral. Any member of the receiving team may."""
    with changing(referral, actor) as change:
        _acknowledge(change, referral)
    return referral


def referral_take_over(actor: User, referral: Referral) -> Referral:
    """Make the actor the owner in a colleague's place. Any member of the receiving team may."""
    with changing(referral, actor) as change:
        require(may_take_over(actor, referral))
        _take_over(change, referral)
    return referral


def referral_accept(
    actor: User, referral: Referral, *, bed_kind: str, decision: str, taking_over: bool = False
) -> Referral:
    """Accept the patient, and prepare their stay with the team. The owner may.

    With a `bed_kind`, a bed of that kind is held, and if none is free nothing is accepted. Without
    one, the patient waits for a bed.
    """
    with changing(referral, actor) as change:
        _move(change, referral, State.ACCEPTED, taking_over, decision=decision)
        place = referral.receivers
        assert place is not None
        stay = Stay.objects.create(episode=change.episode, facility=place.facility, team=place.team)
        referral.update(stay=stay)
        if bed_kind:
            _hold_bed(change, referral, bed_kind)
    return referral


def bed_hold(actor: User, referral: Referral, *, bed_kind: str) -> Referral:
    """Hold a free bed for an accepted patient who has none. Any of the receiving team may."""
    with changing(referral, actor) as change:
        require(may_hold(actor, referral))
        _hold_bed(change, referral, bed_kind)
    return referral


def referral_advise(
    actor: User, referral: Referral, *, decision: str, taking_over: bool = False
) -> Referral:
    """End the referral with advice and no transfer. The owner may.

    The team can still see the patient for `ACCESS_AFTERWARDS`.
    """
    with changing(referral, actor) as change:
        _move(change, referral, State.ADVISED, taking_over, decision=decision)
        _free_bed_and_end_access(referral, after=ACCESS_AFTERWARDS)
    return referral


def referral_decline(
    actor: User, referral: Referral, *, decision: str, taking_over: bool = False
) -> Referral:
    """Decline the patient, also after accepting. The owner may. The bed and access end at once."""
    with changing(referral, actor) as change:
        _move(change, referral, State.DECLINED, taking_over, decision=decision)
        _free_bed_and_end_access(referral)
    return referral


def referral_depart(actor: User, referral: Referral) -> Referral:
    """Record that an accepted patient has left. The senders may, and they stay responsible."""
    with changing(referral, actor) as change:
        _move(change, referral, State.IN_TRANSIT)
    return referral


def referral_arrive(actor: User, referral: Referral) -> Referral:
    """End the patient's stay and begin the next. Any member of the receiving team may.

    The sender need not have recorded that the patient left.
    """
    with changing(referral, actor) as change:
        leave_team(change.episode)
        _move(change, referral, State.ARRIVED)
        assert referral.stay is not None
        begin_stay(change.episode, referral.stay, lead=referral.owner or actor)
        if referral.stay.team_id is None:  # Triage needs no grant.
            end_grants(referral.pk, timezone.now())
    return referral


def referral_cancel(actor: User, referral: Referral, *, decision: str) -> Referral:
    """Cancel a referral before arrival. The senders may. The bed and access end at once."""
    with changing(referral, actor) as change:
        _move(change, referral, State.CANCELLED, decision=decision)
        _free_bed_and_end_access(referral)
    return referral


def cancel_open(change: Change, reason: str) -> None:
    """Cancel the episode's open referral, as when it ends or is merged. It checks no rights."""
    for referral in change.episode.referrals.filter(state__in=OPEN):
        _set_state(change, referral, State.CANCELLED, decision=reason)
        _free_bed_and_end_access(referral)


def leave_team(episode: Episode) -> None:
    """Free the bed of the team that has the patient, and end its access after a few days."""
    if referral := episode.referrals.filter(stay=episode.stay_id).first():
        _free_bed_and_end_access(referral, after=ACCESS_AFTERWARDS)


def _hold_bed(change: Change, referral: Referral, bed_kind: str) -> None:
    assert referral.stay is not None
    change.happened(events.BedHeld(referral, beds.hold(referral.stay, bed_kind).name))


def _move(
    change: Change, referral: Referral, target: State, taking_over: bool = False, **values: Any
) -> None:
    actor, move = change.actor, MOVES[target]
    assert actor is not None
    require(referral.is_on_side(actor, Side.SENDER if move.side is Side.SENDER else Side.RECEIVER))
    if referral.state not in move.sources:
        raise Conflict(
            _("Someone else acted first. The referral is now: %(state)s.")
            % {"state": referral.get_state_display()}
        )
    if not referral.is_on_side(actor, move.side):
        if not taking_over:
            raise Overtaken
        _take_over(change, referral)
    if referral.state == State.SENT and move.side is Side.OWNER:  # Deciding acknowledges.
        _acknowledge(change, referral)
    _set_state(change, referral, target, **values)


def _acknowledge(change: Change, referral: Referral) -> None:
    _move(change, referral, State.ACKNOWLEDGED, owner=change.actor, acknowledged_at=timezone.now())


def _set_state(change: Change, referral: Referral, state: State, **values: Any) -> None:
    referral.update(state=state, version=referral.version + 1, **values)
    change.happened(EVENTS[state](referral))


def _take_over(change: Change, referral: Referral) -> None:
    former = referral.owner
    referral.update(owner=change.actor)
    change.happened(events.ReferralTakenOver(referral, former))


def _free_bed_and_end_access(referral: Referral, after: timedelta = timedelta(0)) -> None:
    """A stay that never began is deleted too. Access ends `after` this long."""
    if stay := referral.stay:
        beds.release(stay)
        if stay.began_at is None:
            referral.update(stay=None)
            stay.delete()
    end_grants(referral.pk, timezone.now() + after)
