"""The long-running parts: the web server, the timers, and the analyser with its supervisor."""

import fcntl
import logging
import os
import resource
import select
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import uvicorn
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.core.management import call_command
from django.db import connection, connections

from backend.core.repeats import forget_old_receipts
from backend.exchange.deliveries import deliver_due
from backend.exchange.intake import file_complete_studies
from backend.exchange.pulls import pull_due
from backend.exchange.receiver import listen
from backend.inbox.relay import relay_pending
from backend.operations.erasure import erase_expired
from backend.operations.heartbeats import TIMER, beat
from backend.operations.trash import drop_orphaned_copies, empty_trash
from backend.pathway.clock import settle_after_upgrade, settle_due
from backend.scans.analyser import clear_scratch
from backend.scans.jobs import sweep
from backend.scans.uploads import discard_abandoned

logger = logging.getLogger(__name__)

START_SECONDS = 120
MIGRATION_LOCK = 0x4C554E47  # Any number that no other user of the database locks


def keep_deadlines() -> None:
    settle_due()
    beat(TIMER)


# Each has its own thread, so a deadline never waits behind a scan or a slow mail server.
CHORES_EVERY_SECONDS: dict[Callable[[], None], float] = {
    keep_deadlines: 1,
    sweep: 2,
    relay_pending: 1,
    file_complete_studies: 1,
    pull_due: 1,
    deliver_due: 2,
    empty_trash: 10,
    discard_abandoned: 3600,
    erase_expired: 3600,
    forget_old_receipts: 3600,
    SessionStore.clear_expired: 3600,  # They hold what was searched for.
}
# Of the machine's own disk, so a node that only serves pages does them too.
LOCAL_CHORES_EVERY_SECONDS: dict[Callable[[], None], float] = {
    drop_orphaned_copies: 5,
    clear_scratch: 60,
}


def migrate() -> None:
    with _one_at_a_time():
        for database in connections:
            call_command("migrate", database=database, verbosity=0)
        call_command("createcachetable", verbosity=0)
        settle_after_upgrade()
    connections.close_all()


def start_worker() -> None:
    """In the background. It all ends with this process, however that ends."""
    _keep_temporary_files_private()
    receiver = {listen: 10} if settings.DICOM_ADDRESS else {}
    _start({**CHORES_EVERY_SECONDS, **LOCAL_CHORES_EVERY_SECONDS, **receiver, _run_analyser: 1})


def start_local_chores() -> None:
    _start(LOCAL_CHORES_EVERY_SECONDS)


def serve(host: str, port: int, processes: int = 1) -> None:
    _keep_temporary_files_private()
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (settings.MOST_OPEN_FILES, most))
    uvicorn.run(
        "backend.config.asgi:application",
        host=host,
        port=port,
        workers=processes,
        lifespan="off",
        log_config=None,
        access_log=False,  # Addresses can hold search terms and patients' codes.
        ws_max_size=1024,
        ws_per_message_deflate=False,  # It would cost each idle socket more than all else.
        timeout_graceful_shutdown=5,
        timeout_worker_healthcheck=START_SECONDS,
    )


def _keep_temporary_files_private() -> None:
    """Libraries spool requests and images to disk, in this process and in its children."""
    tempfile.tempdir = os.environ["TMPDIR"] = str(settings.SCRATCH_DIR)


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Many processes may start together, on this machine and on others."""
    with (settings.DATA_DIR / "migrating").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if connection.vendor == "sqlite":
            yield
            return
        with connection.cursor() as cursor:
            while not cursor.execute(f"SELECT pg_try_advisory_lock({MIGRATION_LOCK})").fetchone()[
                0
            ]:
                time.sleep(1)
            yield
            cursor.execute("SELECT pg_advisory_unlock_all()")


def _start(chores: dict[Callable[[], None], float]) -> None:
    for chore, seconds in chores.items():
        threading.Thread(target=_repeat, args=(chore, seconds), daemon=True).start()


def _repeat(chore: Callable[[], None], seconds: float) -> NoReturn:
    while True:
        has_failed = False
        try:
            chore()
        except Exception:
            logger.exception("%s failed, and will run again.", chore.__name__)
            has_failed = True
        if has_failed or connection.vendor != "sqlite":  # PostgreSQL's go back to their pool.
            connections.close_all()
        time.sleep(seconds)


def _run_analyser() -> None:
    """A process of its own, so that a decoder that crashes or hangs takes nothing else with it.

    It writes a byte every second, and is killed once it has been silent for two leases.
    """
    command = [sys.executable, "-m", "backend.config", "analyser"]
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, process_group=0, **pipes) as analyser:
        heart: Any = analyser.stdout
        patience = START_SECONDS
        while select.select([heart], [], [], patience)[0] and heart.read(1024):
            patience = 2 * settings.LEASE_SECONDS
        analyser.kill()
        logger.warning("The analyser ended with status %s.", analyser.wait())
