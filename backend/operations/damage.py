"""Find the files that records point to, and that the store no longer has."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.apps import apps
from django.core.files.storage import default_storage
from django.db.models import FileField, QuerySet

from backend.operations.models import LostFile

BATCH = 100  # Files at each turn of the patrol
THREADS = 8

_unchecked: Iterator[list[str]] = iter(())


def patrol() -> None:
    """Check some files that are known to be lost, and the next `BATCH` or so of all files."""
    global _unchecked
    names = list(LostFile.objects.order_by("?").values_list("name", flat=True)[:BATCH])
    seen = len(names)
    for batch in _unchecked:
        names += batch
        if len(names) - seen >= BATCH:
            break
    else:
        _unchecked = _batches()
    _look_for(names)


def all_lost_files() -> list[str]:
    """Check every stored file now, and return the names of those that are missing."""
    _look_for(LostFile.objects.values_list("name", flat=True))
    for batch in _batches():
        _look_for(batch)
    return sorted(LostFile.objects.values_list("name", flat=True))


def note_lost(names: Iterable[str]) -> None:
    LostFile.objects.bulk_create(map(LostFile, names), ignore_conflicts=True)


def _look_for(names: Iterable[str]) -> None:
    names = set(names)
    with ThreadPoolExecutor(THREADS) as pool:
        found = pool.map(default_storage.exists, names)
        absent = {name for name, is_there in zip(names, found, strict=True) if not is_there}
    # A file that was deleted on purpose has no record any more, and so is not lost.
    lost = {
        name
        for rows, field in (_file_columns() if absent else ())
        for name in rows.filter(**{f"{field}__in": absent}).values_list(field, flat=True)
    }
    if mended := LostFile.objects.filter(name__in=names - lost):
        mended.delete()
    if lost:
        note_lost(lost)


def _batches() -> Iterator[list[str]]:
    for rows, field in _file_columns():
        ordered = rows.exclude(**{field: ""}).order_by("pk").values_list("pk", field)
        batch = list(ordered[:BATCH])
        while batch:
            yield [name for _pk, name in batch]
            batch = list(ordered.filter(pk__gt=batch[-1][0])[:BATCH])


def _file_columns() -> Iterator[tuple[QuerySet[Any], str]]:
    for model in apps.get_models():
        for field in model._meta.concrete_fields:
            if isinstance(field, FileField):
                yield model._base_manager.all(), field.name
