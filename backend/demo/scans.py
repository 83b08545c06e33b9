"""Find scans on disk, and send them in as an upload would."""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

from backend.accounts.models import User
from backend.core.downloads import BLOCK_BYTES, blocks_of
from backend.patients.models import Episode
from backend.scans.models import Upload
from backend.scans.uploads import MOST_CHUNK_BYTES, upload_append, upload_start
from inference import Refusal
from inference.reading.identity import Identity
from inference.reading.opening import open_scan


def find_scans(path: Path, say: Callable[[str], None]) -> Iterator[tuple[Path, Identity]]:
    """`path` itself if it is one patient's scan, or else each scan directly inside it."""
    try:
        yield path, _identity(path)
    except Refusal as whole:
        inside = sorted(path.iterdir()) if path.is_dir() else []
        scans = [
            p for p in inside if p.is_dir() or p.name.lower().endswith((".zip", ".nii", ".gz"))
        ]
        if not scans:
            say(f"Skipped {path.name}: {whole}")
        for scan in scans:
            try:
                yield scan, _identity(scan)
            except Refusal as refusal:
                say(f"Skipped {scan.name}: {refusal}")


def upload(actor: User, episode: Episode, path: Path) -> Upload:
    root = path if path.is_dir() else path.parent
    paths = sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path]
    files = [{"name": p.relative_to(root).as_posix(), "size": p.stat().st_size} for p in paths]
    started = upload_start(actor, episode, files=files)
    pending = bytearray()
    for block in (block for source in paths for block in blocks_of(source.open("rb"))):
        pending += block
        is_last = started.received + len(pending) == started.size
        if is_last or len(pending) > MOST_CHUNK_BYTES - BLOCK_BYTES:
            upload_append(actor, started, offset=started.received, data=bytes(pending))
            pending.clear()
    return started


def _identity(path: Path) -> Identity:
    with warnings.catch_warnings(action="ignore"), open_scan(path) as source:
        return source.identity
