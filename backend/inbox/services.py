"""Put things in inboxes, and mark them read."""

from collections.abc import Iterable
from typing import Any, Required, TypedDict, Unpack
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from backend.accounts.models import User
from backend.core import live
from backend.core.dispatching import dispatch
from backend.core.errors import require
from backend.inbox.models import Notification, PushSubscription
from backend.inbox.wording import Notice

MOST_DEVICES = 20


class Details(TypedDict, total=False):
    """The fields of a `Notification` that its sender gives."""

    about: Required[UUID]
    label: str
    url: str
    urgent: bool
    values: dict[str, str]
    episode_id: UUID | None
    subject_id: UUID | None
    task_id: UUID | None


def notify(recipients: Iterable[User], notice: Notice, **details: Unpack[Details]) -> None:
    """Notify each active recipient. Notices about an episode go through `pathway`."""
    now = timezone.now()
    deliver(
        Notification(recipient=recipient, code=notice, relay_after=now, **details)
        for recipient in set(recipients)
        if recipient.is_active
    )


def deliver(notifications: Iterable[Notification]) -> None:
    """Store them, wake their inboxes, and push those that have a `relay_after`."""
    _wake(Notification.objects.bulk_create(notifications))


def renew(notification: Notification, *, is_pushed: bool) -> None:
    """Put it back on top of its inbox, unread, in place of making another."""
    now = timezone.now()
    notification.update(
        created_at=now, read_at=None, relay_after=now if is_pushed else None, relayed_to=[]
    )
    _wake([notification])


def _wake(rows: list[Notification]) -> None:
    live.announce((live.user_group(row.recipient_id) for row in rows), live.INBOX)
    dispatch(*rows)


def notify_about(
    recipients: Iterable[User], notice: Notice, record: Any, *, urgent: bool = False, **values: str
) -> None:
    """Notify about a record that is not a patient's, such as a team, with a link to its page."""
    url = record.get_absolute_url()
    notify(
        recipients,
        notice,
        about=record.pk,
        label=str(record),
        url=url,
        urgent=urgent,
        values=values,
    )


def mark_read(notifications: QuerySet[Notification], *, unlink: bool = False) -> bool:
    """Mark these read and, with `unlink`, remove their links. False if none was affected."""
    if not unlink:
        notifications = notifications.filter(read_at=None)
    if recipients := set(notifications.values_list("recipient", flat=True)):
        read_at = Coalesce("read_at", timezone.now())
        notifications.update(read_at=read_at, url="" if unlink else F("url"))
        live.announce(map(live.user_group, recipients), live.INBOX)
    return bool(recipients)


def received(actor: User, notification: Notification) -> bool:
    return notification.recipient_id == actor.pk


@transaction.atomic
def notification_open(actor: User, notification: Notification) -> Notification:
    """For its recipient. Marks it read, and keeps the time at which it was first read."""
    require(received(actor, notification))
    notification.update(read_at=notification.read_at or timezone.now())
    live.announce([live.user_group(actor.pk)], live.INBOX)
    return notification


@transaction.atomic
def notifications_clear(actor: User) -> None:
    """Mark all but the urgent ones read. Those must each be opened."""
    Notification.visible_to(actor).filter(read_at=None, urgent=False).update(read_at=timezone.now())
    live.announce([live.user_group(actor.pk)], live.INBOX)


@transaction.atomic
def push_subscribe(actor: User, *, endpoint: str, p256dh: str, auth: str) -> None:
    """Send the actor's alerts to this browser, and no longer anyone else's.

    Only the actor's newest `MOST_DEVICES` subscriptions are kept.
    """
    keys = {"user": actor, "p256dh": p256dh, "auth": auth}
    PushSubscription.objects.update_or_create(endpoint=endpoint, defaults=keys)
    newest = actor.push_subscriptions.order_by("-created_at")[:MOST_DEVICES]
    actor.push_subscriptions.exclude(pk__in=newest).delete()
