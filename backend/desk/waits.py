"""What a patient on a list is waiting for: tasks, a referral, a scan or observations."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from backend.patients.models import Episode, Task
from backend.patients.task_kinds import TaskKind
from backend.referrals.models import Referral
from backend.referrals.states import OPEN, UNDECIDED, State
from backend.scans.models import Status


@dataclass(frozen=True)
class Wait:
    what: object
    at: datetime  # When the wait began, or when the thing is due
    is_overdue: bool = False
    who: object = ""
    is_of_late_observations: bool = False


def episode_waits(episode: Episode) -> list[Wait]:
    waits = task_waits(episode) + referral_waits(episode.standing.referral)
    for scan in episode.standing.pendings:
        if scan.status not in (Status.QUEUED, Status.RUNNING):
            waits.append(Wait(scan.status.label, scan.created_at))
    return waits


def tasks_of(episode: Any) -> list[Task]:
    """The episode's open tasks, and any that the patient's ended episodes have left open."""
    left = (one.open_tasks for one in episode.patient.with_tasks_left if one != episode)
    return [*episode.open_tasks, *(task for tasks in left for task in tasks)]


def task_waits(episode: Episode) -> list[Wait]:
    """By deadline, but with reading a scan last, since that is radiology's task."""
    distinct = {task.title: task for task in reversed(tasks_of(episode))}
    ordered = sorted(distinct.values(), key=lambda task: (task.kind == TaskKind.READ, task.due_at))
    return [
        Wait(t.title, _shown_time(t), t.is_overdue, t.owner or "", t.kind == TaskKind.OBSERVATIONS)
        for t in ordered
    ]


def _shown_time(task: Task) -> datetime:
    """How long it has waited or, if it has a date of its own, when it is or was due."""
    return task.due_at if task.rules.has_own_date else task.created_at


def referral_waits(referral: Referral | None) -> list[Wait]:
    """An undecided referral shows here only once it is overdue. Until then its task shows."""
    if referral is None or referral.state not in (*OPEN, State.DECLINED):
        return []
    since = referral.sent_at or referral.created_at
    if referral.state in UNDECIDED:
        return [Wait(_("Overdue: phone"), since, is_overdue=True)] if referral.overdue else []
    return [Wait(f"{_('Referral')}: {referral.get_state_display()}", since)]


def observation_waits(episode: Episode) -> list[Wait]:
    severity = episode.standing.severity
    if not episode.standing.is_observed or any(
        t.kind == TaskKind.OBSERVATIONS for t in tasks_of(episode)
    ):
        return []
    what, at = _("Next observations"), severity.observations_due_at
    is_overdue = at <= timezone.now()
    if severity.vitals.newest_at is None:
        what, at = _("First observations"), episode.created_at
    return [Wait(what, at, is_overdue, is_of_late_observations=is_overdue)]


def overdue_first(waits: list[Wait]) -> list[Wait]:
    return sorted(waits, key=lambda wait: not wait.is_overdue)
