"""What people do to tasks: set, change, do, cancel and reopen them, and fail to reach a patient."""

from datetime import datetime, timedelta

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict, Overtaken, require
from backend.patients import events
from backend.patients.access import looks_after, require_writable
from backend.patients.changes import Change, changing
from backend.patients.models import Episode, Task
from backend.patients.responsibility import answers_for, responsible_for
from backend.patients.severity import Urgency
from backend.patients.task_kinds import KINDS, Fate, TaskKind, TaskOutcome

RETRY_EMERGENCY_IN, RETRY_IN = timedelta(minutes=10), timedelta(minutes=30)


def is_theirs_to_tick(actor: User, task: Task) -> bool:
    """The task's own party may too: a ward still phones the family of a patient who died there."""
    if not task.rules.is_ticked_off:
        return False
    is_theirs = actor.pk in (task.owner_id, task.asked_by_id) or task.party.includes(actor)
    return is_theirs or looks_after(actor, task.episode) or answers_for(actor, task.episode)


def is_theirs_to_change(actor: User, task: Task) -> bool:
    """Only a task that someone set. Any other lasts as long as its cause."""
    return task.kind == TaskKind.TODO and is_theirs_to_tick(actor, task)


def may_tick_off(actor: User, task: Task) -> bool:
    return task.closed_at is None and is_theirs_to_tick(actor, task)


def may_change(actor: User, task: Task) -> bool:
    return task.closed_at is None and is_theirs_to_change(actor, task)


def may_reopen(actor: User, task: Task) -> bool:
    is_over = task.closed_at is None or task.patient.died_at
    return not is_over and is_theirs_to_change(actor, task)


def may_review(actor: User, task: Task) -> bool:
    is_waiting = task.kind == TaskKind.REVIEW and task.closed_at is None
    return is_waiting and answers_for(actor, task.episode)


def asked_about_at_discharge(episode: Episode) -> QuerySet[Task]:
    """The open tasks that someone set, with any that were kept at an earlier discharge."""
    kinds = [name for name, kind in KINDS.items() if kind.on_discharge is Fate.IS_ASKED]
    return Task.open_of(episode.patient).filter(kind__in=kinds)


def task_add(actor: User, episode: Episode, *, what: str, owner: User, due_at: datetime) -> Task:
    """Set a task for a colleague who can see the patient and is on duty, or for oneself.

    For those who look after the patient, in an open episode or during monitoring at home.
    """
    with changing(episode, actor) as change:
        require_writable(actor, episode)
        return give(change, what, owner, due_at)


def give(change: Change, what: str, owner: User, due_at: datetime) -> Task:
    _check_owner(change, owner)
    place = responsible_for(change.episode)
    task = change.episode.tasks.create(
        kind=TaskKind.TODO,
        what=what,
        asked_by=change.actor,
        facility=place.facility,
        team=place.team,
        owner=owner,
        due_at=due_at,
        escalates_at=due_at,
    )
    change.happened(events.TaskGiven(task))
    return task


def task_edit(
    actor: User, task: Task, *, version: int, what: str, owner: User, due_at: datetime
) -> Task:
    """Change or reassign an open task that someone set. A new time restarts its escalation.

    It refuses a new owner who is off duty or cannot see the patient, and an old `version`.
    """
    with changing(task, actor) as change:
        _require_open(task)
        require(may_change(actor, task))
        if owner != task.owner:
            _check_owner(change, owner)
        task.edit(version, what=what, owner=owner)
        if due_at != task.due_at:
            task.update(due_at=due_at)
            _escalate_afresh(task, due_at)
        change.happened(events.TaskEdited(task))
    return task


def task_tick_off(actor: User, task: Task, *, review: str, reached: bool = True) -> Task:
    """Record that an open task was done. A call that was not `reached` stays open for a retry.

    Only for kinds of task that no other record completes: see `Kind.is_ticked_off`.
    """
    with changing(task, actor) as change:
        _require_open(task)
        require(may_tick_off(actor, task))
        if task.rules.is_call and not reached:
            try_again_later(change, task, review)
        else:
            _close(change, events.TaskDone(task), TaskOutcome.DONE, review)
    return task


def task_cancel(actor: User, task: Task, *, reason: str) -> Task:
    """Cancel an open task that someone set. A task that the rules opened cannot be cancelled."""
    with changing(task, actor) as change:
        _require_open(task)
        require(may_change(actor, task))
        _close(change, events.TaskCancelled(task), TaskOutcome.CANCELLED, reason)
    return task


def task_reopen(actor: User, task: Task) -> Task:
    """Open again a task that someone set, unless the patient has died.

    It keeps its due time, so it is overdue if that has passed.
    """
    with changing(task, actor) as change:
        if task.closed_at is None:
            raise Overtaken
        require(may_reopen(actor, task))
        task.update(closed_at=None, closed_by=None, closed_with="", outcome="", review="")
        allowed = timedelta(minutes=task.rules.minutes[-1])
        now = timezone.now()
        _escalate_afresh(task, task.due_at if task.due_at > now else now + allowed)
        change.happened(events.TaskReopened(task))
    return task


def review_record(actor: User, task: Task, *, review: str) -> Task:
    """Record the review of a patient who got worse, which answers their alerts and ends the task.

    Only whoever is responsible for the patient may, while the task is open.
    """
    with changing(task, actor) as change:
        _require_open(task)
        require(may_review(actor, task))
        task.update(review=review)
        change.happened(events.Reviewed(task))
    return task


def drop(change: Change, task: Task) -> None:
    _close(change, events.TaskDropped(task), TaskOutcome.MOOT, "")


def try_again_later(change: Change, task: Task, note: str) -> None:
    """Keep a call's task open, and remind its owner in 10 minutes for an emergency, or else 30."""
    wait = RETRY_EMERGENCY_IN if task.urgency == Urgency.EMERGENCY else RETRY_IN
    task.update(escalates_at=timezone.now() + wait, awaits_retry=True)
    change.happened(events.NotReached(task, note))


def _check_owner(change: Change, owner: User) -> None:
    if not change.episode.patient.clinicians().filter(pk=owner.pk).exists():
        raise ValidationError({"owner": _("They cannot see this patient. Choose someone else.")})
    if not owner.is_on_duty and owner != change.actor:
        raise ValidationError({"owner": _("They are off duty. Choose someone else.")})


def _escalate_afresh(task: Task, at: datetime) -> None:
    task.update(escalates_at=at, times_missed=0, tried=[], is_exhausted=False)


def _require_open(task: Task) -> None:
    if task.closed_at:
        raise Conflict(_("This task is no longer open."))


def _close(change: Change, event: events.AboutTask, outcome: TaskOutcome, words: str) -> None:
    event.subject.update(
        closed_at=timezone.now(),
        closed_by=change.actor,
        closed_with=event.code,
        outcome=outcome,
        review=words,
    )
    change.happened(event)
