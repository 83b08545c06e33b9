from datetime import datetime
from typing import Any
from uuid import uuid4

from django import template
from django.template.loader import render_to_string
from django.urls import resolve, reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join

from backend.core import repeats

register = template.Library()


@register.simple_tag(takes_context=True)
def action(context: Any, name: str, subject: Any = None, look: str = "secondary") -> str:
    """A link to an action's page, or nothing if the action is not this user's to take."""
    url, form = _offered(context, name, subject)
    if form is None:
        return ""
    return format_html('<a class="button {}" href="{}">{}</a>', look, url, form.title)


@register.simple_tag(takes_context=True)
def form_keys(context: Any) -> str:
    """For every form that changes something: the CSRF token, and a key that marks a repeat."""
    hidden = '<input type="hidden" name="{}" value="{}">'
    keys = (("csrfmiddlewaretoken", context["csrf_token"]), (repeats.FIELD, uuid4().hex))
    return format_html_join("", hidden, keys)


@register.inclusion_tag("parts/facts.html")
def facts(record: Any, *names: str) -> dict[str, Any]:
    """Fields of a record under their own labels."""
    return {"rows": [record.labelled(name) for name in names]}


@register.simple_tag(takes_context=True)
def action_now(context: Any, name: str, subject: Any, look: str = "") -> str:
    """A button that takes an action with no fields at once, if it is this user's to take."""
    url, form = _offered(context, name, subject)
    if form is None:
        return ""
    return render_to_string(
        "parts/button_form.html",
        {"url": url, "look": look, "label": form.title, "csrf_token": context["csrf_token"]},
    )


@register.filter
def waited(since: datetime) -> str:
    hours, minutes = divmod(int((timezone.now() - since).total_seconds()) // 60, 60)
    if hours >= 48:
        return f"{hours // 24} d"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


@register.filter
def has_passed(moment: datetime) -> bool:
    return moment <= timezone.now()


def _offered(context: Any, name: str, subject: Any) -> tuple[str, Any]:
    url = reverse(name, args=[subject.pk] if subject else [])
    form = resolve(url).func.action  # type: ignore[attr-defined]
    return url, form if form.is_offered(context["user"], subject) else None
