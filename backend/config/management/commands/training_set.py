from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from backend.analytics.training_set import export_training_set


class Command(BaseCommand):
    help = "Write signed scans and their masks as a de-identified training set, split by patient."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, metavar="DIR", help="one that does not exist yet")

    def handle(self, *, folder: Path, **_: Any) -> None:
        try:
            counts = export_training_set(folder)
        except OSError as error:
            raise CommandError(error) from error
        self.stdout.write(f"{counts['train']} scans to train on and {counts['test']} to test on.")
