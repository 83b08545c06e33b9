from typing import Any

from django.core.management.commands import migrate
from django.db import connections

from backend.operations.schema import create_if_empty

# With any of these, less than the whole schema is wanted.
PARTIAL = ("app_label", "plan", "fake", "check_unapplied", "prune")


class Command(migrate.Command):
    """Also takes the short way to a new database's tables."""

    def handle(self, *arguments: Any, **options: Any) -> None:
        if not any(options[name] for name in PARTIAL):
            create_if_empty(connections[options["database"]])
        super().handle(*arguments, **options)
