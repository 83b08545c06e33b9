from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import Error

from backend.operations.backup import back_up, earlier_of
from backend.operations.damage import note_lost


class Command(BaseCommand):
    help = "Write the database and the files to one zip, as they were at one moment."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *, file: Path, **_: Any) -> None:
        try:
            summary = back_up(file)
        except OSError as error:
            raise CommandError(f"No backup was made: {error}") from error
        self.stdout.write(
            f"{file} holds {summary}, and the secret key. Keep it as safe as the charts."
        )
        if summary.missing:
            lines = ["These files are missing from the store, and so from the backup:"]
            lines += summary.missing
            if earlier_of(file).exists():
                lines.append(f"An earlier backup, which may have them, is {earlier_of(file)}.")
            with suppress(Error):  # A database from before the upgrade has no place for them.
                note_lost(summary.missing)
            raise CommandError("\n".join(lines))
