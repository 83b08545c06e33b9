import sys
from typing import Any

from django.contrib.auth.management.commands import createsuperuser
from django.core.management.base import CommandError

from backend.config import processes


class Command(createsuperuser.Command):
    help = "Make an administrator, and the database too if this is the first run."
    requires_migrations_checks = False

    def handle(self, *args: Any, **options: Any) -> None:
        if options["interactive"] and not sys.stdin.isatty():  # Django would exit with 0.
            raise CommandError(
                "There is no terminal to ask in. "
                "Set DJANGO_SUPERUSER_PASSWORD, and give --noinput --username NAME."
            )
        processes.migrate()
        super().handle(*args, **options)
