import json
import threading
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import transaction

from backend.accounts.models import User
from backend.config import processes, worker
from backend.demo import cases, hospital, later


class Command(BaseCommand):
    help = "Serve a fictional hospital on this machine."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--scans", type=Path, metavar="DIR", help="a scan, or a folder of them")
        parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 inside a container")

    def handle(self, *, host: str, port: int, scans: Path | None, **_: Any) -> None:
        if scans and not scans.exists():
            raise CommandError(f"There is no file or folder at {scans}.")
        processes.migrate()
        accounts_file = settings.DEMO_FILE
        is_new = not User.objects.exists()
        if not (is_new or settings.IS_DEMO):
            raise CommandError(f"{settings.DATA_DIR} holds real data. Give another --data-dir.")
        settings.REQUIRE_TOTP = False  # Settings were read before this folder became a demo.

        with transaction.atomic():
            accounts = hospital.found() if is_new else json.loads(accounts_file.read_text())
            if scans:
                cases.admit_real_scans(scans, self.stdout.write)
            if is_new:
                accounts["patient"] = cases.admit_fictional_patients(phantoms=not scans)
                accounts["carer"] = later.admit_later_patients(phantoms=not scans)
                accounts_file.write_text(json.dumps(accounts, indent=2))

        self.stdout.write(f"\nA fictional hospital is at http://127.0.0.1:{port}\n\n")
        for role, account in accounts.items():
            self.stdout.write(f"  {role:<12} {account['username']:<12} {account['password']}")
        self.stdout.write(f"\nThese, with API tokens, are in {accounts_file}. Stop with Ctrl-C.")
        self.stdout.flush()
        worker.start()
        threading.Thread(target=later.sign_once_analysed, daemon=True).start()
        processes.serve(host, port)
