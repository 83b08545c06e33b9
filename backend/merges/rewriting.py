"""Overwrite fields so that it can be taken back, without losing what was changed in between."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.apps import apps
from django.db import models

from backend.core.models import Record
from backend.core.text import united
from backend.patients.allergies import united_allergies
from backend.patients.models import Merge

Rewritten = dict[str, list[Any]]  # By field, its value before and after


def rewrite(record: Record, values: dict[str, Any]) -> Rewritten:
    rewritten = {
        name: [_storable(getattr(record, name)), _storable(value)] for name, value in values.items()
    }
    record.update(**values)
    return rewritten


def restore(record: Record, rewritten: Rewritten) -> None:
    """Take back what `rewrite` did, and keep whatever has been changed since."""
    for name, values in rewritten.items():
        field: Any = record._meta.get_field(name)
        (before, merged), now = map(field.to_python, values), getattr(record, name)
        if now == merged:
            record.update(**{name: before})
        elif isinstance(field, models.TextField):
            added, removed = united(now, without=[merged]), united(merged, without=[now])
            text = united(before, added, without=[removed])
            record.update(**{name: united_allergies(text) if name == "allergies" else text})


def rewrite_other(merge: Merge, record: Record, **values: Any) -> None:
    """Change a record, and note its earlier values on the merge, for an undo.

    The kept chart and the host of a folded episode have notes of their own, in `Merge.rewritten`
    and `Merge.folded`.
    """
    if changed := {name: value for name, value in values.items() if value != getattr(record, name)}:
        noted = {
            "model": record._meta.label,
            "pk": record.pk,
            "rewritten": rewrite(record, changed),
        }
        merge.update(others=[*merge.others, noted])


def rewritten_others(merge: Merge) -> Iterator[tuple[Any, Rewritten]]:
    """The last first, each as it is now."""
    for noted in reversed(merge.others):
        yield apps.get_model(noted["model"]).objects.get(pk=noted["pk"]), noted["rewritten"]


def _storable(value: Any) -> Any:
    """Django's JSON would drop the microseconds of a time."""
    return value.isoformat() if isinstance(value, datetime) else value
