"""The server's side of the outbox, in which a device keeps a form until it is stored.

A form can arrive hours after it was typed. An `Entry` is stored all the same, with its own time.
Any other action is a decision, which may no longer hold, so its author must look at it again.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, ClassVar, Self

from django import forms
from django.core.exceptions import BadRequest
from django.http import HttpRequest, JsonResponse
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from backend.core.actions import Action
from backend.core.fields import BloodPressure, Measure

HEADER = "X-Lungline-Outbox"  # It asks for the answer in JSON.
FIELDS = ("typed_by", "typed_at", "pressed_at", "only_check")
LATE_AFTER, LONGEST_WAIT = timedelta(minutes=2), timedelta(days=30)


class Entry(Action):
    """Something seen or said, which stays true however late it arrives."""

    typed_at: datetime | None = None  # None unless it came from an outbox
    is_unattended = False  # Sent long after its button was pressed, so nobody can answer a question

    def full_clean(self) -> None:
        super().full_clean()
        if self.is_bound and self.typed_at and not self.errors:
            self.keep_time(self.typed_at)

    def keep_time(self, typed_at: datetime) -> None:
        """Put the time of typing into `cleaned_data`, in the form that the service takes."""
        raise NotImplementedError


class Measured(Entry):
    """An entry whose service takes `taken_at`. If that is blank, it is the time of typing."""

    def keep_time(self, typed_at: datetime) -> None:
        self.cleaned_data["taken_at"] = self.cleaned_data.get("taken_at") or typed_at

    def boxes(self) -> dict[str, Any]:
        """How to read each number, for the device."""
        numbers = Measure | BloodPressure
        return {name: one.rule() for name, one in self.fields.items() if isinstance(one, numbers)}


class Words(Entry):
    """A message or note. A late one goes at the end of its thread, and says when it was typed."""

    words: ClassVar[str] = "text"

    def keep_time(self, typed_at: datetime) -> None:
        if timezone.now() - typed_at <= LATE_AFTER:
            return
        field: Any = self.fields[self.words]
        remark = _("(Written %(when)s, and sent later.)") % {"when": _shown(typed_at)}
        gap = "\n" if isinstance(field.widget, forms.Textarea) else " "
        marked = f"{self.cleaned_data[self.words]}{gap}{remark}".strip()
        if len(marked) <= field.max_length:
            self.cleaned_data[self.words] = marked


def takes(action: Action) -> bool:
    """Whether the outbox keeps this form. Those that answer with a secret or a search skip it."""
    return not (action.result_template or action.changes_nothing)


def authors_of(user: Any) -> list[str]:
    """The ids under which a device keeps this user's forms.

    They include the patient's id, so a waiting reading is still sent after they get a new slip.
    """
    held = None if user.is_staff else getattr(user, "portal_pass", None)
    return [str(user.pk), *([str(held.patient_id)] if held else [])]


@dataclass(frozen=True)
class Sending:
    """The fields that the outbox adds to a post. All are empty if the browser runs no scripts."""

    typed_by: list[str]
    typed_at: datetime | None
    pressed_at: datetime | None
    only_check: bool

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        by, typed_at, pressed_at, only_check = (request.POST.get(name, "") for name in FIELDS)
        return cls(by.split(), _past(typed_at), _past(pressed_at), bool(only_check))

    def is_by(self, user: Any) -> bool:
        """Another tab may have signed in as someone else since it was typed."""
        return not self.typed_by or not set(self.typed_by).isdisjoint(authors_of(user))

    def apply_to(self, form: Action) -> None:
        """Give an `Entry` its time of typing. A form that has waited too long gets an error."""
        now = timezone.now()
        waited = now - (self.pressed_at or now)
        if isinstance(form, Entry):
            form.typed_at = self.typed_at
            form.is_unattended = waited > LATE_AFTER and not self.only_check
        is_stale = waited > (LONGEST_WAIT if isinstance(form, Entry) else LATE_AFTER)
        if (self.only_check or is_stale) and form.is_valid():
            form.add_error(
                None, _("This has not been saved. Check that it still holds, and send it.")
            )


def sent(next_url: str) -> JsonResponse:
    return JsonResponse({"state": "sent", "next": next_url})


def refused(form: Action) -> JsonResponse:
    problems = [str(error) for errors in form.errors.values() for error in errors]
    answer = {"state": "refused", "problems": problems, "mayWait": isinstance(form, Entry)}
    return JsonResponse(answer, status=400)


def _past(text: str) -> datetime | None:
    """A device's clock may be ahead, and nothing was typed in the future."""
    try:
        return min(datetime.fromisoformat(text), timezone.now()) if text else None
    except (ValueError, TypeError):
        raise BadRequest("A time must be ISO 8601, with its offset.") from None


def _shown(moment: datetime) -> str:
    local = timezone.localtime(moment)
    return f"{date_format(local, 'SHORT_DATETIME_FORMAT')} {local.tzname()}"
