"""A region's queues: Celery, over Redis. A message holds only the id of a row.

Each message has a note in Redis which says that it was sent, and the sweep sends only rows with no
note. If Redis restarts it loses both, so the rows are sent again and it needs no disk.
"""

import logging
import ssl
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from celery import Celery
from django.apps import apps
from django.conf import settings
from django.db import connections
from django.db.models import Model
from django.utils import timezone
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

from backend.core.queues import OUTBOUND_THREADS, WORK, Queue, surviving

logger = logging.getLogger(__name__)

REDIS_ERRORS = (OperationalError, RedisError, OSError)
TIME_OUTS: dict[str, Any] = {"socket_timeout": 2, "socket_connect_timeout": 1}
NOTE_LASTS = timedelta(seconds=4 * settings.LEASE_SECONDS)  # Then the row is sent again.
MOST_AT_A_SWEEP = 100

app = Celery("lungline", broker=settings.REDIS_URL, fixups=[])
app.conf.update(
    broker_transport_options={
        "queue_order_strategy": "priority",
        "max_retries": 0,
        # The sweep sends again what a dead worker held. Besides, kombu counts a message whose
        # acknowledgement met an outage as held for ever, and that worker never asks for another.
        "ack_emulation": False,
        **TIME_OUTS,
    },
    broker_use_ssl=settings.REDIS_URL.startswith("rediss") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_ignore_result=True,
    task_publish_retry=False,  # A page must not wait for Redis.
    worker_prefetch_multiplier=1,  # So a busy worker reserves no job that an idle one could do
    worker_enable_remote_control=False,
)
app.set_default()  # Or the pool's threads would use an app of Celery's own, with another broker.
notes = Redis.from_url(settings.REDIS_URL or "redis://", retry=None, **TIME_OUTS)


def send_due(model: type[Model], **among: Any) -> bool:
    """Send a message for each due row that has no note. False if Redis cannot be reached."""
    work, label = WORK[model], model._meta.label
    try:
        for row in work.due().filter(**among)[:MOST_AT_A_SWEEP]:
            message = (label, str(row.pk), work.queue_of(row).value)
            if notes.set(_note(*message), "", ex=NOTE_LASTS, nx=True):
                attempt.apply_async(message, queue=message[-1])
    except REDIS_ERRORS as error:
        logger.warning("Redis is away: %s.", type(error).__name__)
        return False
    return True


def consume(queues: Iterable[Queue]) -> None:
    """Take work until the process ends. Scans are done one at a time, in the calling thread."""
    names = [queue.value for queue in Queue if queue in queues]  # The most pressing first
    pool, threads = ("threads", OUTBOUND_THREADS) if Queue.OUTBOUND in names else ("solo", 1)
    alone = dict.fromkeys(("without_gossip", "without_mingle", "without_heartbeat"), True)
    app.WorkController(queues=names, pool=pool, concurrency=threads, **alone).start()


@app.task(bind=True, name="lungline.attempt", max_retries=None)
def attempt(task: Any, label: str, pk: str, queue: str) -> None:
    work, again_at = WORK[apps.get_model(label)], None
    with suppress(*REDIS_ERRORS):
        notes.delete(_note(label, pk, queue))
    # Errors are caught here, since Celery would log their messages, which may name a patient.
    with surviving(label), work.turn() as is_free:
        if is_free and (row := work.due().filter(pk=pk).first()):
            again_at = work.attempt(row)
    connections.close_all()
    if again_at:
        with suppress(*REDIS_ERRORS):
            wait = max(again_at - timezone.now(), timedelta(0))  # Redis has a clock of its own.
            notes.set(_note(label, pk, queue), "", ex=wait + NOTE_LASTS)
        raise task.retry(eta=again_at)


def _note(*message: str) -> str:
    return ":".join(("lungline:sent", *message))
