"""An action is a form joined to a service. Its page and its endpoint are both made from it."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any, ClassVar

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from backend.core.errors import Conflict
from backend.core.models import Record
from backend.core.text import without_direction_controls

CARRY = "carry"  # The name of a button that opens another action's page with what has been typed


class Action(forms.Form):
    """Something that a user does to one `model`, or that creates one.

    `service` is called with the actor, the subject and the cleaned fields. It checks permission
    itself: `permitted` only decides whether the action is offered.
    """

    model: ClassVar[type[Record]]
    slug: ClassVar[str]
    creates: ClassVar[bool] = False
    service: ClassVar[Callable[..., Any]]
    permitted: ClassVar[Callable[..., bool]]

    title: ClassVar[Any]
    intro: ClassVar[Any] = ""
    button: ClassVar[Any] = _("Save")
    template: ClassVar[str] = "action.html"
    result_template: str = ""  # For a secret or an answer, instead of a redirect
    changes_nothing: ClassVar[bool] = False  # A search or a preview, which is safe to repeat
    # For a `CARRY` button: each field here, and the other form's field whose text it starts with
    carried_from: ClassVar[dict[str, str]] = {}

    def __init__(
        self, data: Any = None, files: Any = None, *, actor: Any, subject: Any = None
    ) -> None:
        typed: Any = data and _without_controls(data)
        carried: Any = typed if typed and CARRY in typed else {}
        if carried:
            typed = files = None
        super().__init__(typed, files, label_suffix="", use_required_attribute=False)
        self.actor, self.subject = actor, subject
        self.conflict: Conflict | None = None
        for field in self.fields.values():  # A browser would silently shorten pasted text.
            field.widget.attrs.pop("maxlength", None)
        self.prepare()
        for name, source in self.carried_from.items():
            if carried.get(source):
                self.initial = {**self.initial, name: carried[source]}

    @classmethod
    def route_name(cls) -> str:
        return f"{cls.model._meta.model_name}-{cls.slug}"

    @classmethod
    def route(cls) -> str:
        subject = "" if cls.creates else "<uuid:pk>/"
        return f"{cls.model.collection()}/{subject}{cls.slug}/"

    @classmethod
    def takes_files(cls) -> bool:
        return any(isinstance(field, forms.FileField) for field in cls.base_fields.values())

    @classmethod
    def subjects(cls, actor: Any) -> QuerySet[Any]:
        return cls.model.visible_to(actor)

    @classmethod
    def is_offered(cls, actor: Any, subject: Any = None) -> bool:
        return cls.permitted(actor) if cls.creates else cls.permitted(actor, subject)

    @classmethod
    def is_allowed(cls, actor: Any, subject: Any, *, posting: bool) -> bool:
        """A post that came too late reaches the service, which then says who acted first."""
        return cls.is_offered(actor, subject) or (posting and cls.may_be_late(actor, subject))

    @classmethod
    def may_be_late(cls, actor: Any, subject: Any) -> bool:
        """Whether this actor could have done it, if nobody else had acted on the subject first."""
        return False

    def prepare(self) -> None:
        """Fit choices and initial values to the actor and the subject."""

    def start_from(self, searched: str) -> None:
        """Fill in what was typed in the search that led to this page."""

    def choose_among(self, name: str, records: QuerySet[Any]) -> None:
        self.fields[name].queryset = records  # type: ignore[attr-defined]

    def page_context(self) -> dict[str, Any]:
        shown = {name: getattr(self.subject, name, None) for name in ("patient", "episode")}
        return {"subject": self.subject, **shown}

    def has_only_questions(self) -> bool:
        """Whether every error is only a `Question` to confirm."""
        return all(isinstance(self.fields.get(name), Question) for name in self.errors)

    def asks(self, name: str, question: str) -> str:
        """Show a `Question`, even on a blank form. Returns the value of its tick."""
        field = self.fields[name]
        field.help_text = question
        field.widget.attrs["value"] = tick = sha256(question.encode()).hexdigest()[:16]
        return tick

    def confirms(self, name: str, question: str) -> bool:
        """Whether this `Question` was ticked for exactly this text. If not, the form asks it.

        `question` must quote the values that it is about, so that a new value is asked about again.
        """
        answer = self.cleaned_data.get(name)
        if answer in (self.asks(name, question), str(True)):  # A program sends `true`.
            return True
        self.fields[name].help_text = ""
        self.add_error(name, question)
        return False

    def api_defaults(self) -> dict[str, Any]:
        """The values of fields that an API call leaves out. They are those of the blank page."""
        return {name: self[name].value() for name in self.fields}

    def perform(self) -> Any:
        """The service's result. If it did not run or refused, the form has errors instead."""
        if not self.is_valid():
            return None
        subjects = () if self.creates else (self.subject,)
        values = {
            name: value
            for name, value in self.cleaned_data.items()
            if not isinstance(self.fields.get(name), Question)
        }
        try:
            return type(self).service(self.actor, *subjects, **values)
        except ValidationError as error:
            self.add_error(None, error)
        except Conflict as conflict:
            self.conflict = conflict
            self.add_error(None, str(conflict))
        return None

    def back_url(self) -> str:
        return "/" if self.creates else str(self.subject.get_absolute_url())

    def next_url(self, result: Any) -> str:
        return str(result.get_absolute_url()) if result else self.back_url()


def _without_controls(typed: QueryDict) -> QueryDict:
    """Remove direction controls before validation, so that what is checked is what is stored."""
    plain = QueryDict(mutable=True)
    for name, values in typed.lists():
        plain.setlist(name, list(map(without_direction_controls, values)))
    return plain


class Chore(Action):
    """An action that has no record as its subject. Its URL is made of `topic` and `slug`."""

    topic: ClassVar[str]
    creates = True

    @classmethod
    def route_name(cls) -> str:
        return f"{cls.topic}-{cls.slug}"

    @classmethod
    def route(cls) -> str:
        return f"{cls.topic}/{cls.slug}/"

    def next_url(self, result: Any) -> str:
        return self.back_url()


class Tick(forms.CheckboxInput):
    """Its value is a hash of the question, so a tick for one value does not confirm another."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        return data.get(name, "")

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        return super().get_context(name, value == self.attrs.get("value"), attrs)


class Question(forms.BooleanField):
    """A box that a page shows only once there is something to confirm: see `Action.confirms`."""

    is_question = True
    widget = Tick

    def __init__(self, *, label: Any) -> None:
        super().__init__(label=label, required=False)

    def to_python(self, value: Any) -> Any:
        return value
