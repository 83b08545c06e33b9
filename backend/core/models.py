from typing import Any, Self
from uuid import UUID, uuid4

from django.db import models
from django.utils import timezone
from django.utils.formats import localize
from django.utils.text import capfirst, slugify
from django.utils.translation import gettext as _

from backend.core.errors import Overtaken

NOTE_LENGTH = 10_000


class Record(models.Model):
    """A row with a UUID. Nobody sees it unless its model overrides `visible_to`."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{type(self).__name__} {self.id}"  # Reaches logs, so it names no patient.

    @classmethod
    def visible_to(cls, user: Any) -> models.QuerySet[Self]:
        """The one rule that pages, the API, files and sockets all go by."""
        return cls._default_manager.none()

    @classmethod
    def collection(cls) -> str:
        """The first part of this model's URLs."""
        return slugify(str(cls._meta.verbose_name_plural))

    @classmethod
    def successor_of(cls, pk: UUID) -> UUID:
        """The record that has taken this one's place, as after a merge. Usually it is itself."""
        return pk

    @property
    def patient_pk(self) -> UUID | None:
        """Whom the record is about, for the audit trail."""
        return None

    def labelled(self, name: str) -> tuple[str, str]:
        """A field's label and value, as a person would read them."""
        field: Any = self._meta.get_field(name)
        value = dict(field.flatchoices).get(getattr(self, name), getattr(self, name))
        if isinstance(value, bool):
            value = _("Yes") if value else _("No")
        shown = "—" if value in (None, "") else str(localize(value))
        return capfirst(str(field.verbose_name)), shown

    def lock(self) -> None:
        """Reload, and lock the row until the transaction ends. New rows can still refer to it."""
        rows = type(self)._default_manager.select_for_update(no_key=True)
        self.refresh_from_db(from_queryset=rows)

    def forget_related(self) -> None:
        """The records that it points to, or that point to it, are read afresh when next used."""
        self._state.fields_cache.clear()

    def update(self, **values: Any) -> None:
        """Write these fields and no others."""
        for name, value in values.items():
            setattr(self, name, value)
        self.save(update_fields=values)


class Versioned(Record):
    """A record that two people may edit at once."""

    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        abstract = True

    def edit(self, version: int, **values: Any) -> None:
        """Raises `Conflict` unless `version` is still the one that the editor started from."""
        self.lock()
        if self.version != version:
            raise Overtaken
        self.update(**values, version=version + 1)


class Trash(Record):
    """A stored file that is to be deleted. It is a row, so that a crash cannot lose the request."""

    name = models.CharField(max_length=200)


class Receipt(Record):
    """Notes that a request with this `Idempotency-Key` succeeded, and its result. See `repeats`."""

    user_id = models.UUIDField()
    key = models.CharField(max_length=255)
    digest = models.CharField(max_length=64)  # Of the request
    result_model = models.CharField(max_length=60, blank=True)
    result_id = models.UUIDField(null=True)
    next_url = models.CharField(max_length=200, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user_id", "key"], name="receipt_once")]
        indexes = [models.Index(fields=["created_at"])]


def note(label: Any, *, blank: bool = True) -> "models.TextField[str, str]":
    return models.TextField(label, max_length=NOTE_LENGTH, blank=blank)
