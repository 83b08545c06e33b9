"""Turn the text of a row's cells into values. Each function raises `ValidationError`."""

import re
from collections.abc import Iterable
from typing import Any

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils import translation
from django.utils.translation import gettext as _

from backend.operations.importing.headings import HEADINGS, heading
from backend.operations.importing.sheets import Entry
from inference.reading.tables import key

LONGEST_CELL = 500
YES = ("yes", "y", "true", "1", "x", "si", "s", "verdadero")
NO = ("no", "n", "false", "0", "falso")
TICKS, DASHES = ("✓", "✔", "☑"), "-\u2013\u2014"
# What a spreadsheet makes of text that it takes for something else
ERROR = r"#N/[AD]|#¡?¿?[A-Z/0]+[!?].*|#{3,}"  # From "+34 555 0200", read as a formula
EXPONENT = r"\d([.,]\d+)?E\+\d\d"  # A long phone number
DATE_OR_TIME = r"(\d{4}-\d\d-\d\d )?\d+:\d\d:\d\d(\.\d+)?"  # Bed 1-12, in a workbook
SPOILED = re.compile(f"{ERROR}|{EXPONENT}|{DATE_OR_TIME}")
# A spreadsheet turns 000 into 0, and +34-555 into -521.
AS_A_NUMBER = {"emergency_number": re.compile(r"\d"), "phone": re.compile(r"0|-\d+")}


def check_unspoiled(entry: Entry) -> None:
    """Refuse a cell that is too long, or that a spreadsheet seems to have changed by itself."""
    for column in (name for name in entry if name in HEADINGS):
        cell, label = entry[column], heading(column)
        if len(cell) > LONGEST_CELL:
            problem = _("%(label)s: a cell may have up to %(count)s characters.")
            raise ValidationError(problem % {"label": label, "count": LONGEST_CELL})
        if SPOILED.fullmatch(cell) or AS_A_NUMBER.get(column, SPOILED).fullmatch(cell):
            problem = _(
                "%(label)s: the spreadsheet seems to have changed what was typed to “%(value)s”. "
                "Format the cell as text, and type it again."
            )
            raise ValidationError(problem % {"label": label, "value": cell})


def cleaned(fields: type[forms.Form], values: dict[str, Any]) -> dict[str, Any]:
    form = fields(values)
    if not form.is_valid():
        raise ValidationError(
            [f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()]
        )
    return form.cleaned_data


def clean(field: forms.Field, value: str | None) -> Any:
    try:
        return field.clean(value)
    except ValidationError as error:
        raise ValidationError(f"{field.label}: {error.messages[0]}") from None


def stated(entry: Entry, *columns: str) -> list[str]:
    """Those of these columns in which the row says something."""
    return [column for column in columns if entry.get(column, "").strip(DASHES)]


def is_yes(entry: Entry, column: str, if_empty: bool = False) -> bool:
    if not stated(entry, column):
        return if_empty
    typed = "yes" if entry[column] in TICKS else key(entry[column])
    if typed not in (*YES, *NO):
        raise ValidationError(_("“%(value)s” is neither yes nor no.") % {"value": entry[column]})
    return typed in YES


def chosen(typed: str, choices: Iterable[tuple[str, Any]]) -> str:
    """By its code, or by its name in any of our languages."""
    for language, _name in settings.LANGUAGES:
        with translation.override(language):
            for code, label in choices:
                if key(typed) in (key(code), key(str(label))):
                    return code
    names = ", ".join(str(label) for _code, label in choices)
    raise ValidationError(
        _("“%(value)s” is not one of: %(names)s.") % {"value": typed, "names": names}
    )
