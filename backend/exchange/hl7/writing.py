"""Write segments and acknowledgements. It imports no Django."""

import re
from datetime import datetime
from uuid import uuid4

from backend.exchange.hl7.reading import CONTROLS, Fault, Message

APPLICATION, VERSION, CHARACTER_SET = "LUNGLINE", "2.5.1", "UNICODE UTF-8"
ESCAPES = {
    ord(sign): f"\\{code}\\" for sign, code in zip("|^~&\\\n", [*"FSRTE", ".br"], strict=True)
}

Field = str | tuple[str, ...] | list[tuple[str, ...]]  # Text, components, or repeats of those


def segment(name: str, fields: dict[int, Field]) -> str:
    """Write a segment from its fields, which are keyed by their numbers."""
    start, first = ("MSH|^~\\&", 3) if name == "MSH" else (name, 1)
    written = (_field(fields.get(number, "")) for number in range(first, max(fields) + 1))
    return "|".join([start, *written]).rstrip("|") + "\r"


def moment(at: datetime | None) -> str:
    return f"{at:%Y%m%d%H%M%S%z}" if at else ""


def acknowledgement(message: Message | None, now: datetime, fault: Fault | None = None) -> bytes:
    """An ACK in the sender's own version: AA or AR, or CA or CR if MSH-15 asks for those."""

    def their(field: int) -> tuple[str, ...]:
        return tuple(message.header(field, n) if message else "" for n in (1, 2, 3))

    version = their(12)[0] if re.fullmatch(r"2(\.[0-9]){1,2}", their(12)[0]) else VERSION
    mode = "C" if their(15)[0] in ("AL", "ER" if fault else "SU") else "A"
    header: dict[int, Field] = {
        3: their(5) if any(their(5)) else APPLICATION,
        4: their(6),
        5: their(3),
        6: their(4),
        7: moment(now),
        9: ("ACK", their(9)[1], "ACK" if version > "2.3" else ""),
        10: uuid4().hex[:20],
        11: their(11)[0] or "P",
        12: version,
    }
    code, words = fault.value if fault else ("", "")
    body = segment("MSA", {1: mode + ("R" if fault else "A"), 2: their(10)[0], 3: words})
    if fault and version >= "2.5":
        body += segment("ERR", {3: (code, "", "HL70357"), 4: "E", 8: words})
    elif fault:
        body += segment("ERR", {1: ("", "", "", code)})
    if not (segment("MSH", header) + body).isascii():
        header[18] = CHARACTER_SET
    return (segment("MSH", header) + body).encode()


def _field(value: Field) -> str:
    if isinstance(value, list):
        return "~".join(map(_field, value))
    if isinstance(value, tuple):
        return "^".join(map(_field, value)).rstrip("^")
    return CONTROLS.sub("", value).translate(ESCAPES)
