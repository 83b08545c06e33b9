"""Start the work in `queues`: through `broker` if there is a Redis, or else in this process."""

import threading
from functools import partial

from django.conf import settings
from django.db import connections, transaction
from django.db.models import Model

from backend.core.queues import WORK, Queue, surviving, work_through


def dispatch(*rows: Model) -> None:
    """Have these attempted as soon as they are committed. Failing that, the sweep finds them."""
    if rows and settings.REDIS_URL:
        from backend.core import broker

        send = partial(broker.send_due, type(rows[0]), pk__in=[row.pk for row in rows])
        transaction.on_commit(lambda: send(), robust=True)


def sweep(*, calls_here: bool) -> None:
    """Send again any due work whose message was lost.

    If there is no Redis or it is down, and `calls_here`, outbound calls are made in this process.
    """
    if settings.REDIS_URL:
        from backend.core import broker

        if all(map(broker.send_due, WORK)):
            return
    for model, work in WORK.items():
        if calls_here and work.queue == Queue.OUTBOUND and work.due().exists():
            threading.Thread(target=_work_in_thread, args=[model], daemon=True).start()


def _work_in_thread(model: type[Model]) -> None:
    with surviving(model.__name__):
        work_through(model)
    connections.close_all()
