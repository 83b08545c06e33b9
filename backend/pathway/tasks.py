"""Keep one open task for each duty, with one owner who can do it."""

from collections.abc import Iterable
from datetime import datetime

from django.utils import timezone

from backend.accounts.models import User
from backend.pathway.duties import Duty
from backend.patients.changes import Change
from backend.patients.events import HandedOver, TaskClosed, TaskMissed, TaskMoved, TaskOpened
from backend.patients.models import Task


def keep_tasks(
    change: Change, tasks: list[Task], duties: Iterable[Duty], *, escalates: bool
) -> None:
    waiting = {(duty.kind.value, duty.subject_id): duty for duty in duties}
    cause = next((event.code for event in change.events if not event.is_automatic), "")
    for task in tasks:
        if duty := waiting.pop((task.kind, task.subject_id), None):
            _keep(change, task, duty, escalates)
        else:
            task.update(closed_at=timezone.now(), closed_by=change.actor, closed_with=cause)
            change.happened(TaskClosed(task))
    for duty in waiting.values():
        now = timezone.now()
        task = Task.objects.create(
            episode=change.episode,
            kind=duty.kind,
            subject_id=duty.subject_id,
            urgency=duty.urgency,
            owner=_owner(duty.people(), duty.holder),
            due_at=duty.due_at if duty.due_at and duty.due_at > now else duty.due_from(now),
        )
        change.happened(TaskOpened(task, duty.party))


def _keep(change: Change, task: Task, duty: Duty, escalates: bool) -> None:
    now, former, people = timezone.now(), task.owner, duty.people()
    takers = (
        one.taker for one in change.events if isinstance(one, HandedOver) and one.giver == former
    )
    owner = _owner(people, *takers, duty.holder, former)
    _keep_date(task, duty, now)
    if escalates and task.due_at <= now and owner == former:
        _escalate(task, people)
        task.update(due_at=duty.due_from(now), times_missed=task.times_missed + 1)
        change.happened(TaskMissed(task, duty.party, former))
    if owner != former:
        task.update(owner=owner)
        change.happened(TaskMoved(task, duty.party, former))


def _keep_date(task: Task, duty: Duty, now: datetime) -> None:
    """A patient who becomes more urgent brings it forward. Only a date of its own puts it back."""
    if duty.urgency != task.urgency:
        task.update(urgency=duty.urgency, due_at=min(task.due_at, duty.due_from(now)))
    if duty.due_at and now < duty.due_at != task.due_at:
        task.update(due_at=duty.due_at, times_missed=0, tried=[])
    elif duty.due_at and duty.due_at <= now and task.due_at > duty.due_from(now):
        task.update(due_at=now)


def _owner(people: list[User], *preferred: User | None) -> User | None:
    return next((user for user in (*preferred, *people) if user in people), None)


def _escalate(task: Task, people: list[User]) -> None:
    """To the next person not yet tried, and from the top again when all have been."""
    tried = [*task.tried, str(task.owner_id)]
    untried = [user for user in people if str(user.pk) not in tried]
    task.update(owner=_owner(untried or people), tried=tried if untried else [])
