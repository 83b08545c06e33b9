"""Parse an HL7 message, allowing for senders' common mistakes. It imports no Django.

python-hl7 splits it. Escapes are undone here, since that library writes a field with a bad one to
the log, and takes hexadecimal bytes as Latin-1 whatever the character set.
"""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from enum import Enum
from typing import Any

import hl7

MOST_DELIMITERS = 100_000  # About 4,000 results
USUAL_CHARACTER_SET = "8859/1"
NULL = '""'  # Says that a value is gone. An empty field says nothing.
# Table 0211, and what is written in its place, without punctuation.
CODECS = {
    **dict.fromkeys(("88591", "ISO88591", "ISOIR100", "WINDOWS1252", "CP1252"), "cp1252"),
    **{f"{iso}8859{n}": f"iso8859_{n}" for n in (*range(2, 10), 15) for iso in ("", "ISO")},
    **{f"{name}{n}": f"cp{n}" for n in (1250, 1251, 1256) for name in ("WINDOWS", "CP")},
    **dict.fromkeys(("UNICODEUTF8", "UNICODE", "UTF8", "ISOIR192", "ASCII", "ISOIR6"), "utf-8"),
    **dict.fromkeys(("ISOIR87", "ISOIR159"), "iso2022_jp_ext"),
    "ISOIR14": "shift_jis",
    "GB180302000": "gb18030",
    "KSX1001": "cp949",
    "BIG5": "cp950",
}
MANY_BYTES = ("iso2022_jp_ext", "shift_jis", "gb18030", "cp949", "cp950")
HEADER = re.compile(r"MSH([!-/:-@\[-`{-~]{5})#?(?=[!-/:-@\[-`{-~])")
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
STAMP = re.compile(
    r"([0-9]{4}(?:[0-9]{2}){0,5})(?:\.[0-9]{1,9})?(?:([+-])([01][0-9]):?([0-5][0-9])|(Z))?"
)


class Fault(Enum):
    """Why a message is rejected: its code in table 0357, and the words that its sender gets."""

    NOT_HL7 = "100", "It does not begin with a valid MSH segment."
    BATCH = "100", "Send one message in each block."
    NO_PATIENT = "100", "It has no PID segment."
    CHARACTERS = "102", "Its bytes are not in a character set that is known here. See MSH-18."
    TOO_LARGE = "102", "It is too large."
    UNKNOWN_SENDER = "103", "No system with this MSH-3 and MSH-4 may call from here, in this way."
    TYPE = "200", "Only ADT and ORU messages are taken."
    NOT_PRODUCTION = "202", "Only production messages are taken. See MSH-11."
    VERSION = "203", "Only version 2 is taken."


class Rejected(Exception):  # noqa: N818 - the standard's word
    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.name)
        self.fault = fault


@dataclass(frozen=True)
class Stamp:
    """A date or a time, as exact as it was written. With no offset, it has no zone."""

    shown: datetime
    digits: int

    @property
    def has_day(self) -> bool:
        return self.digits >= 8

    @property
    def has_hour(self) -> bool:
        return self.digits >= 10


@dataclass(frozen=True)
class Value:
    """One repeat of a field."""

    message: "Message"
    tree: Any

    def __call__(self, component: int = 1, subcomponent: int = 1) -> str:
        found = self.tree
        for number in (component, subcomponent):
            parts = [found] if isinstance(found, str) else found
            found = parts[number - 1] if number <= len(parts) else ""
        return "" if found == NULL else self.message.unescaped(found)

    @property
    def whole(self) -> str:
        """For text whose sender did not escape its delimiters, such as the unit 10^9/L."""
        return "" if str(self.tree) == NULL else self.message.unescaped(str(self.tree))


@dataclass(frozen=True)
class Segment:
    message: "Message"
    line: str
    fields: Any

    @property
    def name(self) -> str:
        return self.line[:3]

    def __call__(self, field: int, component: int = 1, subcomponent: int = 1) -> str:
        """A component of the field's first repeat, or "" if there is none."""
        return self.first(field)(component, subcomponent)

    def first(self, field: int) -> Value:
        return Value(self.message, self.fields[field][0] if field < len(self.fields) else "")

    def repeats(self, field: int) -> list[Value]:
        trees = self.fields[field] if field < len(self.fields) else ()
        return [Value(self.message, tree) for tree in trees]

    def clears(self, field: int) -> bool:
        return str(self.first(field).tree).startswith(NULL)


