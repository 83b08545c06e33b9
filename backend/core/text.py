import re
import unicodedata
from collections.abc import Iterable

# Letters that Unicode does not take apart into a base and an accent.
PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})  # noqa: RUF001


# Overrides, embeddings and isolates. Unclosed, they turn round whatever is printed after them.
DIRECTION_CONTROLS = re.compile("[\u202a-\u202e\u2066-\u2069]")


def without_direction_controls(text: str) -> str:
    return DIRECTION_CONTROLS.sub("", text)


def lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def united(*texts: str, without: Iterable[str] = ()) -> str:
    """Every line of these texts once, in order. Case and spacing do not make a line another."""
    kept: dict[str, str] = {}
    for line in (line for text in texts for line in lines_of(text)):
        kept.setdefault(_line_key(line), line)
    dropped = {_line_key(line) for text in without for line in lines_of(text)}
    return "\n".join(line for key, line in kept.items() if key not in dropped)


def _line_key(line: str) -> str:
    return " ".join(line.casefold().split()).rstrip(".")


def folded_words(text: str) -> list[str]:
    """The words without case, accents or apostrophes: "O'Núñez-Paz" gives onunez and paz."""
    letters = unicodedata.normalize("NFKD", re.sub("['\u2019\u00b4`]", "", text).casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.findall(r"[^\W_]+", plain.translate(PLAIN_LETTERS))
