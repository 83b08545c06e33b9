"""Bring the database up to date, and run the web server."""

import fcntl
import os
import resource
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection, connections

from backend.operations import schema
from backend.operations.upgrading import store_masks_after_upgrade
from backend.pathway.upgrading import settle_after_upgrade

START_SECONDS = 120
# Longer than a proxy keeps an idle connection, or it may send a request as we close: a stray 502.
KEEP_ALIVE_SECONDS = 130
MIGRATION_LOCK = 0x4C554E47  # Any number that no other user of the database locks
SERVER_OPTIONS: dict[str, Any] = {
    "lifespan": "off",
    "log_config": None,
    "access_log": False,  # Addresses can hold search terms and patients' codes.
    "ws_max_size": 1024,
    "ws_per_message_deflate": False,  # It would cost each idle socket more than all else.
    "timeout_keep_alive": KEEP_ALIVE_SECONDS,
    "timeout_graceful_shutdown": 5,
    "timeout_worker_healthcheck": START_SECONDS,
}


def migrate() -> None:
    with _one_at_a_time():
        for database in connections.all():
            schema.create_if_empty(database)
            # Or Django would work through every other app's migrations, to no effect.
            apps = ["channels_lite"] if database.alias == "channels" else []
            if not schema.is_up_to_date(database, apps):
                call_command("migrate", *apps, database=database.alias, verbosity=0)
        call_command("createcachetable", verbosity=0)
        store_masks_after_upgrade()
        settle_after_upgrade()
    connections.close_all()


def listen(host: str, port: int) -> socket.socket:
    """Take the port, or raise `CommandError`. Callers wait there until they are served.

    Until a socket listens, another program can take its port. uvloop ignores a failure to listen,
    so the server would then run on, and answer nobody.
    """
    is_ipv6 = ":" in host
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, dualstack_ipv6=is_ipv6)
    except (OSError, OverflowError, ValueError) as error:
        raise CommandError(f"Cannot use {host}:{port}: {error}. Try another --port.") from error
    # Connections inherit it. Without it, a body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(listener: socket.socket, processes: int) -> None:
    prepare_to_serve()
    application = "backend.config.asgi:application"
    uvicorn.run(application, fd=listener.fileno(), workers=processes, **SERVER_OPTIONS)


def prepare_to_serve() -> None:
    keep_temporary_files_private()
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (settings.MOST_OPEN_FILES, most))


def keep_temporary_files_private() -> None:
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
        try_lock = f"SELECT pg_try_advisory_lock({MIGRATION_LOCK})"
        with connection.cursor() as cursor:
            while not cursor.execute(try_lock).fetchone()[0]:
                time.sleep(1)
            yield
            cursor.execute("SELECT pg_advisory_unlock_all()")
