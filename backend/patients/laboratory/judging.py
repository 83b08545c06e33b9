"""Whether a result is high, low or critical."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from decimal import Decimal
from operator import ge, gt, le, lt
from typing import Protocol, TypeVar

from backend.core.choices import Choices
from backend.core.choices import gettext_noop as _
from backend.patients.laboratory.catalogue import TESTS, Range

Comparison = Callable[[Decimal, Decimal], bool]

# In each test's first unit. The limits of pH are those of BTS/ICS 2016.
CRITICAL: dict[str, tuple[tuple[Comparison, str], ...]] = {
    "ph": ((lt, "7.25"),),
    "venous_ph": ((lt, "7.25"),),
    "pao2": ((lt, "8"),),
    "lactate": ((ge, "4"),),
    "potassium": ((le, "2.5"), (ge, "6.5")),
    "sodium": ((le, "120"), (ge, "160")),
    "glucose": ((le, "2.5"), (ge, "25")),
    "haemoglobin": ((lt, "70"),),
    # Only beside a pH: see `is_critical`.
    "paco2": (),
    "pco2": (),
}
CARBON_DIOXIDE = ("paco2", "pco2")
ACID_UNDER, RETAINING_OVER_KPA = Decimal("7.35"), Decimal("6.5")
ONE_GAS_WITHIN = timedelta(minutes=15)  # Its values may be typed one at a time.
HAIR = Decimal("1e-9")


class Answer(Choices):
    POSITIVE = "positive", _("Positive")
    NEGATIVE = "negative", _("Negative")
    UNCLEAR = "unclear", _("Unclear")


class Flag(Choices):
    HIGH = "high", _("High")
    LOW = "low", _("Low")
    ABNORMAL = "abnormal", _("Abnormal")
    CRITICAL = "critical", _("Critical")
    UNREAD = "unread", _("Could not be read")


class Result(Protocol):
    @property
    def code(self) -> str: ...
    @property
    def test(self) -> str: ...
    @property
    def taken_at(self) -> datetime: ...
    @property
    def value(self) -> Decimal | None: ...
    @property
    def comparator(self) -> str: ...
    @property
    def unit(self) -> str: ...
    @property
    def answer(self) -> str: ...
    @property
    def flag(self) -> str: ...


R = TypeVar("R", bound=Result)


def standard_value(result: Result) -> Decimal | None:
    """In its test's first unit. None unless both the test and the unit are known."""
    unit = TESTS[result.code].unit(result.unit) if result.code else None
    return unit.to_standard(result.value) if unit and result.value is not None else None


def is_over(result: Result, limit: Decimal | int) -> bool:
    return _is_surely(standard_value(result), result.comparator, gt, Decimal(limit))


def adult_range(result: Result) -> Range:
    """In the result's own unit."""
    if not (result.code and (unit := TESTS[result.code].unit(result.unit))):
        return None, None
    low, high = TESTS[result.code].reference_range
    return low and unit.from_standard(low), high and unit.from_standard(high)


def against(result: Result, reference: Range) -> str:
    """High, low, or nothing."""
    for mark, beyond, limit in zip((Flag.LOW, Flag.HIGH), (lt, gt), reference, strict=True):
        if limit is not None and _is_surely(result.value, result.comparator, beyond, limit):
            return mark
    return ""


def is_critical(result: Result, others: Iterable[Result]) -> bool:
    """Whether it is past a limit in `CRITICAL`, or its laboratory flagged it as critical.

    So is an unreadable result of any test in `CRITICAL`, and a pH under 7.35 with carbon dioxide
    over 6.5 kPa among `others`.
    """
    if result.flag == Flag.CRITICAL or (result.flag == Flag.UNREAD and result.code in CRITICAL):
        return True
    value, limits = standard_value(result), CRITICAL.get(result.code, ())
    if any(_is_surely(value, result.comparator, beyond, Decimal(at)) for beyond, at in limits):
        return True
    beside = carbon_dioxide_beside(result, others)
    is_acid = _is_surely(value, result.comparator, lt, ACID_UNDER)
    return beside is not None and is_acid and is_over(beside, RETAINING_OVER_KPA)


def carbon_dioxide_beside(ph: Result, others: Iterable[R]) -> R | None:
    """The carbon dioxide taken nearest to this pH, within 15 minutes. In a tie, the higher."""
    if ph.code != "ph":
        return None
    near = (
        one
        for one in others
        if one.code in CARBON_DIOXIDE
        and one.value is not None
        and abs(one.taken_at - ph.taken_at) <= ONE_GAS_WITHIN
    )
    return min(
        near,
        key=lambda one: (abs(one.taken_at - ph.taken_at), -(standard_value(one) or 0)),
        default=None,
    )


def _is_surely(value: Decimal | None, comparator: str, beyond: Comparison, limit: Decimal) -> bool:
    """Whether a value is certain to be beyond a limit: "<5" is under 5, and is never over one."""
    if value is None or (">" if beyond in (lt, le) else "<") in comparator:
        return False
    return beyond(value + {"<": -HAIR, ">": HAIR}.get(comparator, 0), limit)
