from contextlib import suppress
from datetime import date
from decimal import Decimal

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from backend.core.dates import MONTHS, possible_dates
from backend.core.fields import BloodPressure, PastDate, Temperature
from backend.core.text import folded_words


@pytest.mark.parametrize(
    "typed", ["38.5", "38,5", " 38,5 °C", "38'5", "38.5c", "38.46", "101.3 F", "38,5º"]
)
def test_a_temperature_however_typed(typed):
    assert Temperature().clean(typed) == Decimal("38.5")


@pytest.mark.parametrize("typed", ["385", "101.3", "3.85", "-38", "38-39", "NaN", "1e1", "38,5,1"])
def test_an_impossible_or_unclear_temperature_is_questioned(typed):
    with pytest.raises(ValidationError):
        Temperature().clean(typed)


@pytest.mark.parametrize(
    "typed", ["120/80", "120 / 80", "120-80", "120 80", "120 over 80", "120/80 mmHg"]
)
def test_a_blood_pressure_however_typed(typed):
    assert BloodPressure().clean(typed) == (120, 80)


@pytest.mark.parametrize("typed", ["80/120", "12/8", "1200/80", "120/80/60"])
def test_an_impossible_blood_pressure_is_questioned(typed):
    with pytest.raises(ValidationError):
        BloodPressure().clean(typed)


@given(st.dates(date(1920, 1, 1), date(2020, 1, 1)))
def test_a_date_however_spelt(day):
    english, spanish = MONTHS[day.month - 1][:2]
    for typed in (
        day.isoformat(),
        f"{day:%Y%m%d}",
        f"{day:%Y/%m/%d}",
        f"{day.day} de {spanish} de {day.year}",
        f"{english.title()} {day.day}th, {day.year}",
        f"{day.day}-{english[:3].upper()}-{day.year}",
        [str(day.day), str(day.month), str(day.year)],
        [f"{day.day:02}", spanish[:3], str(day.year)],
    ):
        assert PastDate().clean(typed) == day
    assert day in possible_dates(f"{day:%d.%m.%Y}")
    assert day in possible_dates(f"{day:%m/%d/%Y}")


def test_an_ambiguous_date_is_never_guessed():
    with pytest.raises(ValidationError, match="2 Jan 1950 or 1 Feb 1950"):
        PastDate().clean("01/02/1950")
    assert PastDate().clean("13/02/1950") == date(1950, 2, 13)


@pytest.mark.parametrize(
    "typed", ["1/2/50", "1950-02-30", "2999-01-01", ["1", "13", "1950"], ["1950", "2", "1"]]
)
def test_a_date_that_cannot_be_is_refused(typed):
    with pytest.raises(ValidationError):
        PastDate().clean(typed)


@pytest.mark.parametrize(
    "boxes",
    [["3/4", "", "1950"], ["", "3/4", "1950"], ["3 4", "", "1950"], ["3", "", "4 1950"]],
    ids=str,
)
def test_two_parts_of_a_date_in_one_box_are_never_guessed_at(boxes):
    with pytest.raises(ValidationError):
        PastDate().clean(boxes)


@given(st.text(st.sampled_from("0123456789/.,- ²٣x°F\0") | st.characters(), min_size=1))
def test_no_text_crashes_a_parser(text):
    for field in (Temperature(), BloodPressure(), PastDate()):
        with suppress(ValidationError):
            field.clean(text)
    assert len(possible_dates(text)) <= 2


def test_names_fold_to_plain_words():
    assert folded_words("O’Núñez-Paz, SØREN Łukasz") == ["onunez", "paz", "soren", "lukasz"]  # noqa: RUF001
