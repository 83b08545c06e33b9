"""All that the analysis can say, as stable codes. Store and compare a code; show its sentence.

The sentences are English, and double as translation keys for callers that have a catalogue.
"""

from enum import StrEnum
from typing import Self


class Coded(StrEnum):
    """An enum whose value is a code, and whose `sentence` says it in English."""

    sentence: str

    def __new__(cls, code: str, sentence: str = "") -> Self:
        member = str.__new__(cls, code)
        member._value_, member.sentence = code, sentence
        return member


def sentence(text: str) -> str:
    """Mark a message for translation catalogues."""
    return text
