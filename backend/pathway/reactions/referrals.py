from django.db.models import QuerySet

from backend.accounts.models import User
from backend.accounts.roles import Role
from backend.accounts.rosters import call_order
from backend.home.events import LetterCorrected, LetterWithdrawn, LetterWritten
from backend.inbox.models import Notification
from backend.inbox.services import mark_read
from backend.inbox.wording import Notice
from backend.meetings.events import CaseDecided
from backend.pathway import notices
from backend.patients.changes import Change
from backend.patients.events import EpisodeClosed
from backend.patients.happenings import Happening
from backend.patients.responsibility import responsible_for
from backend.patients.severity import is_urgent
from backend.referrals import events, moves
from backend.referrals.models import Entry, Referral
from backend.referrals.states import UNDER_WAY, State

SUMMARIES = {
    LetterWritten: Notice.SUMMARY,
    LetterCorrected: Notice.SUMMARY_CORRECTED,
    LetterWithdrawn: Notice.SUMMARY_WITHDRAWN,
}


def under_way(change: Change) -> QuerySet[Referral]:
    return change.episode.referrals.filter(state__in=UNDER_WAY)


def senders_of(referral: Referral) -> list[User]:
    """Whoever is first on call on the sender's side, and the sender too if they are at work."""
    at_work, sender = referral.senders.call_order(), referral.sender
    is_reporter = sender.role == Role.RADIOLOGIST and sender.is_on_duty
    return [*at_work[:1], sender] if is_reporter or sender in at_work else at_work[:1]


def log_as_move(change: Change, event: events.AboutReferral | events.OpinionAsked) -> None:
    _log(change, event, event.referral)


def mark_earlier_news_read(change: Change, _event: object) -> None:
    """Mark urgent notices about the episode's referrals as read, since someone has acted."""
    about = Notification.objects.filter(subject_id__in=change.episode.referrals.values("pk"))
    mark_read(about.filter(about=change.episode.patient_id, urgent=True, task_id=None))


def wind_up(change: Change, event: EpisodeClosed) -> None:
    moves.cancel_open(change, change.episode.get_outcome_display())
    moves.leave_team(change.episode)
    for referral in change.episode.referrals.filter(state=State.ARRIVED):
        _log(change, event, referral)


def tell_of_the_end(change: Change, _event: EpisodeClosed) -> None:
    if not change.has(LetterWritten):
        for referral in change.episode.referrals.filter(state=State.ARRIVED):
            notices.send(change, senders_of(referral), Notice.EPISODE_ENDED, referral)


def send_summary_back(
    change: Change, event: LetterWritten | LetterCorrected | LetterWithdrawn
) -> None:
    """Send the summary to all who referred the patient, and to all who had an earlier version."""
    referrals = Referral.led_to_a_stay().filter(episode=change.episode)
    earlier = Notification.objects.filter(episode_id=change.episode.pk, code__in=SUMMARIES.values())
    people = {user for referral in referrals for user in senders_of(referral)}
    people.update(User.objects.filter(pk__in=earlier.values("recipient")))
    notices.send_summary(change, people, SUMMARIES[type(event)], event.subject)


def tell_senders(change: Change, event: events.AboutReferral) -> None:
    referral = event.referral
    is_decision = isinstance(event, events.ReferralDecided)
    if isinstance(event, events.ReferralAcknowledged) and referral.state != State.ACKNOWLEDGED:
        return  # It was decided in the same change, which has its own notice.
    urgent = referral.state == State.DECLINED or (is_decision and is_urgent(referral.urgency))
    notices.send(change, senders_of(referral), Notice(event.code), referral, urgent=urgent)


def tell_of_departure(change: Change, event: events.PatientDeparted) -> None:
    """Tell only the referral's owner. If a whole team is told, each may leave it to the others."""
    notices.send(change, [event.referral.owner], Notice.REFERRAL_IN_TRANSIT, event.referral)


def tell_of_cancellation(change: Change, event: events.ReferralCancelled) -> None:
    """The team can no longer open the referral, so the reason is in the line itself."""
    referral = event.referral
    notices.send_parting(
        change, referral.owner, Notice.REFERRAL_CANCELLED, reason=referral.decision
    )


def tell_of_take_over(change: Change, event: events.ReferralTakenOver) -> None:
    notices.send_parting(change, event.former, Notice.REFERRAL_TAKEN_OVER, **event.values())


def tell_of_bed(change: Change, event: events.BedHeld) -> None:
    if not change.has(events.ReferralAccepted):
        senders = senders_of(event.referral)
        notices.send(change, senders, Notice.BED_HELD, event.referral, bed=event.bed_name)


def tell_mentioned(change: Change, event: events.Commented) -> None:
    notices.send(change, event.mentioned, Notice.MENTIONED, event.referral, name=str(change.actor))


def tell_of_question(change: Change, event: events.OpinionAsked) -> None:
    notices.send(change, call_order(event.subject.team)[:1], Notice.OPINION_ASKED, event.referral)


def tell_of_opinion(change: Change, event: events.OpinionGiven) -> None:
    opinion, referral = event.subject, event.referral
    people = [opinion.asked_by, referral.owner]
    notices.send(change, people, Notice.OPINION_GIVEN, referral, team=opinion.team.name)


def send_decision_back(change: Change, event: CaseDecided) -> None:
    """To whoever referred the patient to this team, and to whoever has them now if others do.

    The line holds the decision itself, since a referrer's access may have ended.
    """
    team, place = event.subject.team, responsible_for(change.episode)
    decision = event.subject.decision
    referrers: set[User] = set()
    if referral := change.episode.referrals.filter(team=team, sent_at__isnull=False).first():
        _log(change, event, referral)
        referrers = set(senders_of(referral))
        linked = notices.send(
            change, referrers, Notice.MEETING_DECIDED, referral, team=team.name, decision=decision
        )
        notices.send_unlinked(
            change, referrers - linked, Notice.MEETING_DECIDED, team=team.name, decision=decision
        )
    if place.team != team:
        in_charge = set(place.call_order()[:1]) - referrers
        notices.send(
            change,
            in_charge,
            Notice.MEETING_DECIDED,
            change.episode,
            team=team.name,
            decision=decision,
        )


def _log(change: Change, event: Happening, referral: Referral) -> None:
    stored = change.events[event]
    Entry.objects.create(
        referral=referral, kind=Entry.Kind.MOVE, event=stored, created_at=stored.created_at
    )
