"""Read a result as people type it and laboratories send it. Nothing is guessed."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal

from backend.core.choices import Choices
from backend.core.choices import gettext_noop as _
from backend.patients.laboratory.catalogue import Range, Test, folded
from backend.patients.laboratory.judging import CRITICAL, Answer
from backend.patients.laboratory.units import Unit, basis_in, ucum_of

PLACES, LARGEST = 6, 10**9  # What can be stored
NUMBER = r"-?(?:\d{1,3}(?:[ ,.']\d{3}(?!\d))+(?:[.,]\d+)?|\d*[.,]\d+|\d+\.?)"
COMPARATORS = {"≤": "<=", "≥": ">=", "=<": "<=", "=>": ">=", "=": ""}
RESULT = re.compile(rf"([<>]=?|=[<>]?|[≤≥])?\s*\+?({NUMBER})(?![.,]*\d)\.?\s*(.*)")
# What follows a result on a printout: its flag, or its range or a remark in brackets.
TRAILER = re.compile(
    r"(?:\s(?:HH?|LL?|high|low|ha?emol[yi]\w+)|\s?[*!↑↓]|\s\((?!FEU|DDU|BUN)[^()]*\)){1,6}$",
    re.IGNORECASE,
)
ANSWERS = {
    Answer.POSITIVE: "positive pos detected reactive present positivo positiva detectado",
    Answer.NEGATIVE: (
        "negative neg notdetected nonedetected undetected nonreactive absent negativo negativa "
        "nodetectado"
    ),
    Answer.UNCLEAR: "unclear indeterminate inconclusive equivocal invalid dudoso dudosa",
}
SIGNS = {"+": Answer.POSITIVE, "+ve": Answer.POSITIVE, "-ve": Answer.NEGATIVE}
# Why a sample gave no result
NO_RESULT = re.compile(
    r"clot|ha?emoly|hemoli|coagul|insuf|pend|lipa?emi|reject|rechaz|unsuit|qns|nosample"
    r"|notdone|notperformed|cancel|anulad"
)


class Problem(Choices):
    NO_NUMBER = "no_number", _("Enter one number, or why there is none, such as “clotted”.")
    NO_ANSWER = "no_answer", _("Enter positive, negative or unclear.")
    NO_UNIT = "no_unit", _("Say which unit this is in: %(units)s.")
    TWO_NUMBERS = (
        "two_numbers",
        _("This could be %(first)s or %(second)s. Leave out any mark for thousands, or round it."),
    )
    IMPOSSIBLE = "impossible", _("Is %(value)s right? Only %(low)s to %(high)s is possible here.")


class Unreadable(Exception):  # noqa: N818 - it says what the result is
    def __init__(self, problem: Problem, instead: "Reading | None" = None, **values: str) -> None:
        """`instead` is the same number in the one other unit in which it would be possible."""
        self.problem, self.instead, self.values = problem, instead, values

    @property
    def message(self) -> str:
        return str(self.problem.label) % self.values


@dataclass(frozen=True)
class Reading:
    """Named as the columns of a `LabResult`."""

    result: str  # As it was given
    value: Decimal | None = None
    comparator: str = ""
    unit: str = ""  # The label of one of the test's units, or else as it was given
    answer: str = ""


def read_result(
    test: Test | None, text: str, unit: str = "", *, basis: str = "", is_typed: bool = True
) -> Reading:
    """Read a number and its unit, or words. Raises `Unreadable`, but only for a known `test`.

    `unit` is for a number that has none after it. A number that fits several units is kept, and
    compared with nothing, but is refused if the test can be critical. Unless `is_typed`, a full
    stop is never a mark for thousands.
    """
    visible = "".join(one for one in text if unicodedata.category(one) != "Cf")
    text, unit = " ".join(visible.split()), unit.strip()
    bare = TRAILER.sub("", text.translate(_SAME_SIGNS))
    match = RESULT.fullmatch(bare)
    numbers = _numbers(match[2], is_typed) if match else []
    if not (match and numbers) or (test and not test.units):
        return _in_words(test, text, "" if test or not match else unit)
    comparator, own_unit = COMPARATORS.get(match[1], match[1] or ""), match[3]
    spelt = own_unit or unit

    def reading(value: Decimal | None, label: str) -> Reading:
        whole = f"{text} {label}".strip() if unit and not own_unit else text
        return Reading(whole, value, comparator, label) if value is not None else Reading(whole)

    if test is None:
        is_one = len(numbers) == 1 and _is_like_a_unit(spelt)
        return reading(numbers[0] if is_one else None, spelt)

    def fits(one: Unit) -> list[Decimal]:
        low, high = test.possible_range
        meant = numbers[-1:] if one.is_coarse else numbers
        return [number for number in meant if low <= one.to_standard(number) <= high]

    meant = _units_meant(test, spelt, basis_in(spelt) or basis)
    fitting = [one for one in meant if fits(one)]
    if not meant or (len(fitting) > 1 and test.code in CRITICAL):
        raise Unreadable(Problem.NO_UNIT, units=", ".join(one.label or "pH" for one in test.units))
    if not fitting:
        others = [one for one in test.units if len(fits(one)) == 1]
        other = next((one for one in others if one.basis == meant[0].basis), None)
        other = other or (others[0] if len(others) == 1 else None)
        number = f"{match[1] or ''}{match[2]}"
        instead = None
        if other:
            instead = Reading(f"{number} {other.label}", fits(other)[0], comparator, other.label)
        low, high = (plain(meant[0].from_standard(end)) for end in test.possible_range)
        raise Unreadable(
            Problem.IMPOSSIBLE,
            instead,
            value=f"{number} {spelt}".strip(),
            low=low,
            high=f"{high} {meant[0].label}".strip(),
        )
    values = sorted({number for one in fitting for number in fits(one)})
    if len(fitting) > 1:
        return reading(values[0] if len(values) == 1 else None, spelt)
    if len(values) > 1:
        raise Unreadable(Problem.TWO_NUMBERS, first=plain(values[0]), second=plain(values[1]))
    return reading(values[0], fitting[0].label)


def read_range(text: str) -> Range:
    """Of "3.5-5.3", "3,5 to 5,3 mmol/L", "<5" or ">=60". Neither end, if it is anything else."""
    text = text.translate(_SAME_SIGNS).strip(" ()[]")
    number, unit = r"([+-]?\d{1,9}(?:[.,]\d{1,6})?)", r"(?:\s*[^\d\s.,;-][^\s;]*){0,2}"
    low = high = None
    if both := re.fullmatch(rf"{number}\s*(?:-|to|a)\s*{number}{unit}", text):
        low, high = (Decimal(end.replace(",", ".")) for end in both.groups())
        return (low, high) if low <= high else (None, None)
    if one := re.fullmatch(rf"([<>≤≥])=?\s*{number}{unit}", text):
        end = Decimal(one[2].replace(",", "."))
        low, high = (None, end) if one[1] in "<≤" else (end, None)
    return low, high


def plain(number: Decimal) -> str:
    return f"{number.normalize():f}"


def _in_words(test: Test | None, text: str, unit: str) -> Reading:
    words = folded(TRAILER.sub("", text))
    answer = next((one for one, said in ANSWERS.items() if words in said.split()), "")
    answer = SIGNS.get(text.casefold(), answer)
    if test is None or (answer and test.code not in CRITICAL):
        return Reading(f"{text} {unit}".strip(), answer=answer)
    if (NO_RESULT.search(folded(text)) or not text) and not any(map(str.isdecimal, text)):
        return Reading(text)
    raise Unreadable(Problem.NO_NUMBER if test.units else Problem.NO_ANSWER)


def _numbers(text: str, is_typed: bool) -> list[Decimal]:
    """All that it could mean: "1,250" is two numbers."""
    text = "".join(str(unicodedata.decimal(one, one)) for one in text)
    text = re.sub("[ ']", "", text).rstrip(".")
    meanings = set()
    for point, thousands in (".,", ",."):
        whole, _point, fraction = text.partition(point)
        is_grouped = re.fullmatch(rf"-?[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+", whole)
        is_whole = thousands not in whole or (is_grouped and (is_typed or point == "."))
        if is_whole and re.fullmatch(r"\d*", fraction):
            meanings.add(Decimal(f"{whole.replace(thousands, '')}.{fraction or 0}"))
    return sorted(round(one, PLACES) for one in meanings if abs(one) < LARGEST)


def _units_meant(test: Test, spelt: str, basis: str) -> list[Unit]:
    units = [one for one in test.units if not (basis and one.basis) or one.basis == basis]
    if not spelt:
        return units
    ucum = ucum_of(spelt)
    codes = ("10*9/L", "g/L") if ucum == "G/L" else (ucum,)
    return [one for one in units if one.ucum in codes]


def _is_like_a_unit(text: str) -> bool:
    """Not the rest of a titre, a ratio, a range or a sentence."""
    return len(text) <= 20 and text.count(" ") < 2 and not re.match(r"[-:+]|/\s*\d", text)


# Dashes for a minus, and the decimal marks of British print, Arabic and East Asian keyboards
_SAME_SIGNS = str.maketrans("\u2212\u2013\u2014\u00b7\u066b\uff0e\uff0c\u2019", "---...,'")
