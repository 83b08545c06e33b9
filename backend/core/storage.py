import os
from pathlib import Path
from typing import IO, Any

from django.core.files.storage import FileSystemStorage, default_storage

from backend.core.errors import is_outage
from backend.core.models import Trash


class DurableStorage(FileSystemStorage):
    """Flushes each file to the disk, since a database row is about to point to it."""

    def _save(self, name: str, content: Any) -> str:
        saved: str = super()._save(name, content)  # type: ignore[misc]
        path = Path(self.path(saved))
        for part in (path, *path.parents[:2]):  # A new file's folders must be flushed too.
            sync_to_disk(part)
        return saved


class Lost(Exception):  # noqa: N818 - it says what has happened
    """A file that a record points to is not in the store."""


def open_stored(stored: Any) -> IO[bytes]:
    """Open a stored file by its name or its field. Raises `Lost` if it is missing.

    A field's own `open` would reopen a local copy, which may have been deleted.
    """
    try:
        return default_storage.open(str(stored))
    except FileNotFoundError as error:
        raise Lost(str(stored)) from error


def is_lost(stored: Any) -> bool:
    """False while the store is away, so that a page can still show what the database has."""
    try:
        return not default_storage.exists(str(stored))
    except Exception as error:
        if is_outage(error):
            return False
        raise


def sync_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def discard(*names: str) -> None:
    """Have these files deleted, if the transaction commits. A name ending in / is a folder."""
    Trash.objects.bulk_create(Trash(name=name) for name in names)
