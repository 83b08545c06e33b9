"""Delete the files that no record needs any more."""

from contextlib import suppress
from uuid import UUID

from django.conf import settings
from django.core.files.storage import default_storage

from backend.core.models import Trash
from backend.operations.heartbeats import BACKUP, silent_seconds
from backend.scans.jobs import KINDS

BACKUP_OVER_AFTER_SECONDS = 300


def empty_trash() -> None:
    """Delete discarded files. It waits while a backup runs, which may still need them."""
    doomed = list(Trash.objects.all()[:10_000])
    if doomed and silent_seconds(BACKUP) > BACKUP_OVER_AFTER_SECONDS:
        for row in doomed:
            for name in _files(row.name):
                default_storage.delete(name)
            row.delete()


def drop_orphaned_copies() -> None:
    """A node keeps copies of the archives that it has read from S3. They go when their job does."""
    copies = {path: UUID(path.name.split("_")[1]) for path in settings.SCRATCH_DIR.glob("jobs_*")}
    jobs = (kind._default_manager.filter(pk__in=copies.values()) for kind in KINDS)
    living = {pk for rows in jobs for pk in rows.values_list("pk", flat=True)}
    for path, job in copies.items():
        if job not in living:
            path.unlink(missing_ok=True)


def _files(name: str) -> list[str]:
    if not name.endswith("/"):
        return [name]
    with suppress(FileNotFoundError):
        return [name + file for file in default_storage.listdir(name)[1]]
    return []
