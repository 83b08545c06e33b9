"""Whom the files say they show."""

import re
from dataclasses import dataclass
from datetime import date

from inference.codes.refusals import Cause, Refusal

PLACEHOLDER = re.compile(
    r"(anon(ym[a-z]*)?|unknown|none|na|patient|test|id|[\W_0x])*", re.IGNORECASE
)


@dataclass(frozen=True)
class Identity:
    """Whom the files say they show. Any part may be missing."""

    patient_id: str = ""
    name: str = ""  # In DICOM's form, Family^Given
    birth_date: date | None = None
    sex: str = ""
    age_years: int | None = None
    issuer: str = ""  # Of the id

    @property
    def is_anonymous(self) -> bool:
        """Whether it has neither a real id, nor a real name with a birth date."""
        has_name = not PLACEHOLDER.fullmatch(self.name) and self.birth_date
        return bool(PLACEHOLDER.fullmatch(self.patient_id)) and not has_name


def only_patient(people: list[Identity]) -> Identity:
    """The most complete of these identities, which must all be one patient's.

    Raises `Refusal` if two differ in id, name or birth date. A blank field contradicts nothing.
    """
    for part in ("patient_id", "name", "birth_date"):
        by_value = {_plain(getattr(p, part)): p for p in people if getattr(p, part)}
        if len(by_value) > 1:
            first, second, *_ = (
                " ".join(
                    str(v) for v in (p.name.replace("^", " "), p.patient_id, p.birth_date) if v
                )
                for p in by_value.values()
            )
            raise Refusal(Cause.TWO_PATIENTS, first=first, second=second)
    return max(people, key=lambda p: sum(map(bool, vars(p).values())), default=Identity())


def _plain(value: object) -> str:
    return " ".join(str(value).replace("^", " ").casefold().split())


def age_on(day: date, born: date) -> int:
    """The age on that day, in whole years."""
    return day.year - born.year - ((day.month, day.day) < (born.month, born.day))
