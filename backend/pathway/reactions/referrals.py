from django.db.models import QuerySet

from backend.accounts.models import User
from backend.inbox.models import Notification
from backend.inbox.services import mark_read
from backend.inbox.wording import Notice
from backend.pathway import notices
from backend.patients.changes import Change
from backend.patients.events import EpisodeClosed, HandedOver, StaffChanged
from backend.patients.happenings import Happening
from backend.patients.models import Task
from backend.patients.responsibility import responsible_for
from backend.patients.severity import is_urgent
from backend.referrals import events, moves
from backend.referrals.models import Entry, Referral
from backend.referrals.states import UNDER_WAY, Side, State


def under_way(change: Change) -> QuerySet[Referral]:
    return change.episode.referrals.filter(state__in=UNDER_WAY)


def senders_of(referral: Referral) -> list[User]:
    """The sender, and whoever is first on call on their side, as the shift may have changed."""
    sender, first = referral.sender, referral.senders.call_order()[:1]
    return [*first, sender] if referral.is_on_side(sender, Side.SENDER) else first


def part_with(change: Change, user: User | None) -> None:
    """Say why they have lost something, unless they gave it away."""
    if any(isinstance(one, HandedOver) and one.giver == user for one in change.events):
        return
    has_moved_on = any(isinstance(one, StaffChanged) and one.user == user for one in change.events)
    notices.send_parting(change, user, Notice.LOST_TO_POST if has_moved_on else Notice.LOST_TO_MOVE)


def log_as_move(change: Change, event: events.AboutReferral | events.OpinionAsked) -> None:
    _log(change, event, event.referral, Entry.Kind.MOVE)


def log_as_update(change: Change, event: Happening) -> None:
    for referral in under_way(change).filter(sent_at__lte=change.events[event].created_at):
        _log(change, event, referral, Entry.Kind.UPDATE)


def mark_earlier_news_read(change: Change, _event: object) -> None:
    """Whoever makes the next move has dealt with the last."""
    about = Notification.objects.filter(subject_id__in=change.episode.referrals.values("pk"))
    mark_read(about.filter(about=change.episode.patient_id, urgent=True, task_id=None))


def wind_up(change: Change, event: EpisodeClosed) -> None:
    moves.cancel_open(change, change.episode.get_outcome_display())
    moves.end_stay(change)
    for referral in change.episode.referrals.filter(state=State.ARRIVED):
        _log(change, event, referral, Entry.Kind.MOVE)
        notices.send(change, senders_of(referral), Notice.EPISODE_ENDED, referral)


def tell_senders(change: Change, event: events.AboutReferral) -> None:
    referral = event.referral
    is_decision = isinstance(event, events.ReferralDecided)
    if isinstance(event, events.ReferralAcknowledged) and referral.state != State.ACKNOWLEDGED:
        return  # It was decided in the same breath.
    urgent = referral.state == State.DECLINED or (is_decision and is_urgent(referral.urgency))
    notices.send(change, senders_of(referral), Notice(event.code), referral, urgent=urgent)


def tell_of_departure(change: Change, event: events.PatientDeparted) -> None:
    """One person, never the whole team: an alert that several share is answered by none."""
    notices.send(change, [event.referral.owner], Notice.REFERRAL_IN_TRANSIT, event.referral)


def tell_of_cancellation(change: Change, event: events.ReferralCancelled) -> None:
    """The team can no longer open the referral, so the reason is in the line itself."""
    referral = event.referral
    notices.send_parting(
        change, referral.owner, Notice.REFERRAL_CANCELLED, reason=referral.decision
    )


def tell_of_take_over(change: Change, event: events.ReferralTakenOver) -> None:
    notices.send_parting(change, event.former, Notice.REFERRAL_TAKEN_OVER, **event.values())


def tell_of_handing_on(change: Change, event: events.ReferralHandedOn) -> None:
    referral = event.referral
    if Task.open().filter(subject_id=referral.pk).exists():  # Then that has said it all.
        return
    part_with(change, event.former)
    notices.send(change, [referral.owner], Notice.REFERRAL_YOURS, referral)
    if referral.owner is None and (team := referral.team):
        notices.send_to_administrators(
            Notice.NOBODY_LEFT, team, str(team), "network", party=str(team)
        )


def tell_of_bed(change: Change, event: events.BedHeld) -> None:
    if not any(isinstance(one, events.ReferralAccepted) for one in change.events):
        senders = senders_of(event.referral)
        notices.send(change, senders, Notice.BED_HELD, event.referral, **event.values())


def tell_mentioned(change: Change, event: events.Commented) -> None:
    notices.send(change, event.mentioned, Notice.MENTIONED, event.referral, name=str(change.actor))


def tell_of_question(change: Change, event: events.OpinionAsked) -> None:
    notices.send(change, event.subject.team.call_order()[:1], Notice.OPINION_ASKED, event.referral)


def tell_of_opinion(change: Change, event: events.OpinionGiven) -> None:
    opinion, referral = event.subject, event.referral
    people = [opinion.asked_by, referral.owner]
    notices.send(change, people, Notice.OPINION_GIVEN, referral, team=opinion.team.name)


def send_decision_back(change: Change, event: events.CaseDecided) -> None:
    """To whoever referred the patient to this team, and to whoever has them now if others do."""
    team, party = event.subject.team, responsible_for(change.episode)
    told: list[User] = []
    if referral := change.episode.referrals.filter(team=team, sent_at__isnull=False).first():
        _log(change, event, referral, Entry.Kind.MOVE)
        told = senders_of(referral)
        notices.send(change, told, Notice.MEETING_DECIDED, referral, team=team.name)
    if party.team != team:
        in_charge = set(party.task_owners()[:1]) - set(told)
        notices.send(change, in_charge, Notice.MEETING_DECIDED, change.episode, team=team.name)


def _log(change: Change, event: Happening, referral: Referral, kind: Entry.Kind) -> None:
    stored = change.events[event]
    Entry.objects.create(referral=referral, kind=kind, event=stored, created_at=stored.created_at)
