"""Forms that start from stored values, which a colleague may change while they are open.

Such a form posts back, in the hidden field `opened`, the values that it started from. A field that
was left alone then takes what is stored now. One that both people changed is a `Clash`.
"""

import json
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, ClassVar, NamedTuple, cast

from django import forms
from django.db.models import Manager
from django.http import QueryDict
from django.utils.translation import gettext as _

from backend.core.actions import Action
from backend.core.errors import Conflict
from backend.core.typed_values import TAKE_MANY, Typed, as_typed, in_words, joined, retype

Values = dict[str, Typed]


class Option(NamedTuple):
    code: str
    title: str
    value: Typed
    words: str


@dataclass(frozen=True)
class Clash:
    """A field that two people changed. The form is refused until one of `options` is chosen."""

    name: str
    label: str
    options: list[Option]

    @property
    def choice_name(self) -> str:
        return f"keep_{self.name}"


def both_changed(opened: Typed | None, mine: Typed, theirs: Typed) -> bool:
    """With no `opened`, nobody knows who changed what, so any difference counts."""
    return mine != theirs and opened not in (mine, theirs)


def opened_field() -> forms.JSONField:
    return forms.JSONField(
        widget=forms.HiddenInput,
        required=False,
        help_text="For the page, which sets it: by field, the value that it was opened with.",
    )


def read_opened(fields: dict[str, forms.Field], given: Any) -> Values:
    """The `opened` values of a post. One of the wrong type is left out, and counts as unknown."""
    return {
        name: as_typed(fields.get(name), value)
        for name, value in (given if isinstance(given, dict) else {}).items()
        if isinstance(value, list if isinstance(fields.get(name), TAKE_MANY) else str)
    }


