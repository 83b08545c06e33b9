"""A field's value as a form would post it, so that stored and posted values can be compared."""

import json
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Model
from django.http import QueryDict
from django.utils import timezone
from django.utils.dateparse import parse_datetime
from django.utils.formats import localize
from django.utils.translation import gettext as _

from backend.core.fields import DayMonthYear
from backend.core.text import united, without_direction_controls

Typed = str | list[str]

TAKE_MANY = (forms.MultipleChoiceField, forms.ModelMultipleChoiceField)
NOTHING = "—"


def as_typed(field: forms.Field | None, value: Any) -> Typed:
    """One spelling for each value, stored or posted. What cannot be read stays as it was typed."""
    if isinstance(field, TAKE_MANY):
        return sorted(
            {_text(one) for one in (value if isinstance(value, list) else [value]) if one}
        )
    with suppress(ValidationError, ValueError, OverflowError, RecursionError):
        if isinstance(field, forms.JSONField):
            value = json.loads(value) if isinstance(value, str) else value
            return json.dumps(value, sort_keys=True) if value else ""
        if isinstance(field, forms.DateTimeField):
            moment = parse_datetime(value) if isinstance(value, str) else value
            if isinstance(moment, datetime):  # A page shows no seconds.
                local = timezone.localtime(moment) if timezone.is_aware(moment) else moment
                return local.strftime("%Y-%m-%dT%H:%M")
        elif isinstance(field, forms.BooleanField | forms.IntegerField | forms.DateField):
            value = field.to_python(value)
    return _text(value)


def _text(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(str, value))
    text = "" if value is None else str(value.pk if isinstance(value, Model) else value)
    return without_direction_controls(text).replace("\r\n", "\n").strip()


def retype(data: QueryDict, name: str, field: forms.Field, value: Typed) -> None:
    """Make `data` say this, as if it had been posted."""
    if isinstance(field.widget, DayMonthYear):
        boxes = reversed(str(value).split("-")) if value else ("", "", "")
        for part, box in zip(DayMonthYear.PARTS, boxes, strict=True):
            data[f"{name}_{part}"] = box
    data.setlist(name, value if isinstance(value, list) else [value])


def joined(field: forms.Field, first: Typed, second: Typed) -> Typed:
    """Both values in one. It is empty for a field that can hold only one."""
    if isinstance(first, list):
        return sorted({*first, *second})
    if isinstance(field, forms.JSONField):
        with suppress(ValueError, RecursionError):
            one, other = json.loads(first), json.loads(str(second))
            if isinstance(one, list) and isinstance(other, list):
                return as_typed(field, one + [item for item in other if item not in one])
        return ""
    return united(first, str(second)) if isinstance(field.widget, forms.Textarea) else ""


def in_words(field: forms.Field, value: Typed) -> str:
    """The value as a person would read it: a choice's label, or a date in their language."""
    choices = [*getattr(field, "choices", ()), *getattr(field.widget, "choices", ())]
    labels = {str(code): str(label) for code, label in choices if str(label).strip("-")}
    if isinstance(field, forms.BooleanField):
        labels = {"True": _("Yes"), "False": _("No")} | labels
    if isinstance(value, list):
        return "\n".join(labels.get(one, one) for one in value) or NOTHING
    with suppress(ValueError):
        if isinstance(field, forms.DateTimeField):
            return str(localize(datetime.fromisoformat(value)))
        if isinstance(field, forms.DateField):
            return str(localize(date.fromisoformat(value)))
    return labels.get(value, value) or NOTHING
