"""Form fields that take values as people really type them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone
from django.utils.dateparse import parse_datetime
from django.utils.formats import date_format
from django.utils.translation import gettext, gettext_lazy

from backend.core.dates import OLDEST_YEARS, possible_dates
from backend.core.wall_clock import CLOCKS_DIFFER_BY, future_moment, past_moment

FURTHEST_AHEAD = timedelta(days=5 * 366)
DATE_AND_TIME = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")
CLOCK_TIME = r"([01]?[0-9]|2[0-3])[:.h]([0-5][0-9])"


def field_of(model: type[models.Model], name: str, **overrides: Any) -> Any:
    """The form field for a model's field, so that its label and limits are stated once."""
    source: Any = model._meta.get_field(name)
    if isinstance(source, models.ManyToManyField):
        overrides.setdefault("widget", forms.CheckboxSelectMultiple)
    elif isinstance(source, models.TextField):
        overrides.setdefault("widget", forms.Textarea({"rows": 3}))
    elif source.choices and "widget" not in overrides:
        overrides |= {"widget": forms.RadioSelect, "choices": source.choices}
    return source.formfield(**overrides)


def number_box(*, most: float) -> dict[str, str]:
    """The attributes of a box with a numeric keyboard.

    A digit that would take its value over `most` is typed into the next such box.
    """
    keyboard = {"inputmode": "decimal", "enterkeyhint": "next"}
    return keyboard | {"autocomplete": "off", "data-most": str(most)}


@dataclass(frozen=True)
class Conversion:
    """Converts from another unit, as (number - `minus`) * `times` / `over`.

    It applies if `unit` was typed, or if no unit was typed and the number is within `bare`.
    """

    unit: str = ""  # A regular expression
    bare: tuple[int, int] | None = None  # The numbers that are in this unit if none is written
    minus: int = 0
    times: int = 1
    over: int = 1

    def applies(self, number: Decimal, unit: str) -> bool:
        if unit:
            return bool(re.fullmatch(self.unit, unit, re.IGNORECASE))
        return self.bare is not None and self.bare[0] <= number <= self.bare[1]


FROM_FAHRENHEIT = Conversion(r"[°º]?\s*F", bare=(86, 113), minus=32, times=5, over=9)
FROM_A_FRACTION = Conversion(bare=(0, 1), times=100)
FROM_POUNDS = Conversion("lbs?", times=45_359_237, over=10**8)


class Measure(forms.DecimalField):
    """A measurement with either decimal mark and an optional unit: "38,5 °C", "94%"."""

    unreadable = gettext_lazy("Enter one number, such as 38.5 or 94.")

    def __init__(
        self,
        *,
        units: str,
        possible: tuple[float, float],
        places: int = 0,
        conversions: tuple[Conversion, ...] = (),
        **options: Any,
    ) -> None:
        self.pattern = rf"([0-9]{{1,4}})(?:[.,'\u00b7]([0-9]{{0,6}}))?\s*({units})?"
        self.possible, self.places, self.conversions = possible, places, conversions
        widget = forms.TextInput(number_box(most=possible[1]))
        super().__init__(**{"required": False, "widget": widget, **options})

    def rule(self) -> dict[str, Any]:
        """How this field is parsed and checked, so that a browser can do the same offline."""
        low, high = self.possible
        impossible = gettext("Is %(value)s right? Only %(low)s to %(high)s is possible here.")
        return {
            "pattern": self.pattern,
            "conversions": list(map(asdict, self.conversions)),
            "places": self.places,
            "possible": self.possible,
            "unreadable": str(self.unreadable),
            "impossible": impossible % {"value": "%(value)s", "low": low, "high": high},
        }

    def to_python(self, value: Any) -> Decimal | None:  # type: ignore[override]
        text = str("" if value is None else value).strip()
        if not text:
            return None
        if not (match := re.fullmatch(self.pattern, text, re.IGNORECASE)):
            raise ValidationError(str(self.unreadable))
        typed, unit = Decimal(f"{match[1]}.{match[2] or 0}"), match[3] or ""
        by = next((one for one in self.conversions if one.applies(typed, unit)), Conversion())
        exact = (typed - by.minus) * by.times / by.over
        step = Decimal(10) ** -self.places
        least = step if exact else 0 * step  # A small amount is never rounded to zero.
        number = max(exact.quantize(step, ROUND_HALF_UP), least)
        if not self.possible[0] <= number <= self.possible[1]:
            raise ValidationError(self.rule()["impossible"] % {"value": text})
        return number