class Merging(Action):
    """An action whose fields start from `stored` values.

    A post without `opened`, such as a program's, is taken as it is.
    """

    # Hidden fields, such as a version, by which the service refuses a change that came after the
    # merge. A merged form posts them as they are stored.
    pins: ClassVar[tuple[str, ...]] = ()

    opened = opened_field()

    def __init__(self, data: Any = None, files: Any = None, **who_and_what: Any) -> None:
        super().__init__(data, files, **who_and_what)
        stored = self.stored()
        self.theirs: Values = {
            name: as_typed(self.fields.get(name), value)
            for name, value in stored.items()
            if name not in self.pins
        }
        self.clashes: list[Clash] = []
        self.taken: Values = {}  # Fields that took a colleague's change, with their earlier values
        self.initial = {**stored, **self.initial, "opened": self.theirs}
        if not self.is_bound:
            return
        self.data = self.data.copy()  # type: ignore[attr-defined]
        known: Values = {}
        if (opened := self._opened_with()) is not None:
            self.merge(opened)
            self.retype(**{name: str(stored[name]) for name in self.pins})
            known = self._undisputed()
        self.retype(opened=json.dumps(known))  # For when the form is shown again

    def stored(self) -> dict[str, Any]:
        """By field, its value now. A name that is no field is only watched for a change."""
        raise NotImplementedError

    def must_be_seen(self) -> bool:
        """Whether to show the merged form first, as for anything that is signed or released."""
        return False

    def is_left_alone(self, name: str, opened: Typed | None) -> bool:
        return self.mine(name) == opened

    def reconciled(self, name: str, opened: Typed) -> Typed | None:
        """The value of a field that changed on both sides, if there is no need to ask."""
        return None

    def in_words(self, name: str, value: Typed) -> str:
        return in_words(self.fields[name], value)

    def mine(self, name: str) -> Typed:
        """The value of this field in the post."""
        field = self.fields[name]
        return as_typed(field, field.widget.value_from_datadict(self.data, self.files, name))

    def retype(self, **values: Typed) -> None:
        """Replace these values in the post, as if the user had typed them."""
        for name, value in values.items():
            retype(cast("QueryDict", self.data), name, self.fields[name], value)

    def merge(self, opened: Values) -> None:
        """Take each stored change to a field that this post left alone, and find the clashes."""
        for name, theirs in self.theirs.items():
            was = opened.get(name)
            if was == theirs or (name in self.fields and self.mine(name) == theirs):
                continue
            if name not in self.fields:
                self.taken[name] = was or ""
            elif was is not None and (self._is_unticked(name) or self.is_left_alone(name, was)):
                self.taken[name] = was
                self.retype(**{name: theirs})
            elif was is not None and (value := self.reconciled(name, was)) is not None:
                self.retype(**{name: value})
            else:
                self._ask_or_settle(self.clash_over(name, self.mine(name)))

    def clash_over(self, name: str, mine: Typed) -> Clash:
        """Each option's code has a hash of the stored value, so a new change is asked about too."""
        field, theirs = self.fields[name], self.theirs[name]
        offered = {"theirs": (_("Keep theirs"), theirs), "mine": (_("Use mine"), mine)}
        if theirs and mine and (both := joined(field, theirs, mine)):
            offered["both"] = (_("Keep both"), both)
        digest = sha256(json.dumps(theirs).encode()).hexdigest()[:16]
        options = [
            Option(f"{which}-{digest}", title, value, self.in_words(name, value))
            for which, (title, value) in offered.items()
        ]
        return Clash(name, str(field.label), options)

    def reopen_with(self, mine: Values) -> None:
        """Fill a blank form with old, unsaved values. It asks about each that differs."""
        differing = {name: value for name, value in mine.items() if value != self.theirs[name]}
        self.clashes = [self.clash_over(name, value) for name, value in differing.items()]
        self.initial = {**self.initial, **differing, "opened": self._undisputed()}

    def unsaved_names(self) -> list[str]:
        """The fields of a refused form that hold something which is not stored."""
        names = [name for name in self.theirs if self.is_bound and name in self.fields]
        return [name for name in names if not self.is_left_alone(name, self.theirs[name])]

    def full_clean(self) -> None:
        super().full_clean()
        if not self.is_bound:
            return
        self.cleaned_data.pop("opened", None)
        if self.clashes:
            why = _(
                "Someone else changed the same thing while you were working. Choose what stays."
            )
        elif self.must_be_seen():
            why = _(
                "This was changed while you were working. The form now has those changes as well "
                "as yours. Check it, and then go on."
            )
        else:
            return
        self.conflict = Conflict(why)
        self.add_error(None, why)

    def api_defaults(self) -> dict[str, Any]:
        return super().api_defaults() | {"opened": None}

    def _opened_with(self) -> Values | None:
        try:
            given = json.loads(self.data.get("opened") or "null")
        except (ValueError, RecursionError):
            return {}
        return None if given is None else read_opened(self.fields, given)

    def _is_unticked(self, name: str) -> bool:
        """Radio buttons post nothing if the stored value is not a choice. That is not an edit."""
        return type(self.fields[name].widget) is forms.RadioSelect and name not in self.data

    def _ask_or_settle(self, clash: Clash) -> None:
        chosen = [one for one in clash.options if one.code == self.data.get(clash.choice_name)]
        if not chosen:
            self.clashes.append(clash)
        elif chosen[0].value != self.mine(clash.name):
            self.retype(**{clash.name: chosen[0].value})

    def _undisputed(self) -> Values:
        disputed = {clash.name for clash in self.clashes}
        return {name: value for name, value in self.theirs.items() if name not in disputed}


class Edit(Merging):
    """Changes fields of a `Versioned` subject."""

    pins: ClassVar[tuple[str, ...]] = ("version",)

    version = forms.IntegerField(widget=forms.HiddenInput, help_text="As last read.")

    def holder_of(self, name: str) -> Any:
        """The record that stores a field."""
        return self.subject

    def stored(self) -> dict[str, Any]:
        holders = {name: self.holder_of(name) for name in self.fields}
        values = {name: getattr(on, name) for name, on in holders.items() if hasattr(on, name)}
        return {
            name: list(value.all()) if isinstance(value, Manager) else value
            for name, value in values.items()
        }

    def api_defaults(self) -> dict[str, Any]:
        return super().api_defaults() | {"version": None}
