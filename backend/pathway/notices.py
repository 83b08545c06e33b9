"""Put a line about a patient in an inbox, and take its link away when the reader loses sight."""

from collections.abc import Iterable
from typing import TypedDict
from uuid import UUID

from django.db.models import Q, QuerySet
from django.urls import reverse

from backend.accounts.models import User
from backend.accounts.roles import DESK_ROLES, Role
from backend.core.models import Record
from backend.home.models import Letter
from backend.inbox.models import Notification
from backend.inbox.services import mark_read, notify
from backend.inbox.wording import Notice
from backend.patients.changes import Change
from backend.patients.models import Episode, EpisodeRecord, Patient, Task
from backend.referrals.models import Referral
from backend.scans.models import Scan

People = Iterable[User | None]


class About(TypedDict):
    about: UUID
    episode_id: UUID
    label: str


def send(
    change: Change,
    people: People,
    notice: Notice,
    subject: Episode | EpisodeRecord,
    *,
    urgent: bool = False,
    task: Task | None = None,
    even_to_actor: bool = False,
    **values: str,
) -> set[User]:
    """Notify those of `people` who can open `subject`, and return them.

    The actor is left out, unless `even_to_actor`.
    """
    others = {user for user in people if user and (even_to_actor or user != change.actor)}
    told = {
        user for user in others if type(subject).visible_to(user).filter(pk=subject.pk).exists()
    }
    notify(
        told,
        notice,
        **_about(change.episode),
        subject_id=subject.pk,
        url=subject.get_absolute_url(),
        task_id=task.pk if task else None,
        urgent=urgent,
        values=values,
    )
    return told


def send_summary(change: Change, people: Iterable[User], notice: Notice, letter: Letter) -> None:
    """Notify people of a discharge summary. They can open it even without access to the chart."""
    others = (user for user in people if user != change.actor)
    told = [user for user in others if Letter.with_summary_for(user).contains(letter)]
    notify(told, notice, **_about(change.episode), subject_id=letter.pk, url=letter.summary_url)


def send_unlinked(change: Change, people: Iterable[User], notice: Notice, **values: str) -> None:
    """A notice with no link, for people who cannot open the chart. Its words must be enough."""
    others = (user for user in people if user != change.actor)
    notify(others, notice, **_about(change.episode), values=values)


def send_parting(change: Change, user: User | None, notice: Notice, **values: str) -> None:
    """Tell someone why they have lost a task or a patient, at most once in a change."""
    if user and user.pk not in change.parted_with:
        change.parted_with.add(user.pk)
        send_unlinked(change, [user], notice, **values)


def send_home(patient_id: UUID, followers: QuerySet[User], notice: Notice) -> None:
    """Notify the patient and their carers. A reminder replaces any earlier notice.

    Other news goes only to those who asked for alerts, and who have no notice still to be pushed.
    """
    if notice == Notice.REMINDER:
        mark_read(Notification.objects.filter(recipient__in=followers))
    else:
        unsent = Notification.objects.filter(relay_after__isnull=False)
        asking = followers.filter(push_subscriptions__isnull=False)
        followers = asking.exclude(notifications__in=unsent)
    notify(followers, notice, about=patient_id, url=reverse("portal"))


def send_to_administrators(
    notice: Notice, about: Record, label: str, page: str, *, urgent: bool = False, **values: str
) -> None:
    """They see no chart, so the line names no patient."""
    administrators = User.objects.filter(role=Role.ADMIN)
    send_once(administrators, notice, about, label, reverse(page), urgent=urgent, **values)


def send_once(
    people: QuerySet[User],
    notice: Notice,
    about: Record,
    label: str,
    url: str,
    *,
    urgent: bool,
    **values: str,
) -> None:
    """A line that is still unread is not repeated, unless it has become urgent."""
    same = Notification.objects.filter(code=notice, about=about.pk, values=values, read_at=None)
    due = people.exclude(notifications__in=same.filter(urgent=True) if urgent else same)
    notify(due, notice, about=about.pk, label=label, url=url, values=values, urgent=urgent)


def relabel(episode: Episode) -> None:
    Notification.objects.filter(episode_id=episode.pk).update(**_about(episode))


def withdraw_links_to(patient: Patient) -> list[User]:
    """Remove the link from each notice about this patient that its reader can no longer open.

    Returns the readers who lost a link and can no longer see the patient at all.
    """
    about = Notification.objects.filter(about=patient.pk, subject_id__isnull=False).exclude(url="")
    readers = User.objects.filter(pk__in=about.values("recipient"), is_active=True)
    away = readers.exclude(role__in=DESK_ROLES, facility=patient.facility_id)
    losers = [user for user in away if withdraw_links(user, about)]
    return [user for user in losers if not Patient.visible_to(user).filter(pk=patient.pk).exists()]


def withdraw_links(user: User, among: QuerySet[Notification]) -> bool:
    """Remove the links that `user` can no longer follow. Returns whether there were any."""
    linked = among.filter(recipient=user, subject_id__isnull=False).exclude(url="")
    closed = ~Q(about__in=Patient.visible_to(user))
    models: list[type[EpisodeRecord]] = [Referral, Scan]
    for model in models:
        theirs = model._default_manager.filter(pk__in=linked.values("subject_id"))
        closed |= Q(subject_id__in=theirs.exclude(pk__in=model.visible_to(user)))
    summaries = Letter.with_summary_for(user).filter(pk__in=linked.values("subject_id"))
    return mark_read(linked.filter(closed).exclude(subject_id__in=summaries), unlink=True)


def _about(episode: Episode) -> About:
    return {"about": episode.patient_id, "episode_id": episode.pk, "label": episode.patient.label}
