"""Put a line about a patient in an inbox, and take its link away when the reader loses sight."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Q, QuerySet
from django.urls import reverse

from backend.accounts.models import DESK_ROLES, Role, User
from backend.core.models import Record
from backend.inbox.models import Notification
from backend.inbox.services import mark_read, notify
from backend.inbox.wording import Notice
from backend.patients.changes import Change
from backend.patients.models import Episode, EpisodeRecord, Patient, Task
from backend.referrals.models import Referral
from backend.scans.models import Scan

People = Iterable[User | None]


def send(
    change: Change,
    people: People,
    notice: Notice,
    subject: Episode | EpisodeRecord,
    *,
    urgent: bool = False,
    task: Task | None = None,
    even_to_actor: bool = False,
    is_pushed: bool = True,
    **values: str,
) -> None:
    """Only to those who can open `subject`. Nobody needs telling of what they did themselves."""
    others = {user for user in people if user and (even_to_actor or user != change.actor)}
    notify(
        (user for user in others if type(subject).visible_to(user).filter(pk=subject.pk).exists()),
        notice,
        **_about(change.episode),
        subject_id=subject.pk,
        url=subject.get_absolute_url(),
        task_id=task and task.pk,
        urgent=urgent,
        is_pushed=is_pushed,
        values=values,
    )


def send_parting(change: Change, user: User | None, notice: Notice, **values: str) -> None:
    """The one line that says why someone has lost a task or a patient. It has no link."""
    if user is None or user == change.actor:
        return
    told = Notification.objects.filter(recipient=user, url="", created_at__gte=change.began_at)
    if not told.filter(about=change.episode.patient_id).exists():
        notify([user], notice, **_about(change.episode), values=values)


def send_to_administrators(
    notice: Notice, about: Record, label: str, page: str, **values: str
) -> None:
    """They see no chart, so the line names no patient. One that is still unread is not repeated."""
    unread = Notification.objects.filter(code=notice, about=about.pk, values=values, read_at=None)
    administrators = User.objects.filter(role=Role.ADMIN).exclude(notifications__in=unread)
    notify(
        administrators,
        notice,
        about=about.pk,
        label=label,
        url=reverse(page),
        values=values,
        urgent=notice == Notice.NOBODY_LEFT,
    )


def relabel(episode: Episode) -> None:
    Notification.objects.filter(episode_id=episode.pk).update(**_about(episode))


def withdraw_links_to(patient: Patient) -> list[User]:
    """Returns those who lost any."""
    about = Notification.objects.filter(about=patient.pk, subject_id__isnull=False).exclude(url="")
    readers = User.objects.filter(pk__in=about.values("recipient"), is_active=True)
    away = readers.exclude(role__in=DESK_ROLES, facility=patient.facility_id)
    return [user for user in away if withdraw_links(user, about)]


def withdraw_links(user: User, among: QuerySet[Notification]) -> bool:
    """Of those that `user` could no longer follow. Returns whether there were any."""
    linked = among.filter(recipient=user, subject_id__isnull=False).exclude(url="")
    closed = ~Q(about__in=Patient.visible_to(user))
    models: list[type[EpisodeRecord]] = [Referral, Scan]
    for model in models:
        theirs = model._default_manager.filter(pk__in=linked.values("subject_id"))
        closed |= Q(subject_id__in=theirs.exclude(pk__in=model.visible_to(user)))
    return mark_read(linked.filter(closed), unlink=True)


def _about(episode: Episode) -> dict[str, Any]:
    return {"about": episode.patient_id, "episode_id": episode.pk, "label": episode.patient.label}