class Temperature(Measure):
    def __init__(self, **options: Any) -> None:
        units = r"[°º]?\s*[CF]"
        super().__init__(
            units=units, possible=(20, 45), places=1, conversions=(FROM_FAHRENHEIT,), **options
        )
        self.pattern += "[°º]?"  # A degree sign alone counts as no unit.


class Weight(Measure):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            units="kg|lbs?", possible=(2, 400), places=1, conversions=(FROM_POUNDS,), **options
        )


class OxygenFlow(Measure):
    unreadable = gettext_lazy("This box is for litres a minute, not a percentage.")

    def __init__(self, **options: Any) -> None:
        super().__init__(units="l(?:/min|pm)?", possible=(0, 80), places=2, **options)


class Suggesting(forms.TextInput):
    """A box that offers the usual answers, and takes any other."""

    template_name = "forms/suggesting.html"

    def __init__(self, suggestions: Iterable[Any]) -> None:
        super().__init__({"autocomplete": "off"})
        self.suggestions = list(suggestions)

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        context = super().get_context(name, value, {**(attrs or {}), "list": f"{name}-list"})
        return context | {"suggestions": self.suggestions}


class NumberOrBound(forms.TextInput):
    """With a key for "<5" and ">5", since an iPhone's numeric keyboard has neither sign."""

    template_name = "forms/number_or_bound.html"


class OverAndUnder(forms.Widget):
    """Two boxes, since a numeric keyboard has no "/". The first also takes "120/80" whole."""

    template_name = "forms/blood_pressure.html"

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        over, under = data.get(name, ""), data.get(f"{name}_diastolic", "").strip()
        return f"{over}/{under}" if under else over

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        over, _, under = (value or "").partition("/")
        return super().get_context(name, over, attrs) | {"under": under}


class BloodPressure(forms.CharField):
    """Cleans "120/80", "120 over 80" or "120" to (systolic, diastolic or None)."""

    widget = OverAndUnder(number_box(most=300))
    PATTERN = r"([0-9]{1,3})(?:(?:\s*(?:[/\\-]|over|sobre)\s*|\s+)([0-9]{1,3}|p))?\s*(?:mm\s*hg)?"
    POSSIBLE, DIASTOLIC_FROM = (30, 300), 10

    def rule(self) -> dict[str, Any]:
        """For the browser, as in `Measure.rule`."""
        return {
            "sign": "systolic",
            "pattern": self.PATTERN,
            "possible": self.POSSIBLE,
            "diastolic_from": self.DIASTOLIC_FROM,
            "unreadable": gettext("Enter the pressure in mmHg, such as 120/80."),
            "impossible": gettext("Is %(value)s right? Enter mmHg with the higher number first."),
        }

    def clean(self, value: Any) -> tuple[int | None, int | None]:
        text = super().clean(value)
        if not text:
            return None, None
        if not (match := re.fullmatch(self.PATTERN, text, re.IGNORECASE)):
            raise ValidationError(self.rule()["unreadable"])
        systolic = int(match[1])
        diastolic = int(match[2]) if (match[2] or "").isdecimal() else None
        is_below = diastolic is None or self.DIASTOLIC_FROM <= diastolic < systolic
        if not (is_below and self.POSSIBLE[0] <= systolic <= self.POSSIBLE[1]):
            raise ValidationError(self.rule()["impossible"] % {"value": text})
        return systolic, diastolic


class DayMonthYear(forms.Widget):
    """Three labelled boxes, so that nobody has to know which order the form wants."""

    template_name = "forms/day_month_year.html"
    use_fieldset = True
    PARTS = {
        "day": gettext_lazy("Day"),
        "month": gettext_lazy("Month"),
        "year": gettext_lazy("Year"),
    }

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        typed = [data.get(f"{name}_{part}", "").strip() for part in self.PARTS]
        return typed if any(typed) else data.get(name)

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        if isinstance(value, date):
            value = [value.day, value.month, value.year]
        typed = value if isinstance(value, list) else ["", "", ""]
        parts = zip(self.PARTS, self.PARTS.values(), typed, (31, 12, 9999), strict=True)
        return super().get_context(name, "", attrs) | {"parts": list(parts)}


