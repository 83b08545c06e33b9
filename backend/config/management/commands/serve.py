from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from backend.accounts.models import User
from backend.config import processes, worker


class Command(BaseCommand):
    help = "Serve the app, with a worker."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--no-worker", action="store_true", help="only serve pages")
        parser.add_argument("--processes", type=int, default=1, dest="count", help="web processes")

    def handle(self, *, host: str, port: int, no_worker: bool, count: int, **_: Any) -> None:
        if settings.IS_DEMO:
            raise CommandError(f"{settings.DATA_DIR} holds a demo. Give another --data-dir.")
        processes.migrate()
        # Not before, so that a proxy turns to another node during a long upgrade.
        listener = processes.listen(host, port)
        if not User.objects.exists():
            self.stdout.write("There are no accounts yet. Run `lungline createsuperuser`.")
        if no_worker:
            worker.start_local_chores()
        else:
            worker.start()
        self.stdout.write(f"Lungline is at {settings.PUBLIC_URL or f'http://{host}:{port}'}")
        self.stdout.flush()
        processes.serve(listener, count)
