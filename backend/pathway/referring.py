"""Keep referrals in step with their patient, their team and their task."""

from backend.patients.changes import Change
from backend.patients.models import Task
from backend.patients.severity import Severity, raised_urgency
from backend.referrals.events import ReferralHandedOn
from backend.referrals.sheet import follow_chart
from backend.referrals.states import OPEN, UNDER_WAY, State


def keep_referrals_current(change: Change, severity: Severity) -> None:
    for referral in change.episode.referrals.filter(state__in=OPEN):
        if referral.from_team_id != change.episode.responsible_team_id:  # A merge, or its undoing
            referral.update(from_team=change.episode.responsible_team)
        if referral.state == State.DRAFT:
            follow_chart(change.episode, referral)
        elif (urgency := raised_urgency(referral.urgency, severity.urgency)) != referral.urgency:
            referral.update(urgency=urgency)


def keep_referrals_owned(change: Change) -> None:
    """The owner is always one of the team: its task's, for as long as it has a task."""
    for referral in change.episode.referrals.filter(sent_at__isnull=False):
        task = Task.open().filter(subject_id=referral.pk).first()
        clock = (task.due_at, task.times_missed > 0) if task else (None, False)
        if clock != (referral.due_at, referral.overdue):
            referral.update(due_at=clock[0], overdue=clock[1])
        if referral.state in UNDER_WAY and referral.team:
            former, members = referral.owner, referral.team.call_order()
            candidates = (task and task.owner, former, *members)
            if (owner := next((user for user in candidates if user in members), None)) != former:
                referral.update(owner=owner)
                change.happened(ReferralHandedOn(referral, former))
