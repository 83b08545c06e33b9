"""What can happen to an episode, as types. Each app names its own in its `events` module."""

from dataclasses import dataclass
from typing import Any, ClassVar

from backend.core.models import Record

KINDS: dict[str, type["Happening"]] = {}  # By code


@dataclass(frozen=True, eq=False)
class Happening:
    """`code` is stored in the `Event` and in the audit trail, so it never changes."""

    subject: Record

    code: ClassVar[str]
    headline: ClassVar[Any] = ""  # For a timeline, with a placeholder for any of its `values`
    is_automatic: ClassVar[bool] = False  # Then whoever set it off is not named as its actor.

    def __init_subclass__(cls) -> None:
        if "code" in vars(cls):
            KINDS[cls.code] = cls

    def values(self) -> dict[str, Any]:
        """What is stored with it. `text` is for someone's own words."""
        return {}

    @classmethod
    def worded(cls, values: dict[str, Any]) -> str:
        return str(cls.headline) % values
