"""Make a POST safe to repeat. The key is an `Idempotency-Key` header, or a form's hidden field."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from typing import Any

from django.apps import apps
from django.core.exceptions import BadRequest
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import salted_hmac

from backend.core.errors import KeyReused
from backend.core.models import Receipt, Record

HEADER, FIELD = "Idempotency-Key", "idempotency_key"
LONGEST_KEY = 255
KEPT_FOR = timedelta(hours=48)
KEPT_FOR_A_PAGE = timedelta(days=31)  # Longer than an outbox may hold an entry


@dataclass
class Attempt:
    receipt: Receipt
    is_repeat: bool = False
    has_succeeded: bool = False

    def succeed(self, result: object, next_url: str = "") -> None:
        self.has_succeeded, self.receipt.next_url = True, next_url
        if isinstance(result, Record):
            self.receipt.result_model, self.receipt.result_id = result._meta.label, result.pk

    def earlier_result(self, user: Any) -> Record | None:
        """What the first attempt made, as it is now. None if staff may no longer see it."""
        if not self.receipt.result_model:
            return None
        model = apps.get_model(self.receipt.result_model)
        records = model.visible_to(user) if user.is_staff else model.objects.all()
        found: Record | None = records.filter(pk=self.receipt.result_id).first()
        return found


@contextmanager
def attempting(request: Any, body: object) -> Iterator[Attempt]:
    """Unless the attempt `is_repeat`, make the change inside this block and call `succeed`.

    The receipt is in the change's own transaction, so a repeat sent meanwhile waits for it.
    Raises `KeyReused` if the key was for another path or body.
    """
    key = request.headers.get(HEADER) or request.POST.get(FIELD)
    if not key:
        yield Attempt(Receipt())
        return
    if len(key) > LONGEST_KEY or not key.isprintable():
        raise BadRequest(f"An {HEADER} has up to {LONGEST_KEY} printable characters.")
    # The digest is an HMAC, since a body can hold a password.
    asked = json.dumps([request.path, body, *map(_digest, request.FILES.values())], sort_keys=True)
    digest = salted_hmac("receipt", asked, algorithm="sha256").hexdigest()
    with transaction.atomic():
        _expired().filter(user_id=request.user.pk, key=key).delete()
        receipt, is_new = Receipt.objects.get_or_create(
            user_id=request.user.pk, key=key, defaults={"digest": digest}
        )
        if receipt.digest != digest:
            raise KeyReused
        yield (attempt := Attempt(receipt, is_repeat=not is_new))
        if attempt.has_succeeded:
            receipt.save()
        elif is_new:
            receipt.delete()


def forget_old_receipts() -> None:
    _expired().delete()


def _digest(file: Any) -> str:
    digest = sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    return digest.hexdigest()


def _expired() -> Any:
    now = timezone.now()
    old = Receipt.objects.filter(created_at__lt=now - KEPT_FOR)
    return old.filter(Q(next_url="") | Q(created_at__lt=now - KEPT_FOR_A_PAGE))
