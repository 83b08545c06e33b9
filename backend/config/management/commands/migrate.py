from typing import Any

from django.core.management.commands import migrate
from django.db import connections

from backend.operations.schema import create_if_empty, whole_steps

# With any of these, less than the whole schema is wanted.
PARTIAL = ("app_label", "plan", "fake", "check_unapplied", "prune")


class Command(migrate.Command):
    """Also takes the short way to a new database's tables, and can be killed at any moment."""

    def handle(self, *arguments: Any, **options: Any) -> None:
        connection = connections[options["database"]]
        if not any(options[name] for name in PARTIAL):
            create_if_empty(connection)
        with whole_steps(connection) as self.on_progress:
            super().handle(*arguments, **options)

    def migration_progress_callback(
        self, action: str, migration: Any = None, fake: bool = False
    ) -> None:
        self.on_progress(action)
        super().migration_progress_callback(action, migration, fake)
