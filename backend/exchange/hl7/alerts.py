"""Tell staff about messages that wait. These are notices, since a task needs a chart."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from backend.accounts.models import User
from backend.accounts.roles import Role
from backend.core import live
from backend.exchange.models import Hl7Message, System
from backend.inbox.models import Notification
from backend.inbox.services import mark_read, notify
from backend.inbox.wording import Notice

AGAIN_AFTER, OVERDUE_AFTER = timedelta(minutes=10), timedelta(minutes=30)


def tell_triage(row: Hl7Message) -> None:
    """Alert triage's staff on duty to a critical result, or all of them if none is on duty.

    For any other message, each has at most one unread notice for the whole system.
    """
    system = row.system
    triage = User.at_desk_of(system.facility_id, Role.TRIAGE)
    if row.is_critical:
        _alert(row, triage.filter(off_duty_since=None) or triage)
    else:
        _notify_unless_unread(triage, Notice.MESSAGE_WAITS, system, row.get_absolute_url())
    _announce(row)


def chase_critical() -> None:
    """Repeat each critical message's alert every 10 minutes, until it is dealt with.

    After 30 minutes the administrators are alerted too.
    """
    now = timezone.now()
    late = Hl7Message.waiting().filter(is_critical=True, alerted_at__lt=now - AGAIN_AFTER)
    for pk in late.values_list("pk", flat=True):
        with transaction.atomic():
            if row := late.select_for_update(of=["self"]).filter(pk=pk).first():
                tell_triage(row)


def ask_for_codes(system: System) -> None:
    _notify_unless_unread(_administrators(), Notice.CODES_WAIT, system, system.get_absolute_url())


def tell_of_clock(system: System) -> None:
    _notify_unless_unread(_administrators(), Notice.CLOCK_AHEAD, system, system.get_absolute_url())


def call_off(row: Hl7Message) -> None:
    """Mark its notices as read, and the system's notice too if nothing else of it waits."""
    mark_read(Notification.objects.filter(about=row.pk))
    if not Hl7Message.waiting().filter(system=row.system_id).exclude(pk=row.pk).exists():
        mark_read(Notification.objects.filter(about=row.system_id, code=Notice.MESSAGE_WAITS))
    _announce(row)


def _alert(row: Hl7Message, triage: QuerySet[User]) -> None:
    now, label = timezone.now(), row.system.name
    Notification.objects.filter(about=row.pk).delete()
    url = row.get_absolute_url()
    notify(triage, Notice.CRITICAL_WAITS, about=row.pk, label=label, url=url, urgent=True)
    if not triage or now - row.created_at >= OVERDUE_AFTER:
        notify(
            _administrators(),
            Notice.CRITICAL_STILL_WAITS,
            about=row.pk,
            label=label,
            url=reverse("network"),
            urgent=True,
            values={"facility": row.system.facility.name},
        )
    row.update(alerted_at=now)


def _notify_unless_unread(people: QuerySet[User], notice: Notice, system: System, url: str) -> None:
    unread = Notification.objects.filter(about=system.pk, code=notice, read_at=None)
    untold = people.exclude(pk__in=unread.values("recipient"))
    notify(untold, notice, about=system.pk, label=system.name, url=url)


def _administrators() -> QuerySet[User]:
    return User.objects.filter(role=Role.ADMIN)


def _announce(row: Hl7Message) -> None:
    live.announce([live.facility_group(row.system.facility_id)], live.INBOX)
