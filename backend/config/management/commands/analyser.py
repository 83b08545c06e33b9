import logging
import os
import select
import sys
import threading
import time
from typing import Any

from django.core.management.base import BaseCommand
from django.db import Error, connections
from django.urls import reverse

from backend.operations.heartbeats import WORKER, beat
from backend.scans.analyser import run_next
from inference.bundles.models import load_models

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.1
NICENESS = 10  # Pages come before scans, where they share a machine.


class Command(BaseCommand):
    help = "Run jobs until standard input closes. `serve` and `worker` start this."
    requires_system_checks: list[str] = []

    def handle(self, **_: Any) -> None:
        load_models()
        reverse("inbox")  # The first call imports every view, which must not happen under a lock.
        os.nice(NICENESS)
        _show_life()  # The supervisor is patient until the first sign, so no job may precede it.
        threading.Thread(target=_report_to_parent, daemon=True).start()
        while True:
            try:
                beat(WORKER)
                if not run_next():
                    time.sleep(POLL_SECONDS)
            except Error:
                logger.exception("The database is away. Any job will be taken up again.")
                connections.close_all()
                time.sleep(1)


def _report_to_parent() -> None:
    """Show life until standard input closes, as it does even if the parent is killed outright."""
    try:
        while not select.select([sys.stdin], [], [], 0.5)[0]:
            _show_life()
    finally:
        os._exit(0)


def _show_life() -> None:
    os.write(sys.stdout.fileno(), b".")
