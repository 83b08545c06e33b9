"""Tasks that one clinician gives another, and ticking a task off."""

from datetime import datetime
from uuid import uuid4

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict, require
from backend.patients.access import looks_after
from backend.patients.changes import Change, changing
from backend.patients.episodes import require_writable
from backend.patients.events import TaskDone, TaskGiven
from backend.patients.models import Episode, Task, TaskKind
from backend.patients.models.task import TICKED_OFF
from backend.patients.responsibility import answers_for


def is_theirs_to_tick(actor: User, task: Task) -> bool:
    """The ward in which a patient died is no longer responsible, but it phones the family."""
    if task.kind not in TICKED_OFF:
        return False
    is_theirs = actor.pk in (task.owner_id, task.asked_by_id)
    return is_theirs or looks_after(actor, task.episode) or answers_for(actor, task.episode)


def may_tick_off(actor: User, task: Task) -> bool:
    return task.closed_at is None and is_theirs_to_tick(actor, task)


def task_add(actor: User, episode: Episode, *, what: str, owner: User, due_at: datetime) -> Task:
    with changing(episode, actor) as change:
        require_writable(actor, episode)
        return give(change, what, owner, due_at)


def give(change: Change, what: str, owner: User, due_at: datetime) -> Task:
    if not change.episode.patient.clinicians().filter(pk=owner.pk).exists():
        raise ValidationError({"owner": _("They cannot see this patient. Choose someone else.")})
    task = change.episode.tasks.create(
        id=(pk := uuid4()),
        subject_id=pk,
        kind=TaskKind.TODO,
        what=what,
        asked_by=change.actor,
        owner=owner,
        due_at=due_at,
    )
    change.happened(TaskGiven(task))
    return task


def task_tick_off(actor: User, task: Task, *, review: str) -> Task:
    with changing(task, actor) as change:
        if task.closed_at:
            raise Conflict(_("This task is no longer open."))
        require(may_tick_off(actor, task))
        ending = {"closed_at": timezone.now(), "closed_by": actor, "closed_with": TaskDone.code}
        task.update(**ending, review=review)
        change.happened(TaskDone(task))
    return task
