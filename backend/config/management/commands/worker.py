import threading
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from backend.config import processes, worker
from backend.core.queues import Queue


class Command(BaseCommand):
    help = "Analyse scans and keep deadlines, with no web server."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--queues", nargs="+", type=Queue, choices=list(Queue), help="only these; needs Redis"
        )

    def handle(self, *, queues: list[Queue] | None, **_: Any) -> None:
        if queues and not settings.REDIS_URL:
            raise CommandError("Without LUNGLINE_REDIS_URL, every worker does all kinds of work.")
        processes.migrate()
        worker.start(queues or list(Queue))
        self.stdout.write("The worker is running. Stop it with Ctrl-C.")
        with suppress(KeyboardInterrupt):
            threading.Event().wait()
