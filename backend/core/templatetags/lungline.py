import re
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from typing import Any
from uuid import uuid4

from django import template
from django.urls import resolve, reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import mark_safe
from lucide.templatetags.lucide import lucide

from backend.core import outbox, repeats
from backend.core.actions import Action

register = template.Library()

SHORTEST_NUMBER = 7  # Digits
_ACTIONS: dict[str, Any] = {}  # By the name of the route. Resolving one is slow.


@dataclass(frozen=True)
class Offer:
    url: str
    title: str


@register.simple_tag(takes_context=True)
def offer(context: Any, name: str, subject: Any = None) -> Offer | None:
    """An action by the name of its route, if it is this user's to take."""
    url = reverse(name, args=[subject.pk] if subject else [])
    if name not in _ACTIONS:
        _ACTIONS[name] = resolve(url).func.action  # type: ignore[attr-defined]
    action = _ACTIONS[name]
    return Offer(url, action.title) if action.is_offered(context["user"], subject or None) else None


@register.simple_tag
@cache
def icon(name: str) -> str:
    """A Lucide icon. Screen readers skip it, since the words beside it say what it means."""
    return mark_safe(lucide(name, size=20, aria_hidden="true", **{"class": "icon"}))


@register.simple_tag(takes_context=True)
def form_keys(context: Any, action: Action | None = None) -> str:
    """The hidden fields of a form that changes something.

    They are the CSRF token, the idempotency key and `typed_at`, which puts the form on the outbox.
    The outbox lists it under the title of `action`, or else under the words on its button.
    """
    hidden = '<input type="hidden" name="{}" value="{}">'
    token = context.get("csrf_token")  # The page that is kept for use offline has none.
    keys = (("csrfmiddlewaretoken", token), (repeats.FIELD, uuid4().hex if token else ""))
    html = format_html_join("", hidden, ((name, value or "") for name, value in keys))
    if action and not outbox.takes(action):
        return html
    title = format_html(' data-title="{}"', action.title) if action else ""
    return format_html('{}<input type="hidden" name="typed_at"{}>', html, title)


@register.filter
def authors(user: Any) -> str:
    return " ".join(outbox.authors_of(user))


@register.inclusion_tag("components/facts.html")
def facts(record: Any, *names: str) -> dict[str, Any]:
    """Fields of a record under their own labels."""
    return {"rows": [record.labelled(name) for name in names]}


@register.simple_tag(takes_context=True)
def page_link(context: Any, number: int, step: int) -> str:
    query = context["request"].GET.copy()
    query["page"] = str(number + step)
    return f"?{query.urlencode()}"


@register.filter
def iso_date(stored: str | None) -> date | None:
    """A date that was stored as text, so that a page shows it as it shows any other."""
    return date.fromisoformat(stored) if stored else None


@register.filter
def has_passed(moment: datetime) -> bool:
    return moment <= timezone.now()


@register.filter
def dialled(number: str) -> str:
    """A `tel:` URL. Of two numbers it takes the first. An extension is dialled after a pause."""
    plain = re.sub(r"^(\s*\+\d+\s*)\(0\)", r"\1", number or "")  # Not dialled from abroad
    plain = re.sub(r"(?i)(?<=\d)[\s,(]*(ext\w*|x)[.:]?\s*(?=\d)", ",", plain)
    first = re.split(r"\s(?:/|or|o)\s", plain)[0]
    is_whole = sum(map(str.isdigit, first)) >= SHORTEST_NUMBER  # Or else it is an area code.
    return "tel:" + re.sub(r"[^0-9+*#,]", "", first if is_whole else plain)


@register.filter
def ringing(number: str) -> str:
    """The number as a link that rings it, and stays on one line."""
    return format_html('<a class="phone" href="{}">{}</a>', dialled(number), number)
