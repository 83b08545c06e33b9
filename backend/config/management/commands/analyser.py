import os
import select
import sys
import threading
import time
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser
from django.urls import reverse

from backend.core.queues import Queue, surviving
from backend.scans import analyser
from inference.bundles.models import load_models

POLL_SECONDS = 0.1
NICENESS = 10  # Pages come before scans, where they share a machine.


class Command(BaseCommand):
    help = "Run jobs until standard input closes. `serve` and `worker` start this."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("identity", type=UUID)
        parser.add_argument("queues", nargs="+", type=Queue)

    def handle(self, *, identity: UUID, queues: list[Queue], **_: Any) -> None:
        analyser.identity = identity
        load_models()
        reverse("inbox")  # The first call imports every view, which must not happen under a lock.
        os.nice(NICENESS)
        _show_life()  # The supervisor is patient until the first sign, so no job may precede it.
        threading.Thread(target=_report_to_parent, daemon=True).start()
        if settings.REDIS_URL:
            from backend.core.broker import consume

            consume(queues)
        else:
            _poll()


def _poll() -> None:
    while True:
        pause = 1.0
        with surviving("A job"):
            pause = 0 if analyser.run_next() else POLL_SECONDS
        time.sleep(pause)


def _report_to_parent() -> None:
    """Show life until standard input closes, as it does even if the parent is killed outright."""
    while not select.select([sys.stdin], [], [], 0.5)[0]:
        _show_life()
    os._exit(0)


def _show_life() -> None:
    try:
        os.write(sys.stdout.fileno(), b".")
    except BrokenPipeError:  # The parent has gone.
        os._exit(0)
