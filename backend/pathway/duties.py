"""What must be done for a patient as things stand, by whom and how soon."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from uuid import UUID

from django.utils import timezone

from backend.accounts.models import User
from backend.home.models import Advice, Message, MonitoringPlan
from backend.home.schedule import after_daytime
from backend.pathway.models import Standing
from backend.pathway.watching import has_missed_a_reading
from backend.patients.changes import Change
from backend.patients.events import GotWorse, PatientDied, Reviewed
from backend.patients.models import Episode, Grant, Task, TaskKind
from backend.patients.responsibility import Party, Readers, responsible_for
from backend.patients.severity import Severity, Urgency, is_urgent, most_urgent, raised_urgency
from backend.referrals.events import ReferralSent
from backend.referrals.states import UNDECIDED, State
from backend.reports.models import Recall
from backend.reports.selectors import critical_findings
from backend.scans.models import CtRequest, Scan

DAY = 24 * 60
# Minutes allowed, for an emergency, an urgent patient and any other. For a task with a date of its
# own, they run from each time that it is missed.
MINUTES = {
    TaskKind.REVIEW: (10, 30, 30),
    TaskKind.OBSERVATIONS: (10, 30, 30),
    TaskKind.CRITICAL: (15, 15, 15),
    TaskKind.TAKE_CT: (60, 240, DAY),
    TaskKind.READ: (30, 60, DAY),
    TaskKind.RECALL: (7 * DAY,) * 3,
    TaskKind.ACKNOWLEDGE: (5, 15, DAY),
    TaskKind.DECIDE: (15, 60, DAY),
    TaskKind.TODO: (240, 240, 240),
    TaskKind.PHONE_FAMILY: (60, 60, 60),
    TaskKind.HOME_ALERT: (10, 60, 60),
    TaskKind.RING: (60, 60, 60),
    TaskKind.MESSAGE: (DAY, DAY, DAY),
    TaskKind.MISSED_READING: (240, 240, 240),
}
RECALLS_FALL_DUE_AT = time(10)


@dataclass(frozen=True)
class Duty:
    kind: TaskKind
    party: Party
    urgency: str = Urgency.ROUTINE
    subject_id: UUID | None = None
    holder: User | None = None  # Who has taken it on, if anyone
    first: User | None = None  # Who is tried before the party's own order, and may be outside it
    is_claimed: bool = False  # Then it stays with its holder, however late.
    due_at: datetime | None = None  # If it has a date of its own

    def people(self) -> list[User]:
        """Whom its task may be given to, in turn."""
        people = self.party.task_owners()
        if self.is_claimed and self.holder in people:
            return [user for user in people if user == self.holder]
        return list(dict.fromkeys(filter(None, (self.first, *people))))

    def due_from(self, start: datetime) -> datetime:
        column = {Urgency.EMERGENCY.value: 0, Urgency.URGENT.value: 1}.get(self.urgency, 2)
        allowed = timedelta(minutes=MINUTES[self.kind][column])
        if self.kind == TaskKind.MISSED_READING:
            return after_daytime(allowed, start, self.party.episode.patient.facility.zone)
        return start + allowed


def duties_of(
    change: Change, standing: Standing, severity: Severity, tasks: list[Task]
) -> Iterator[Duty]:
    """`tasks` are the open ones. Some duties stand for no other reason than that."""
    episode = change.episode
    party = responsible_for(episode)
    if standing.is_watched:
        yield from _at_the_bedside(change, party, severity, tasks)
    yield from _of_scans(standing, party, severity)
    for referral in episode.referrals.filter(state__in=UNDECIDED):
        kind = TaskKind.ACKNOWLEDGE if referral.state == State.SENT else TaskKind.DECIDE
        receivers = Party(episode, referral.team)
        yield Duty(kind, receivers, referral.urgency, referral.pk, referral.owner)
    for task in (task for task in tasks if task.kind == TaskKind.TODO):
        yield Duty(
            TaskKind.TODO, party, subject_id=task.pk, first=_if_they_see(task.owner, episode)
        )
    if episode.closed_at and episode.patient.last_illness:
        yield from _after_death(change, party, tasks)
        return
    for recall in Recall.open().filter(episode=episode):
        due_at = datetime.combine(recall.due_on, RECALLS_FALL_DUE_AT, episode.patient.facility.zone)
        yield Duty(TaskKind.RECALL, party, subject_id=recall.pk, due_at=due_at)
    yield from _from_home(episode, party, tasks)


def _at_the_bedside(
    change: Change, party: Party, severity: Severity, tasks: list[Task]
) -> Iterator[Duty]:
    happened = set(map(type, change.events))
    is_unreviewed = _has(tasks, TaskKind.REVIEW) and not happened & {Reviewed, ReferralSent}
    if GotWorse in happened or is_unreviewed:
        yield Duty(TaskKind.REVIEW, party, severity.urgency)
    if is_urgent(severity.urgency) and severity.observations_due_at <= timezone.now():
        last = change.episode.observations.order_by("-created_at").first()
        charter = _if_of(party, last.recorded_by) if last else None
        yield Duty(TaskKind.OBSERVATIONS, party, severity.urgency, first=charter)


def _of_scans(standing: Standing, party: Party, severity: Severity) -> Iterator[Duty]:
    episode = standing.episode
    if standing.has_critical_finding:
        for report in critical_findings(episode.patient).filter(scan__episode=episode):
            yield Duty(TaskKind.CRITICAL, party, subject_id=report.pk)
    for request in CtRequest.waiting().filter(episode=episode):
        urgency = raised_urgency(request.priority, severity.urgency)
        asker = _if_of(party, request.requested_by)
        yield Duty(TaskKind.TAKE_CT, party, urgency, request.pk, first=asker)
    for scan in Scan.unread().filter(episode=episode):
        urgency = Urgency.ROUTINE
        if episode.closed_at is None:
            urgency = most_urgent(urgency, *scan.requests.values_list("priority", flat=True))
        if episode.closed_at is None and not _is_earlier(scan, standing):
            urgency = raised_urgency(urgency, severity.urgency)
        yield Duty(TaskKind.READ, Readers(episode), urgency, scan.pk, scan.reader, is_claimed=True)


def _is_earlier(scan: Scan, standing: Standing) -> bool:
    """One with no date may be today's."""
    return scan.pk != standing.scan_id and scan.acquired_at is not None


