import os
from pathlib import Path
from typing import IO, Any

from django.core.files.storage import FileSystemStorage, default_storage

from backend.core.models import Trash


class DurableStorage(FileSystemStorage):
    """Saves a file all the way to the disk, since a database row is about to vouch for it."""

    def _save(self, name: str, content: Any) -> str:
        saved: str = super()._save(name, content)  # type: ignore[misc]
        path = Path(self.path(saved))
        for part in (path, *path.parents[:2]):  # A new name is safe only once its folder is.
            sync_to_disk(part)
        return saved


def reading(stored: Any) -> IO[bytes]:
    """A file field's content. The field's own `open` would go back to a copy that may be gone."""
    return default_storage.open(stored.name)


def sync_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def discard(*names: str) -> None:
    """Have these files deleted, if the transaction commits. A name ending in / is a folder."""
    Trash.objects.bulk_create(Trash(name=name) for name in names)
