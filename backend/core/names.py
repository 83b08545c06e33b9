"""Names that only one record may have."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import QuerySet


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing or how their letters are encoded."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@contextmanager
def claiming_name(name: str, others: QuerySet[Any], refusal: str) -> Iterator[None]:
    """For a block that saves `name`. Raises `ValidationError` if one of `others` has it.

    Two people may save one name at the same moment. To refuse the second, the model needs a unique
    constraint, or the caller must hold a lock.
    """
    if name_key(name) in map(name_key, others.values_list("name", flat=True)):
        raise ValidationError({"name": refusal})
    try:
        with transaction.atomic():
            yield
    except IntegrityError:
        raise ValidationError({"name": refusal}) from None
