"""How long a task may wait."""

from datetime import datetime, timedelta, tzinfo

from backend.home.schedule import after_daytime
from backend.patients.severity import Urgency
from backend.patients.task_kinds import Kind, Loudness

# Once everyone has been tried, a task's notice is renewed this often.
GRAVE_RENEWED_EVERY, OTHERS_RENEWED_EVERY = timedelta(hours=1), timedelta(hours=4)


def deadline(kind: Kind, urgency: str, start: datetime, zone: tzinfo) -> datetime:
    """When a task of this kind and urgency is due, if its time runs from `start`."""
    column = {Urgency.EMERGENCY.value: 0, Urgency.URGENT.value: 1}.get(urgency, 2)
    allowed = timedelta(minutes=kind.minutes[column])
    return after_daytime(allowed, start, zone) if kind.counts_daytime_only else start + allowed


def renewal(kind: Kind, urgency: str, start: datetime, zone: tzinfo) -> datetime:
    """When to repeat the notice of a task that everyone has missed. Never before its deadline."""
    is_grave = urgency == Urgency.EMERGENCY or kind.loudness is Loudness.ALWAYS
    every = GRAVE_RENEWED_EVERY if is_grave else OTHERS_RENEWED_EVERY
    return max(start + every, deadline(kind, urgency, start, zone))
