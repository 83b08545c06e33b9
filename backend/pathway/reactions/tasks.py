from typing import Any

from backend.inbox.models import Notification
from backend.inbox.services import mark_read
from backend.pathway import notices
from backend.pathway.rules.telling import naming
from backend.patients import events
from backend.patients.changes import Change


def tell_owner(change: Change, event: events.TaskGiven) -> None:
    """Tell the owner of a task that was set, changed or reopened.

    The notices of any earlier owner lose their link.
    """
    task = event.subject
    task.refresh_from_db()  # The rules may have passed it on, and then they tell its new owner.
    lines = Notification.objects.filter(task_id=task.pk)
    mark_read(lines.filter(recipient=task.owner))
    mark_read(lines.exclude(recipient=task.owner), unlink=True)
    if str(task.owner_id) == change.events[event].values["owner"]:
        named: Any = naming(task.kind, task.what)
        notices.send(change, [task.owner], task.rules.given, change.episode, task=task, **named)


def mark_notices_read(_change: Change, event: events.AboutTask) -> None:
    mark_read(Notification.objects.filter(task_id=event.subject.pk))
