"""Read a resource that a client has sent. What has the wrong shape is refused by its path."""

import re
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.utils import timezone
from rest_framework.exceptions import APIException, ParseError

from backend.core.text import without_direction_controls
from backend.core.wall_clock import CLOCKS_DIFFER_BY

MOST_ITEMS = 50


class Unprocessable(APIException):
    status_code = 422


class Ambiguous(APIException):
    status_code = 412


@dataclass(frozen=True)
class Given:
    """An element, which may be absent."""

    value: Any
    path: str

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, name: str) -> "Given":
        return Given(self._as(dict, "an object", {}).get(name), f"{self.path}.{name}")

    @property
    def items(self) -> list["Given"]:
        items = self._as(list, "a list", [])
        if len(items) > MOST_ITEMS:
            raise ParseError(f"{self.path} may have {MOST_ITEMS} items.")
        return [Given(item, self.path) for item in items]

    @property
    def first(self) -> "Given":
        return next(iter(self.items), Given(None, self.path))

    @property
    def text(self) -> str:
        storable = re.sub("[\0\ud800-\udfff]", "", self._as(str, "a string", ""))
        return without_direction_controls(storable).strip()

    @property
    def flag(self) -> bool | None:
        return self._as(bool, "true or false", None)

    @property
    def number(self) -> Decimal | None:
        value = self._as((int, float), "a number", None)
        if isinstance(value, bool) or (self and not abs(value) < 1e9):
            raise ParseError(f"{self.path} must be a number under a thousand million.")
        return None if value is None else Decimal(str(value))

    @property
    def codes(self) -> list[tuple[str, str]]:
        """The system and code of each coding in a CodeableConcept."""
        return [(one["system"].text, one["code"].text) for one in self["coding"].items]

    @property
    def words(self) -> str:
        """A CodeableConcept's text, or else its first coding's display."""
        return self["text"].text or self["coding"].first["display"].text

    def past_moment(self, *, needs_time: bool = True) -> datetime | None:
        """A time that is not in the future. With no offset, it is in the user's facility's zone."""
        if not (text := self.text):
            return None
        try:
            moment, now = datetime.fromisoformat(text), timezone.now()
            if moment.year < 1900 or (needs_time and "T" not in text):
                raise ValueError(text)
        except ValueError:
            raise ParseError(f"Write {self.path} as 2021-03-14T09:30:00+01:00.") from None
        moment = moment if moment.tzinfo else timezone.make_aware(moment)
        if moment > now + CLOCKS_DIFFER_BY:
            raise Unprocessable(f"{self.path} is in the future.")
        return moment

    def _as(self, kind: Any, name: str, default: Any) -> Any:
        if self and not isinstance(self.value, kind):
            raise ParseError(f"{self.path} must be {name}.")
        return self.value if self else default


def resource_given(body: Any, kind: str) -> Given:
    if (given := Given(body, kind))["resourceType"].text != kind:
        raise ParseError(f"Send a resource of the type {kind}.")
    if given["modifierExtension"]:
        raise Unprocessable("No modifier extension is understood.")
    return given