class PastDate(forms.DateField):
    widget = DayMonthYear

    def to_python(self, value: Any) -> date | None:
        if isinstance(value, date) or not value:
            return value or None
        if isinstance(value, list) and not all(re.fullmatch(r"\w+\.?", box) for box in value):
            raise ValidationError(gettext("Fill in the day, month and year, each in its own box."))
        if isinstance(value, list):
            value = " ".join(reversed(value)) if len(value[2]) == 4 else ""
        day, today = _only_date(value), timezone.localdate()
        if day > today or today.year - day.year > OLDEST_YEARS:
            raise ValidationError(gettext("This date is in the future, or too long ago."))
        return day


class FutureDate(forms.DateField):
    widget = forms.DateInput({"type": "date"}, format="%Y-%m-%d")

    def to_python(self, value: Any) -> date | None:
        if isinstance(value, date) or not value:
            return value or None
        if (day := _only_date(value)) > timezone.localdate() + FURTHEST_AHEAD:
            raise ValidationError(gettext("This is more than five years away."))
        return day


def _only_date(typed: str) -> date:
    if not (dates := possible_dates(typed)):
        raise ValidationError(gettext("Enter a real date, with all four digits of the year."))
    if len(dates) > 1:
        first, second = (date_format(day, "DATE_FORMAT") for day in dates)
        raise ValidationError(
            gettext("This could be %(first)s or %(second)s. Write the month's name.")
            % {"first": first, "second": second}
        )
    return dates[0]


class Moment(forms.DateTimeField):
    """A date and time, or a time alone. Unless it has an offset, it is in the current zone."""

    widget = DATE_AND_TIME

    def meant(
        self, value: Any, resolve: Callable[[time | datetime, datetime], datetime]
    ) -> datetime | None:
        """Django's own parser would refuse the hours that a clock repeats or skips."""
        if value in self.empty_values:
            return None
        text = str(value).strip()
        try:
            clock = re.fullmatch(CLOCK_TIME, text)
            if typed := time(int(clock[1]), int(clock[2])) if clock else parse_datetime(text):
                return resolve(typed, timezone.localtime())
        except (ValueError, OverflowError):
            pass
        raise ValidationError(self.error_messages["invalid"], code="invalid")


class FutureMoment(Moment):
    """A time alone means the next time that the clock shows it."""

    def to_python(self, value: Any) -> datetime | None:
        moment, now = self.meant(value, future_moment), timezone.now()
        if moment and not now - CLOCKS_DIFFER_BY <= moment <= now + FURTHEST_AHEAD:
            raise ValidationError(gettext("This time has passed, or is more than five years away."))
        return moment


class PastMoment(Moment):
    """A time alone means the last time that the clock showed it. Refuses one before `within`."""

    def __init__(self, *, within: timedelta, **options: Any) -> None:
        self.within = within
        super().__init__(**options)

    def to_python(self, value: Any) -> datetime | None:
        moment, now = self.meant(value, past_moment), timezone.now()
        if moment and not now - self.within <= moment <= now + CLOCKS_DIFFER_BY:
            raise ValidationError(gettext("This time is in the future, or too long ago."))
        return moment and min(moment, now)


@cache
def _time_zones() -> dict[str, str]:
    """Listing them reads hundreds of files, and an import asks for each of its rows."""
    return {zone.casefold(): zone for zone in available_timezones()}


class TimeZone(forms.CharField):
    def clean(self, value: Any) -> str:
        if not (typed := super().clean(value).replace(" ", "_").casefold()):
            return ""
        if zone := _time_zones().get(typed):
            return zone
        raise ValidationError(gettext("Enter a region and its main city, such as Europe/Madrid."))


class YesNo(forms.NullBooleanField):
    """Radio buttons for true, false and, if there is a third answer, unknown."""

    def __init__(self, *, answers: tuple[Any, ...], **options: Any) -> None:
        choices = list(zip(("True", "False", ""), answers, strict=False))
        super().__init__(widget=forms.RadioSelect(choices=choices), required=False, **options)

    def to_python(self, value: Any) -> bool | None:  # type: ignore[override]
        answer = super().to_python(value)
        if answer is None and value not in (None, ""):
            raise ValidationError(gettext("Choose one of the answers."))
        return answer
