import json
import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from backend.accounts.models import User
from backend.config import processes, worker
from backend.demo import seeding, stories
from backend.demo.phone import with_phone


class Command(BaseCommand):
    help = "Serve a fictional hospital on this machine."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument(
            "--scans", type=Path, metavar="DIR", help="also admit a scan, or a folder of them"
        )
        parser.add_argument(
            "--no-samples", action="store_true", help="give a new demo no synthetic scans"
        )
        parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 inside a container")

    def handle(
        self, *, host: str, port: int, scans: Path | None, no_samples: bool, **_: Any
    ) -> None:
        if scans and not scans.exists():
            raise CommandError(f"There is no file or folder at {scans}.")
        # First, so that a port that is in use is reported before the slow work.
        sockets = [processes.listen(host, port), processes.listen("127.0.0.1", 0)]
        processes.migrate()
        if User.objects.exists() and not settings.IS_DEMO:
            raise CommandError(f"{settings.DATA_DIR} holds real data. Give another --data-dir.")
        seeding.seed(samples=not no_samples, scans=scans, say=self.stdout.write)
        self._say_how_to_get_in(port)
        worker.start()
        threading.Thread(target=stories.sign_once_analysed, daemon=True).start()
        _serve(*sockets)

    def _say_how_to_get_in(self, port: int) -> None:
        say = self.stdout.write
        say(f"\nA fictional hospital is at http://127.0.0.1:{port}\n")
        say("Open it and choose a role. From another machine, sign in as one of these:\n\n")
        for role, account in json.loads(settings.DEMO_FILE.read_text()).items():
            say(f"  {role:<12} {account['username']:<12} {account['password']}")
        say(f"\nThese, with API tokens, are in {settings.DEMO_FILE}. Stop with Ctrl-C.")
        self.stdout.flush()


def _serve(main: socket.socket, phone: socket.socket) -> None:
    from backend.config.asgi import application

    processes.prepare_to_serve()
    both = with_phone(application, phone_port=phone.getsockname()[1])
    with suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(both, **processes.SERVER_OPTIONS)).run([main, phone])
