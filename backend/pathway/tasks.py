"""Keep one open task for each duty, with one owner who can do it."""

from collections.abc import Iterable

from django.utils import timezone

from backend.accounts.models import User
from backend.pathway.duties import Duty
from backend.patients.changes import Change
from backend.patients.events import TaskClosed, TaskMissed, TaskMoved, TaskOpened
from backend.patients.models import Task


def keep_tasks(change: Change, duties: Iterable[Duty], *, escalates: bool) -> None:
    waiting = {(duty.kind.value, duty.subject_id): duty for duty in duties}
    cause = next((event.code for event in change.events if not event.is_automatic), "")
    for task in Task.open().filter(episode=change.episode).select_related("owner"):
        if duty := waiting.pop((task.kind, task.subject_id), None):
            _keep(change, task, duty, escalates)
        else:
            task.update(closed_at=timezone.now(), closed_by=change.actor, closed_with=cause)
            change.happened(TaskClosed(task))
    for duty in waiting.values():
        task = Task.objects.create(
            episode=change.episode,
            kind=duty.kind,
            subject_id=duty.subject_id,
            owner=_owner(duty.party.task_owners(), duty.holder),
            due_at=timezone.now() + duty.allowed,
        )
        change.happened(TaskOpened(task))


def _keep(change: Change, task: Task, duty: Duty, escalates: bool) -> None:
    now, former, people = timezone.now(), task.owner, duty.party.task_owners()
    owner = _owner(people, duty.holder, former)
    if escalates and task.due_at <= now and owner == former:
        _escalate(task, people)
        task.update(due_at=now + duty.allowed, times_missed=task.times_missed + 1)
        change.happened(TaskMissed(task, former))
    elif task.due_at > now + duty.allowed:  # The patient has become more urgent.
        task.update(due_at=now + duty.allowed)
    if owner != former:
        task.update(owner=owner)
        change.happened(TaskMoved(task, former))


def _owner(people: list[User], *preferred: User | None) -> User | None:
    return next((user for user in (*preferred, *people) if user in people), None)


def _escalate(task: Task, people: list[User]) -> None:
    """To the next person not yet tried, and from the top again when all have been."""
    tried = [*task.tried, str(task.owner_id)]
    untried = [user for user in people if str(user.pk) not in tried]
    task.update(owner=_owner(untried or people), tried=tried if untried else [])
