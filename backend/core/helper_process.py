"""Run work that needs a whole scan in memory, or decodes one, outside the web process."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar

from django.conf import settings
from loky import get_reusable_executor

from backend.core.storage import open_stored

T = TypeVar("T")

PROCESSES, IDLE_SECONDS = 2, 120


def in_helper_process(function: Callable[..., T], *arguments: Any) -> T:
    """Call `function`, which must not need Django. Raises `TimeoutError` after `JOB_SECONDS`.

    The process starts when it is needed, and ends when idle.
    """
    processes = get_reusable_executor(PROCESSES, timeout=IDLE_SECONDS)
    try:
        result: T = processes.submit(function, *arguments).result(settings.JOB_SECONDS)
    except TimeoutError:
        processes.shutdown(wait=False, kill_workers=True)
        raise
    return result


@contextmanager
def on_disk(stored: Any) -> Iterator[Path]:
    """A copy of a file field's content, which may be on S3."""
    with (
        open_stored(stored) as source,
        NamedTemporaryFile(dir=settings.SCRATCH_DIR) as copy,
    ):
        shutil.copyfileobj(source, copy)
        copy.flush()
        yield Path(copy.name)
