from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from django.conf import settings
from django.core.files import File
from storages.backends.s3 import S3Storage


class CachedS3Storage(S3Storage):
    """A viewer asks for one scan's slices hundreds of times, so a job's archive is fetched once.

    Stored files never change. Each node deletes its copies when their job is erased, or once old.
    """

    max_memory_size = 1024**2  # Any more of an open file goes to disk.
    # Parts are copied in memory, one for each thread. An upload's chunk goes in one request.
    transfer_config = TransferConfig(use_threads=False, multipart_threshold=16 * 1024**2)
    # Many servers other than Amazon's refuse, or store as content, the checksums that boto
    # otherwise adds to each upload.
    client_config = Config(
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        connect_timeout=5,
        retries={"mode": "standard"},
    )

    @cached_property
    def connection(self) -> Any:
        """One for all threads. Its client is safe to share, and each request has a new thread."""
        return super().connection

    def _open(self, name: str, mode: str = "rb") -> Any:
        if not name.startswith("jobs/"):
            return super()._open(name, mode)
        copy = settings.SCRATCH_DIR / name.replace("/", "_")
        if not copy.exists():
            with super()._open(name, mode) as stored:
                with NamedTemporaryFile(dir=settings.SCRATCH_DIR, delete=False) as draft:
                    stored.obj.download_fileobj(draft, Config=self.transfer_config)
                Path(draft.name).replace(copy)
        return File(copy.open("rb"))
