"""Background work. A row says that it is due, and one plain function makes an attempt at it.

An attempt first claims its row, so one that is asked for twice is made once. On one machine the
worker finds the rows itself. With Redis, `broker` carries each to a worker of its queue.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, TypeVar

from django.db import connections
from django.db.models import Model, Q, QuerySet
from django.utils import timezone

logger = logging.getLogger(__name__)

# Claims the row, unless another worker has it. Returns when to try again, or None if it need not.
Attempt = TypeVar("Attempt", bound=Callable[[Any], datetime | None])

OUTBOUND_THREADS = 6
CLOCKS_DIFFER_BY = timedelta(minutes=1)  # At most, between the machines of one installation


class Queue(StrEnum):
    URGENT = "urgent"  # The analyses of urgent patients
    SCANS = "scans"  # Other analyses, comparisons and the making of DICOM results
    OUTBOUND = "outbound"  # Calls to a PACS, a mail server or a push service


@dataclass
class Work:
    due: Callable[[], QuerySet[Any]]  # The most pressing first. A row may say that it `is_urgent`.
    attempt: Callable[[Any], datetime | None]
    queue: Queue
    most_at_once: int = 1  # In one process, so that a slow peer cannot take every thread
    turns: threading.Semaphore = field(init=False)

    def __post_init__(self) -> None:
        self.turns = threading.Semaphore(self.most_at_once)

    def queue_of(self, row: Model) -> Queue:
        return Queue.URGENT if getattr(row, "is_urgent", False) else self.queue

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Take one of the `most_at_once` places for the block. Yields False if none is free."""
        is_free = self.turns.acquire(blocking=False)
        try:
            yield is_free
        finally:
            if is_free:
                self.turns.release()


WORK: dict[type[Model], Work] = {}


def has_come(field: str, *, longest_wait: timedelta) -> Q:
    """Rows whose time in `field` has come. One that lies further ahead than it could was set by a
    clock that ran fast, and counts as due, so that putting the clock right holds nothing up.
    """
    now = timezone.now()
    too_far = now + longest_wait + CLOCKS_DIFFER_BY
    return Q((f"{field}__lte", now)) | Q((f"{field}__gt", too_far))


def calls_out(
    model: type[Model], due: Callable[[], QuerySet[Any]], *, most_at_once: int
) -> Callable[[Attempt], Attempt]:
    """A decorator that registers the function which makes this model's outbound calls."""

    def register(attempt: Attempt) -> Attempt:
        WORK[model] = Work(due, attempt, Queue.OUTBOUND, most_at_once)
        return attempt

    return register


def work_through(model: type[Model]) -> None:
    """Attempt each due row of this model, unless enough threads are already doing so."""
    work = WORK[model]
    with work.turn() as is_free:
        for row in work.due() if is_free else ():
            with surviving(model.__name__):
                work.attempt(row)


@contextmanager
def surviving(what: str) -> Iterator[None]:
    """Log any error in the block, and go on. Connections are closed, in case one has broken."""
    try:
        yield
    except Exception:
        logger.exception("%s failed, and will be tried again.", what)
        connections.close_all()
