"""Choices that work like Django's `TextChoices`, for the rules that must run without Django."""

from enum import EnumType, StrEnum
from typing import Any, Self


def gettext_noop(words: str) -> str:
    """Marks words for the catalogue. They are translated when they are shown."""
    return words


def translated(words: str) -> Any:
    """Lazily, in the reader's language. Only this call needs Django."""
    from django.utils.translation import gettext_lazy

    return gettext_lazy(words)


class ChoicesType(EnumType):
    @property
    def values(cls) -> list[str]:
        members: Any = cls
        return [member.value for member in members]

    @property
    def choices(cls) -> list[tuple[str, Any]]:
        members: Any = cls
        return [(member.value, member.label) for member in members]


class Choices(StrEnum, metaclass=ChoicesType):
    """Each member is a code, which is what is stored, and the English words for it."""

    words: str

    def __new__(cls, code: str, words: str = "") -> Self:
        member = str.__new__(cls, code)
        member._value_, member.words = code, words
        return member

    @property
    def label(self) -> Any:
        return translated(self.words)
