"""What must be done for a patient as things stand, by whom and how soon."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from backend.accounts.models import User
from backend.home.models import Advice
from backend.pathway.standing import is_watched
from backend.patients.changes import Change
from backend.patients.events import GotWorse, Reviewed
from backend.patients.models import Episode, Outcome, Task, TaskKind
from backend.patients.responsibility import Party, responsible_for
from backend.patients.severity import Severity, Urgency, is_urgent
from backend.referrals.events import ReferralSent
from backend.referrals.states import UNDECIDED, State
from backend.reports.selectors import critical_findings

DAY = 24 * 60
# Minutes allowed, for an emergency, an urgent patient and any other.
MINUTES = {
    TaskKind.REVIEW: (10, 30, 30),
    TaskKind.OBSERVATIONS: (10, 30, 30),
    TaskKind.CRITICAL: (15, 15, 15),
    TaskKind.ACKNOWLEDGE: (5, 15, DAY),
    TaskKind.DECIDE: (15, 60, DAY),
    TaskKind.HOME_ALERT: (10, 60, 60),
    TaskKind.RING: (60, 60, 60),
    TaskKind.MESSAGE: (DAY, DAY, DAY),
}


@dataclass(frozen=True)
class Duty:
    kind: TaskKind
    party: Party
    urgency: str = Urgency.ROUTINE
    subject_id: UUID | None = None
    holder: User | None = None  # Who has taken it on, if anyone

    @property
    def allowed(self) -> timedelta:
        column = {Urgency.EMERGENCY.value: 0, Urgency.URGENT.value: 1}.get(self.urgency, 2)
        return timedelta(minutes=MINUTES[self.kind][column])


def duties_of(change: Change, severity: Severity) -> Iterator[Duty]:
    episode = change.episode
    party = responsible_for(episode)
    if is_watched(episode):
        if _awaits_review(change):
            yield Duty(TaskKind.REVIEW, party, severity.urgency)
        if is_urgent(severity.urgency) and severity.observations_due_at <= timezone.now():
            yield Duty(TaskKind.OBSERVATIONS, party, severity.urgency)
    for report in critical_findings(episode.patient).filter(scan__episode=episode):
        yield Duty(TaskKind.CRITICAL, party, subject_id=report.pk)
    for referral in episode.referrals.filter(state__in=UNDECIDED):
        kind = TaskKind.ACKNOWLEDGE if referral.state == State.SENT else TaskKind.DECIDE
        receivers = Party(episode, referral.team)
        yield Duty(kind, receivers, referral.urgency, referral.pk, referral.owner)
    yield from _from_home(episode, party)


def _awaits_review(change: Change) -> bool:
    happened = set(map(type, change.events))
    if GotWorse in happened:
        return True
    is_open = Task.open().filter(episode=change.episode, kind=TaskKind.REVIEW).exists()
    return is_open and not happened & {Reviewed, ReferralSent}


def _from_home(episode: Episode, party: Party) -> Iterator[Duty]:
    if episode.outcome == Outcome.DIED:
        return
    for reading in episode.homereadings.filter(answered_by=None).exclude(task_kind=""):
        urgency = Urgency.EMERGENCY if reading.advice == Advice.EMERGENCY else Urgency.URGENT
        yield Duty(TaskKind(reading.task_kind), party, urgency, reading.pk)
