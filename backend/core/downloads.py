"""Answer with a file, whole or as it is made."""

import io
import zipfile
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import partial
from typing import IO, Any

from asgiref.sync import sync_to_async
from django.db import connection
from django.http import HttpResponse, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

CSV, ZIP = "text/csv; charset=utf-8", "application/zip"
BLOCK_BYTES = 1024**2


def download(content: bytes, media_type: str, name: str) -> HttpResponse:
    return HttpResponse(content, media_type, headers=_attachment(name))


def streamed(blocks: Iterator[bytes], media_type: str, name: str = "") -> StreamingHttpResponse:
    """Under ASGI, Django would gather a plain iterator into memory before sending any of it."""

    def next_block() -> bytes | None:
        block = next(blocks, None)
        if not connection.in_atomic_block:  # A slow download must not hold a pooled connection.
            connection.close()
        return block

    async def one_at_a_time() -> AsyncIterator[bytes]:
        while (block := await sync_to_async(next_block)()) is not None:
            yield block

    return StreamingHttpResponse(one_at_a_time(), media_type, headers=name and _attachment(name))


def blocks_of(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, BLOCK_BYTES), b"")


def zip_blocks(files: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
    """A zip of these names and contents, with no compression."""
    sink, now = _Sink(), timezone.localtime().timetuple()[:6]
    with zipfile.ZipFile(sink, "w") as archive:
        for name, blocks in files:
            with archive.open(zipfile.ZipInfo(name, now), "w", force_zip64=True) as member:
                for block in blocks:
                    member.write(block)
                    yield sink.drain()
    yield sink.drain()


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, data: Any) -> int:
        self._written.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        drained, self._written = b"".join(self._written), []
        return drained


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": str(content_disposition_header(True, name))}