class Message:
    def __init__(self, text: str, usual: str = USUAL_CHARACTER_SET) -> None:
        """Raises `Rejected`. `usual` is the character set of a message that names none."""
        ends = "\r" if "\r" in text.strip() else "[\r\n]"
        lines = [one for line in re.split(ends, text.replace("\0", "")) if (one := line.strip())]
        header = HEADER.match(lines[0]) if lines else None
        if not header or len(set(header[1])) < 5 or lines[0][header.end()] != header[1][0]:
            raise Rejected(Fault.NOT_HL7)
        self.delimiters, bar, escape = header[1], header[1][0], header[1][3]
        if sum(map(text.count, self.delimiters)) + len(lines) > MOST_DELIMITERS:
            raise Rejected(Fault.TOO_LARGE)
        lines = [line for line in lines if line[3:4] == bar]
        if any(line.startswith(("MSH", "BHS", "FHS")) for line in lines[1:]):
            raise Rejected(Fault.BATCH)
        parsed = hl7.parse("\r".join(lines))
        self.segments = [Segment(self, *pair) for pair in zip(lines, parsed, strict=True)]
        self.header = self.segments[0]
        self._usual = usual
        self._codec = _codec_in(lines[0]) or CODECS[_without_punctuation(usual)]
        self._escapes = re.compile(
            "{0}([FSTREHN]|[XZCM][0-9A-Za-z]*|\\.[a-z]{{2}} ?[+-]?[0-9]*){0}".format(
                re.escape(escape)
            )
        )

    @classmethod
    def from_bytes(cls, block: bytes, usual: str = USUAL_CHARACTER_SET) -> "Message":
        block = block.removeprefix(b"\xef\xbb\xbf").lstrip()
        named = _codec_in(re.split(b"[\r\n]", block, maxsplit=1)[0].decode("latin-1"))
        usual_codec = CODECS[_without_punctuation(usual)]
        codec = usual_codec if named in ("", "utf-8") else named
        text = (named == "utf-8" and _decoded(block, named)) or _decoded(block, codec)
        if text is None:
            raise Rejected(Fault.CHARACTERS)
        message = cls(text, usual)
        if message.header(18) and not named and not block.isascii():
            raise Rejected(Fault.CHARACTERS)
        return message

    @property
    def kind(self) -> str:
        return self.header(9).upper()

    @property
    def event(self) -> str:
        return (self.header(9, 2) or self.first("EVN")(1)).upper()

    @property
    def text(self) -> str:
        return "".join(f"{segment.line}\r" for segment in self.segments)

    def all(self, name: str) -> list[Segment]:
        return [segment for segment in self.segments if segment.name == name]

    def first(self, name: str) -> Segment:
        """The first segment with this name, or an empty one if there is none."""
        return next(iter(self.all(name)), Segment(self, name, ()))

    def by_patient(self) -> Iterator["Message"]:
        """One message for each PID, so that no patient is given another's results."""
        starts = [n for n, segment in enumerate(self.segments) if segment.name == "PID"]
        if len(starts) == 1:
            yield self
            return
        shared = [self.header, *self.all("EVN")[:1]]
        for start, end in zip(starts, [*starts[1:], None], strict=False):
            lines = (one.line for one in (*shared, *self.segments[start:end]))
            yield Message("\r".join(lines), self._usual)

    def unescaped(self, text: str) -> str:
        """Anything that is not a valid escape stays as it is, such as a backslash in a path."""
        plain = CONTROLS.sub("", self._escapes.sub(self._meaning, text))
        return unicodedata.normalize("NFC", plain).strip()

    def _meaning(self, escape: re.Match[str]) -> str:
        code = escape[1]
        if code in "FSRET":
            return self.delimiters["FSRET".index(code)]
        if code[0] == "X":
            with suppress(ValueError):
                text = _decoded(bytes.fromhex(code[1:]), self._codec) or "\ufffd"
                return re.sub("\r\n?", "\n", text)
            return escape[0]
        return {".br": "\n", ".sp": "\n", ".ce": "\n", ".sk": " "}.get(code[:3], "")


def stamp(text: str) -> Stamp | None:
    """Parse an HL7 date or time. None unless it is a real one."""
    if not (match := STAMP.fullmatch(text)):
        return None
    digits = match[1]
    while len(digits) in (6, 8) and digits.endswith("00"):  # 19700000 is a year alone.
        digits = digits[:-2]
    zone = None
    if match[2] or match[5]:
        offset = timedelta(hours=int(match[3] or 0), minutes=int(match[4] or 0))
        zone = timezone(-offset if match[2] == "-" else offset)
    padded = digits + "0101000000"[len(digits) - 4 :]
    year, (month, day, hour, minute, second) = (
        int(padded[:4]),
        map(int, re.findall("..", padded[4:])),
    )
    is_midnight = (hour, minute, second) == (24, 0, 0)
    try:
        shown = datetime(year, month, day, 0 if is_midnight else hour, minute, second, tzinfo=zone)
    except ValueError:
        return None
    return Stamp(shown + timedelta(days=is_midnight), len(digits)) if 1850 < year < 3000 else None


def _without_punctuation(name: str) -> str:
    return re.sub("[^A-Z0-9]", "", name.upper())


def _codec_in(header: str) -> str:
    """The codec that MSH-18 names, or "".

    Later fields are tried too: a two-byte character can contain the byte for "|", which shifts the
    fields after it.
    """
    bar, repeat = header[3:4] or "|", header[5:6] or "~"
    names = (name for field in header.split(bar, 30)[17:30] for name in field.split(repeat, 5))
    codecs = [CODECS[name] for name in map(_without_punctuation, names) if name in CODECS]
    return next((codec for codec in codecs if codec != "utf-8"), codecs[0] if codecs else "")


def _decoded(content: bytes, codec: str) -> str | None:
    """None if it cannot be decoded.

    UTF-8 is tried before a single-byte codec, since other text is almost never valid UTF-8.
    """
    for tried in (codec, "utf-8") if codec in MANY_BYTES else ("utf-8", codec):
        with suppress(UnicodeError):
            return content.decode(tried)
    return None
