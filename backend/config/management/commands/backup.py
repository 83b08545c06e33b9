from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import Error

from backend.operations.backup import back_up, earlier_of
from backend.operations.damage import note_lost
from backend.operations.encryption import BadKey, recipients_from


class Command(BaseCommand):
    help = "Write the database and the files to one zip, as they were at one moment."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument(
            "--encrypt-to",
            action="append",
            default=[],
            metavar="PUBLIC_KEY",
            help="an age public key; give it again for each further one",
        )

    def handle(self, *, file: Path, encrypt_to: list[str], **_: Any) -> None:
        if file.suffix.lower() == ".age" and not encrypt_to:
            raise CommandError(
                f"{file} would not be encrypted. Give --encrypt-to, or another name."
            )
        try:
            summary = back_up(file, recipients_from(encrypt_to))
        except (OSError, BadKey) as error:
            raise CommandError(f"No backup was made: {error}") from error
        care = "It is encrypted." if encrypt_to else "Keep it as safe as the charts."
        self.stdout.write(f"{file} holds {summary}, and the secret key. {care}")
        if summary.missing:
            lines = ["These files are missing from the store, and so from the backup:"]
            lines += summary.missing
            if earlier_of(file).exists():
                lines.append(f"An earlier backup, which may have them, is {earlier_of(file)}.")
            with suppress(Error):  # A database from before the upgrade has no place for them.
                note_lost(summary.missing)
            raise CommandError("\n".join(lines))
