"""What reading hands to the analysis, whichever format it came from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from inference.messages import Limit, Refusal
from inference.volume import Volume

if TYPE_CHECKING:
    from inference.reading.dicom_headers import Header


@dataclass(frozen=True)
class Identity:
    """Whom the files say they show. Any part may be missing."""

    patient_id: str = ""
    name: str = ""  # In DICOM's form, Family^Given
    birth_date: date | None = None
    sex: str = ""
    age_years: int | None = None
    issuer: str = ""  # Of the id


def only_patient(people: list[Identity]) -> Identity:
    """The fullest. A blank field contradicts nothing, but two values in one field are refused."""
    for part in ("patient_id", "name", "birth_date"):
        by_value = {_plain(getattr(p, part)): p for p in people if getattr(p, part)}
        if len(by_value) > 1:
            first, second, *_ = (
                " ".join(
                    str(v) for v in (p.name.replace("^", " "), p.patient_id, p.birth_date) if v
                )
                for p in by_value.values()
            )
            raise Refusal(
                "The files show more than one patient: %(first)s and %(second)s. "
                "Send each patient's scan by itself.",
                first=first,
                second=second,
            )
    return max(people, key=lambda p: sum(map(bool, vars(p).values())), default=Identity())


def _plain(value: object) -> str:
    return " ".join(str(value).replace("^", " ").casefold().split())


def age_on(day: date, born: date) -> int:
    return day.year - born.year - ((day.month, day.day) < (born.month, born.day))


@dataclass(frozen=True)
class Picture:
    name: str
    grey: NDArray[np.number]


@dataclass(frozen=True)
class Series:
    """One set of images that could be analysed. Its pixels are decoded only by `load`."""

    format: str
    description: str
    files: tuple[str, ...]
    load: Callable[[], Volume | list[Picture]]
    is_volume: bool = True
    slices: int = 0  # Known only for DICOM
    uid: str = ""
    scanner: str = ""
    acquired_at: datetime | None = None  # The scanner's local time, with its offset if it gave one
    limits: tuple[Limit, ...] = ()


@dataclass(frozen=True)
class Source:
    """Everything in an upload: the series worth trying, best first, and what was left out."""

    candidates: list[Series]
    identity: Identity = Identity()
    skipped: dict[str, str] = field(default_factory=dict)  # File name to reason
    headers: list["Header"] = field(default_factory=list)  # Of every DICOM file
