from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from django.conf import settings
from django.core.files import File
from storages.backends.s3 import S3Storage


class CachedS3Storage(S3Storage):
    """A viewer asks for one scan's slices hundreds of times, so a job's archive is fetched once.

    Stored files never change. Each node deletes its copies when their job is erased, or once old.
    """

    max_memory_size = 16 * 1024**2  # Any more of an open file goes to disk.

    def _open(self, name: str, mode: str = "rb") -> Any:
        if not name.startswith("jobs/"):
            return super()._open(name, mode)
        copy = settings.SCRATCH_DIR / name.replace("/", "_")
        if not copy.exists():
            with super()._open(name, mode) as stored:
                with NamedTemporaryFile(dir=settings.SCRATCH_DIR, delete=False) as draft:
                    stored.obj.download_fileobj(draft)
                Path(draft.name).replace(copy)
        return File(copy.open("rb"))