def _after_death(change: Change, party: Party, tasks: list[Task]) -> Iterator[Duty]:
    """Those who had the patient phone the family, for as long as they can see the chart."""
    episode = change.episode
    if _has(tasks, TaskKind.PHONE_FAMILY) or PatientDied in map(type, change.events):
        grants = Grant.current().filter(episode=episode, team__is_reading_group=False)
        plan = episode.monitoringplans.first()
        team = plan.team if plan else episode.responsible_team
        last = Party(episode, team) if team and grants.filter(team=team).exists() else party
        recorder = None if _has(tasks, TaskKind.PHONE_FAMILY) else change.actor
        yield Duty(TaskKind.PHONE_FAMILY, last, holder=recorder)


def _from_home(episode: Episode, party: Party, tasks: list[Task]) -> Iterator[Duty]:
    for reading in episode.homereadings.filter(answered_by=None).exclude(task_kind=""):
        urgency = Urgency.EMERGENCY if reading.advice == Advice.EMERGENCY else Urgency.URGENT
        yield Duty(TaskKind(reading.task_kind), party, urgency, reading.pk)
    for message in Message.unanswered().filter(episode=episode):
        yield Duty(TaskKind(message.task_kind), party, subject_id=message.pk)
    for plan in MonitoringPlan.running().filter(episode=episode) if episode.home_team_id else ():
        if has_missed_a_reading(plan, is_known=_has(tasks, TaskKind.MISSED_READING)):
            yield Duty(TaskKind.MISSED_READING, party, subject_id=plan.pk)


def _has(tasks: list[Task], kind: TaskKind) -> bool:
    return any(task.kind == kind for task in tasks)


def _if_of(party: Party, user: User) -> User | None:
    return user if user.is_active and party.includes(user) else None


def _if_they_see(user: User | None, episode: Episode) -> User | None:
    return user and episode.patient.clinicians().filter(pk=user.pk).first()
