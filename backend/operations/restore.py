"""Verify a backup, and load it."""

import hashlib
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model

from backend.accounts.models import User
from backend.operations import encryption, schema
from backend.operations.backup import FORMAT, MANIFEST, SECRET_KEY, Manifest, lasting_models
from inference.reading.files import BROKEN_STREAM


class BadBackup(Exception):  # noqa: N818 - an answer to the operator
    """Its message says why the backup cannot be restored here."""


@dataclass(frozen=True)
class Backup:
    archive: zipfile.ZipFile
    manifest: Manifest


@contextmanager
def verified(path: Path, key_file: Path | None) -> Iterator[Backup]:
    """Open a backup, and check every checksum. Raises `BadBackup` or `encryption.BadKey`."""
    with _decrypted(path, key_file) as file:
        try:
            archive = zipfile.ZipFile(file)
            stored = json.loads(archive.read(MANIFEST))
            migrations = [tuple(pair) for pair in stored["migrations"]]
            known = schema.all_migrations()
            if stored["format"] > FORMAT or any(one not in known for one in migrations):
                raise BadBackup("It is from a later release of Lungline. Upgrade first.")
            manifest = Manifest(**stored | {"migrations": migrations})
            for name, digest in manifest.sha256.items():
                with archive.open(name) as member:
                    if hashlib.file_digest(member, "sha256").hexdigest() != digest:  # type: ignore[call-overload]
                        raise BadBackup(f"It is damaged: {name} does not match its checksum.")
        except (*BROKEN_STREAM, KeyError, TypeError, ValueError) as error:
            raise BadBackup(f"It is damaged, or not a backup: {error}") from error
        yield Backup(archive, manifest)


@contextmanager
def _decrypted(path: Path, key_file: Path | None) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        if not file.peek().startswith(encryption.HEADER):
            yield file
            return
        if not key_file:
            raise BadBackup("It is encrypted. Give the file that holds its private key as --key.")
        with TemporaryFile(dir=settings.SCRATCH_DIR) as plain:
            encryption.decrypt(file, plain, key_file)
            yield plain


def restore(backup: Backup) -> None:
    """Load a backup into tables as they were when it was made. Migrate afterwards.

    Refuses a database that has users or is in use, and a different secret key. If it is cut short,
    it can be run again.
    """
    archive, manifest = backup.archive, backup.manifest
    if User._meta.db_table in connection.introspection.table_names() and User.objects.exists():
        raise BadBackup("This installation has data. Restore into a new data folder or database.")
    if _is_used_by_another_process():
        raise BadBackup("Another process is using this database. Stop every server and worker.")
    if settings.SECRET_KEY_IS_GIVEN and archive.read(SECRET_KEY).decode() != settings.SECRET_KEY:
        raise BadBackup(
            f"Set LUNGLINE_SECRET_KEY to the backup's {SECRET_KEY}. Slips depend on it."
        )

    if manifest.migrations == schema.all_migrations():
        schema.create_if_empty(connection)
    latest = list(dict(manifest.migrations).items())  # They are sorted, so each app's last wins.
    with schema.whole_steps(connection) as on_progress:
        MigrationExecutor(connection, on_progress).migrate(latest)
    for name in manifest.sha256:
        kind, _, own_name = name.partition("/")
        if kind == "files":
            default_storage.delete(own_name)
            with archive.open(name) as member:
                default_storage.save(own_name, File(member))
        elif kind == "local":
            (settings.DATA_DIR / Path(own_name).name).write_bytes(archive.read(name))

    models = lasting_models(manifest.migrations)
    with transaction.atomic(), connection.cursor() as cursor:
        for label, model in models.items():
            _load(model, archive.open(f"rows/{label}"))
            if model._base_manager.count() != manifest.rows[label]:
                raise BadBackup(f"The rows of {label} did not all arrive.")
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)


def _is_used_by_another_process() -> bool:
    """Asks PostgreSQL about all machines. The command has already checked this data folder."""
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
            "AND application_name LIKE 'lungline %' "
            "AND application_name <> current_setting('application_name')"
        )
        return cursor.fetchone() is not None


def _load(model: type[Model], lines: Iterator[bytes]) -> None:
    fields: Any = [model._meta.get_field(column) for column in json.loads(next(lines))]
    rows = (zip(fields, json.loads(line), strict=True) for line in lines)
    records = (model(**{one.attname: one.to_python(value) for one, value in row}) for row in rows)
    while batch := list(islice(records, 500)):
        model._base_manager.bulk_create(batch)
