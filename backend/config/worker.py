"""A worker: one timer, the housekeeping, the outbound calls, and the analyser's supervisor."""

import logging
import selectors
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NoReturn
from uuid import uuid4

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db import connection, connections

from backend.config.processes import START_SECONDS, keep_temporary_files_private
from backend.core.dispatching import sweep
from backend.core.queues import Queue, surviving
from backend.core.repeats import forget_old_receipts
from backend.core.stack import with_room
from backend.exchange.hl7 import alerts, listener, unmatched
from backend.exchange.intake import file_complete_studies
from backend.exchange.network import is_receiving
from backend.exchange.receiver import listen
from backend.meetings.sittings import end_forgotten_meetings
from backend.operations.damage import patrol
from backend.operations.erasure import empty_write_ahead_log, erase_expired
from backend.operations.heartbeats import HL7_RECEIVER, RECEIVER, TIMER, WORKER, beat
from backend.operations.trash import drop_orphaned_copies, empty_trash
from backend.pathway.clock import settle_due
from backend.scans import jobs
from backend.scans.analyser import clear_scratch
from backend.scans.uploads import discard_abandoned
from backend.staffing.handovers import lapse_old_offers

logger = logging.getLogger(__name__)

Chores = dict[Callable[[], None], float]  # Each, and the seconds between its turns

# Of the machine's own disk, so a node that only serves pages does them too.
LOCAL: Chores = {drop_orphaned_copies: 5, clear_scratch: 60}
HOUSEKEEPING: Chores = {
    empty_trash: 10,
    patrol: 10,
    empty_write_ahead_log: 10,
    end_forgotten_meetings: 600,
    discard_abandoned: 3600,
    erase_expired: 3600,
    forget_old_receipts: 3600,
    unmatched.forget_old_messages: 3600,
    SessionStore.clear_expired: 3600,  # They hold what was searched for.
}


def start(queues: Collection[Queue] = tuple(Queue)) -> None:
    """In the background. It all ends with this process, however that ends."""
    keep_temporary_files_private()
    calls_out = Queue.OUTBOUND in queues

    def hand_out_work() -> None:
        jobs.take_back_expired()
        sweep(calls_here=calls_out)

    # Nothing on the timer waits for a scan or a peer, nor more than a moment for Redis.
    timer: Chores = {
        _keep_deadlines: 1,
        file_complete_studies: 1,
        hand_out_work: 1,
        lapse_old_offers: 10,
        alerts.chase_critical: 10,
    }
    if calls_out and is_receiving():
        timer[_keep_listening] = 5
    if calls_out and listener.is_listening_wanted():
        timer[_keep_listening_for_hl7] = 5
    _start(timer)
    _start(HOUSEKEEPING | LOCAL)
    _start({unmatched.retry_waiting: 2})
    if calls_out and settings.REDIS_URL:
        from backend.core.broker import consume

        _start({partial(consume, [Queue.OUTBOUND]): 1})
    if of_scans := [queue for queue in queues if queue != Queue.OUTBOUND]:
        _start({partial(_supervise_analyser, of_scans): 1})


def start_local_chores() -> None:
    _start(LOCAL)


def _keep_deadlines() -> None:
    settle_due()
    beat(TIMER)


def _keep_listening() -> None:
    listen()
    beat(RECEIVER)


def _keep_listening_for_hl7() -> None:
    listener.listen()
    beat(HL7_RECEIVER)


def _start(chores: Chores) -> None:
    threading.Thread(target=with_room, args=[_repeat, chores], daemon=True).start()


def _repeat(chores: Chores) -> NoReturn:
    due_at = dict.fromkeys(chores, 0.0)
    while True:
        for chore, seconds in chores.items():
            if due_at[chore] <= time.monotonic():
                _do(chore)
                due_at[chore] = time.monotonic() + seconds
        time.sleep(max(0, min(due_at.values()) - time.monotonic()))


def _do(chore: Callable[[], None]) -> None:
    with surviving(getattr(chore, "func", chore).__name__):
        chore()
    if connection.vendor != "sqlite":  # PostgreSQL's go back to their pool.
        connections.close_all()


def _supervise_analyser(queues: Collection[Queue]) -> None:
    """A process of its own, so that a decoder that crashes or hangs takes nothing else with it.

    It writes a byte every second, and is killed once it has been silent for two leases.
    """
    command = [sys.executable, "-m", "backend.config", "analyser", str(identity := uuid4())]
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with (
        subprocess.Popen([*command, *queues], process_group=0, **pipes) as analyser,
        selectors.DefaultSelector() as selector,  # select() stops at descriptor 1,023.
    ):
        heart: Any = analyser.stdout
        selector.register(heart, selectors.EVENT_READ)
        patience = START_SECONDS
        # Counted a second at a time, so that a pause of this process too is not held against it.
        while (is_heard := any(selector.select(1) for _ in range(patience))) and heart.read(1024):
            patience = 2 * settings.LEASE_SECONDS
            _do(partial(beat, WORKER))
        analyser.kill()
        if is_heard:
            logger.warning("The analyser ended with status %s.", analyser.wait())
        else:
            logger.warning("The analyser was stopped: it hung, or had no processor for too long.")
    jobs.blame(identity)
