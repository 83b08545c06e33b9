"""Write every record and file to one zip. The rows are plain JSON, so any database can take them.

manifest.json       the format, the migrations applied, and each other member's SHA-256
rows/APP.MODEL      a line of column names, then a line for each row
files/NAME          each stored file that a row points to
local/NAME          the secret key, and a demo's logins
"""

import fcntl
import hashlib
import json
import os
import threading
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.db import connection, connections, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import FileField, Model

from backend.core.downloads import blocks_of
from backend.core.storage import Lost, open_stored, sync_to_disk
from backend.operations.encryption import encrypting
from backend.operations.heartbeats import BACKUP, beat

FORMAT = 1
MANIFEST, SECRET_KEY = "manifest.json", "local/secret-key"
APPS_NOT_BACKED_UP = ("auth", "channels_lite", "contenttypes", "core", "operations", "sessions")


@dataclass
class Manifest:
    migrations: list[tuple[str, str]]
    format: int = FORMAT
    rows: dict[str, int] = field(default_factory=dict)
    sha256: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)  # Files that the store did not have

    def __str__(self) -> str:
        files = sum(name.startswith("files/") for name in self.sha256)
        lacking = f", without {len(self.missing):,} that were missing" if self.missing else ""
        return f"{sum(self.rows.values()):,} rows and {files:,} files{lacking}"


def lasting_models(migrations: list[tuple[str, str]]) -> dict[str, type[Model]]:
    """The models to back up, as these migrations left them, so that they match the tables."""
    state = MigrationLoader(None).project_state(migrations)
    models = state.apps.get_models(include_auto_created=True)
    lasting = (m for m in models if not (m._meta.proxy or m._meta.app_label in APPS_NOT_BACKED_UP))
    return {model._meta.label_lower: model for model in lasting}


def back_up(path: Path, recipients: list[Any]) -> Manifest:
    """The file appears, or replaces an earlier one, only once it is whole and on the disk.

    With `recipients`, it is encrypted to each of them.
    """
    manifest = Manifest(sorted(MigrationLoader(connection).applied_migrations))
    if not manifest.migrations:
        raise FileNotFoundError(f"There is no database in {settings.DATA_DIR}.")
    with _sole_writer(draft := path.with_name(f"{path.name}.partial")) as file:
        with (
            _holding_the_trash(),
            encrypting(file, recipients) if recipients else nullcontext(file) as plain,
            zipfile.ZipFile(plain, "w", compresslevel=1) as archive,
        ):
            _fill(archive, manifest)
        file.flush()
        sync_to_disk(draft)
        if manifest.missing and path.exists() and not earlier_of(path).exists():
            path.replace(earlier_of(path))
        sync_to_disk(draft.replace(path).parent)
    return manifest


@contextmanager
def _sole_writer(draft: Path) -> Iterator[IO[bytes]]:
    """An empty file that no other backup is writing. It is deleted if the block fails."""
    with os.fdopen(os.open(draft, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:

        def is_draft() -> bool:
            return draft.exists() and os.path.samestat(draft.stat(), os.fstat(file.fileno()))

        busy = OSError("another backup is writing to the same name.")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise busy from None
        if not is_draft():  # Another backup has just finished, and renamed the file we opened.
            raise busy
        file.truncate()
        try:
            yield file
        finally:
            if is_draft():
                draft.unlink()


def _fill(archive: zipfile.ZipFile, manifest: Manifest) -> None:
    def add(name: str, blocks: Iterable[bytes], method: int = zipfile.ZIP_STORED) -> None:
        archive.compression, digest = method, hashlib.sha256()
        with archive.open(name, "w", force_zip64=True) as member:
            for block in blocks:
                digest.update(block)
                member.write(block)
        manifest.sha256[name] = digest.hexdigest()

    files: set[str] = set()
    with _snapshot():
        for label, model in lasting_models(manifest.migrations).items():
            manifest.rows[label] = model._base_manager.count()
            add(f"rows/{label}", _lines(model, files), zipfile.ZIP_DEFLATED)
    for name in sorted(files - {""}):
        try:
            add(f"files/{name}", blocks_of(open_stored(name)))
        except Lost:
            manifest.missing.append(name)
    add(SECRET_KEY, [settings.SECRET_KEY.encode()])
    if settings.IS_DEMO:
        add(f"local/{settings.DEMO_FILE.name}", [settings.DEMO_FILE.read_bytes()])
    archive.writestr(MANIFEST, json.dumps(asdict(manifest)))


def earlier_of(path: Path) -> Path:
    """Where the previous backup is kept when a new one lacks files. It may be their only copy."""
    return path.with_name(f"{path.name}.before-damage")


def _lines(model: type[Model], files: set[str]) -> Iterator[bytes]:
    fields: Any = model._meta.concrete_fields
    columns = [one.attname for one in fields]
    yield json.dumps(columns).encode() + b"\n"
    for row in model._base_manager.order_by().values_list(*columns).iterator(500):
        files.update(v for one, v in zip(fields, row, strict=True) if isinstance(one, FileField))
        yield json.dumps(row, default=str).encode() + b"\n"


@contextmanager
def _snapshot() -> Iterator[None]:
    """Read the database as it is now, while others go on writing."""
    wrapper: Any = connections["default"]
    wrapper.ensure_connection()
    wrapper.transaction_mode = "DEFERRED"  # Our usual mode would take SQLite's write lock.
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield
    wrapper.close()


@contextmanager
def _holding_the_trash() -> Iterator[None]:
    """Keep the backup's heartbeat going, which stops `empty_trash` from deleting files."""
    done = threading.Event()

    def keep_beating() -> None:
        while not done.wait(10):
            beat(BACKUP)
        connections.close_all()

    beat(BACKUP)
    threading.Thread(target=keep_beating, daemon=True).start()
    try:
        yield
    finally:
        done.set()
