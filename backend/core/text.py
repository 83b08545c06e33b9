import re
from collections.abc import Iterable

# Overrides, embeddings and isolates. Unclosed, they turn round whatever is printed after them.
DIRECTION_CONTROLS = re.compile("[\u202a-\u202e\u2066-\u2069]")


def without_direction_controls(text: str) -> str:
    return DIRECTION_CONTROLS.sub("", text)


def lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def united(*texts: str, without: Iterable[str] = ()) -> str:
    """Each line of these texts once, in order, less the lines of `without`.

    Lines that differ only in case, spacing or a final full stop count as the same.
    """
    kept: dict[str, str] = {}
    for line in (line for text in texts for line in lines_of(text)):
        kept.setdefault(_line_key(line), line)
    dropped = {_line_key(line) for text in without for line in lines_of(text)}
    return "\n".join(line for key, line in kept.items() if key not in dropped)


def _line_key(line: str) -> str:
    return " ".join(line.casefold().split()).rstrip(".")
