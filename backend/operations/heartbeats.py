import time

from django.utils import timezone

from backend.operations.models import Heartbeat

WORKER, TIMER, RECEIVER, BACKUP = "worker", "timer", "receiver", "backup"
HL7_RECEIVER = "hl7"
EVERY_SECONDS = 5

_next_due: dict[str, float] = {}


def beat(duty: str) -> None:
    """Note that this duty is being done. It writes at most once in `EVERY_SECONDS`."""
    if time.monotonic() >= _next_due.get(duty, 0):
        Heartbeat.objects.update_or_create(duty=duty, defaults={"at": timezone.now()})
        _next_due[duty] = time.monotonic() + EVERY_SECONDS


def silent_seconds(duty: str) -> float:
    last = Heartbeat.objects.filter(duty=duty).first()
    return (timezone.now() - last.at).total_seconds() if last else float("inf")
