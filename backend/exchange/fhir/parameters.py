"""Search parameters: each turns a value as FHIR writes it into a condition on rows."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from uuid import UUID

from django.db.models import Q
from django.utils import timezone
from rest_framework.exceptions import ParseError

from backend.core.folding import folded_words
from backend.patients.models import Identifier
from backend.patients.numbers import issuer_key, number_key

ALL, NONE = ~Q(pk__in=[]), Q(pk__in=[])


@dataclass(frozen=True)
class Parameter:
    type: str
    condition: Callable[[str], Q]


def by_id(field: str, kind: str = "", suffix: str = "") -> Parameter:
    """A reference to a `kind` of resource or, with none, a resource's own id."""

    def condition(value: str) -> Q:
        try:
            pk = UUID(value.removeprefix(f"{kind}/").removesuffix(suffix))
        except ValueError:
            return NONE
        return Q(**{field: pk}) if value.endswith(suffix) else NONE

    return Parameter("reference" if kind else "token", condition)


def by_code(field: str, codes: dict[str, str]) -> Parameter:
    """`codes` maps our stored values to FHIR's."""

    def condition(value: str) -> Q:
        code = value.rpartition("|")[2]
        return Q(**{f"{field}__in": [ours for ours, theirs in codes.items() if theirs == code]})

    return Parameter("token", condition)


def by_case(cases: dict[str, Q]) -> Parameter:
    return Parameter("token", lambda value: cases.get(value.rpartition("|")[2], NONE))


def token_forms(system: str, *codes: str) -> set[str]:
    """Each way in which a search can name one of these codes."""
    return {*codes, f"{system}|", *(f"{system}|{code}" for code in codes)}


def fixed(system: str, *codes: str) -> Parameter:
    """For a code that every row of a source has."""
    forms = token_forms(system, *codes)
    return Parameter("token", lambda value: ALL if value in forms else NONE)


def by_date(field: str, *, has_time: bool = True) -> Parameter:
    def condition(value: str) -> Q:
        prefix = value[:2] if value[:2].isalpha() else "eq"
        start, end = (b if has_time else b.date() for b in _period(value.removeprefix(prefix)))
        lookups = {
            "eq": {"gte": start, "lt": end},
            "ge": {"gte": start},
            "gt": {"gte": end},
            "le": {"lt": end},
            "lt": {"lt": start},
        }
        if prefix not in lookups:
            raise ParseError("A date may begin with eq, ge, gt, le or lt.")
        return Q(**{f"{field}__{lookup}": bound for lookup, bound in lookups[prefix].items()})

    return Parameter("date", condition)


def _period(text: str) -> tuple[datetime, datetime]:
    """A year, a month, a day or a second, in the reader's time zone unless it names its own."""
    try:
        if parts := re.fullmatch(r"([0-9]{4})(?:-([0-9]{2}))?", text):
            year, month = int(parts[1]), int(parts[2] or 0)
            start = datetime(year, month or 1, 1)
            end = datetime(year + (month in (0, 12)), month % 12 + 1, 1)
        else:
            start = datetime.fromisoformat(text.replace(" ", "+"))  # A query turns + into a space.
            end = start + (timedelta(seconds=1) if "T" in text else timedelta(days=1))
        if not date(1800, 1, 1) < start.date() < date(3000, 1, 1):
            raise ValueError(text)
    except (ValueError, OverflowError) as error:
        raise ParseError("Write a date as 2021, 2021-03, 2021-03-14 or with a time.") from error
    zone = start.tzinfo or timezone.get_current_timezone()
    return start.replace(tzinfo=zone), end.replace(tzinfo=zone)


def _name(value: str) -> Q:
    starts = (
        Q(name_key__startswith=word) | Q(name_key__contains=f" {word}")
        for word in folded_words(value)[:8]
    )
    return Q(*starts) or NONE


def _record_number(value: str) -> Q:
    system, _, number = value.rpartition("|")
    facility = by_id("facility").condition(system.removeprefix("urn:uuid:")) if system else ALL
    others = Identifier.standing().filter(number_key=number_key(number))
    others = others.filter(issuer_key=issuer_key(system)) if system else others
    return (facility & Q(number_key=number_key(number))) | Q(pk__in=others.values("patient"))


NAME, RECORD_NUMBER = Parameter("string", _name), Parameter("token", _record_number)
