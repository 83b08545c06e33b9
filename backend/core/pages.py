"""What pages share: finding a record, and showing an action."""

import re
import secrets
from collections.abc import Callable, Iterator
from typing import Any, TypeVar
from uuid import UUID

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import URLPattern, path
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from backend.audit.trail import LISTED, record_reads
from backend.core import outbox
from backend.core.actions import Action
from backend.core.errors import KeyReused, require
from backend.core.models import Record
from backend.core.repeats import FIELD, attempting

R = TypeVar("R", bound=Record)

PAGE_ROWS = 50
REFRESH_HEADER = "X-Lungline-Refresh"  # From an open page, with the stamps of the rows that it has
SEARCHES_KEPT, MOST_TERMS, LONGEST_TERM = 20, 10, 200


class SignedIn(HttpRequest):
    """A request that has passed the sign-in middleware."""

    user: Any


def find(model: type[R], user: Any, pk: UUID) -> R:
    """The record, noted as read in the audit trail. A 404 if `user` may not see it."""
    return find_among(model.visible_to(user), user, pk)


def find_among(records: QuerySet[R], user: Any, pk: UUID) -> R:
    found = get_object_or_404(records, pk=pk)
    record_reads(user, [found])
    return found


def listed(request: SignedIn, records: QuerySet[R]) -> "Page[R]":
    """The requested page of a list, noted as seen."""
    page = Paginator(records, PAGE_ROWS).get_page(request.GET.get("page"))
    record_reads(request.user, page, LISTED)
    return page


def page_number(request: HttpRequest) -> int:
    typed = request.GET.get("page", "")
    return int(typed) if re.fullmatch("[1-9][0-9]{0,3}", typed) else 1


def posted_search(request: SignedIn) -> QueryDict | HttpResponse:
    """What was searched for or, just after the post, a redirect to where that can be read.

    No name may land in a browser's history or a proxy's log, and yet Back must work. So the
    session keeps the terms, and the address holds only a random key to them.
    """
    searches = request.session.get("searches", {})
    if request.method != "POST":
        return QueryDict(searches.get(request.GET.get("search"), ""))
    terms, key = QueryDict(mutable=True), secrets.token_hex(8)
    terms.update({name: value[:LONGEST_TERM] for name, value in list(_typed(request))[:MOST_TERMS]})
    kept = list(searches.items())[1 - SEARCHES_KEPT :]
    request.session["searches"] = dict(kept) | {key: terms.urlencode()}
    return redirect(f"{request.path}?search={key}")


def action_page(action: type[Action]) -> URLPattern:
    return path(action.route(), action_view(action), name=action.route_name())


def action_view(action: type[Action]) -> Callable[..., HttpResponse]:
    @require_http_methods(["GET", "POST"])
    def view(request: SignedIn, pk: UUID | None = None) -> HttpResponse:
        if action.changes_nothing and not action.takes_files():
            terms = posted_search(request)
            if isinstance(terms, HttpResponse):
                return terms
            form = _form(action, request, pk, terms or None)
            return _answer(request, form, form.perform())
        if request.method == "GET":
            form = _form(action, request, pk, None)
            if searched := posted_search(request).get("q"):
                form.start_from(searched)
            return _form_page(request, form)
        if action.changes_nothing:
            form = _form(action, request, pk, request.POST)
            return _answer(request, form, form.perform())
        return _posted(action, request, pk)

    view.action = action  # type: ignore[attr-defined]
    return view


def _posted(action: type[Action], request: SignedIn, pk: UUID | None) -> HttpResponse:
    sending = outbox.Sending.of(request)
    if not sending.is_by(request.user):
        return HttpResponse(status=401)
    if pk and sending.typed_at and issubclass(action, outbox.Entry):
        pk = action.model.successor_of(pk)
    try:
        with attempting(request, sorted(_typed(request))) as attempt:
            if not attempt.is_repeat:
                sending.apply_to(form := _form(action, request, pk, request.POST))
                result = form.perform()
                if form.is_valid():
                    attempt.succeed(result, form.next_url(result))
    except KeyReused:
        form = _form(action, request, pk, request.POST)
        saved = _("This form was saved before, with other values. Send it again to save these too.")
        form.add_error(None, saved)
        return _form_page(request, form, status=422)
    if not (attempt.is_repeat or attempt.has_succeeded):
        return _answer(request, form, result)
    next_url = attempt.receipt.next_url
    if not (action if attempt.is_repeat else form).result_template:
        return outbox.sent(next_url) if outbox.HEADER in request.headers else redirect(next_url)
    if attempt.is_repeat:  # A secret is shown once, and never stored.
        return render(request, "shown_once.html", {"next_url": next_url})
    return _answer(request, form, result)


def _form(action: type[Action], request: SignedIn, pk: UUID | None, posted: Any) -> Action:
    subject = find_among(action.subjects(request.user), request.user, pk) if pk else None
    require(action.is_allowed(request.user, subject, posting=posted is not None))
    files = request.FILES if posted is not None else None
    return action(posted, files, actor=request.user, subject=subject)


def _answer(request: SignedIn, form: Action, result: Any) -> HttpResponse:
    if not form.is_valid():
        return _form_page(request, form, 409 if form.conflict else 400 if form.is_bound else 200)
    if form.result_template:
        return render(request, form.result_template, {"result": result, "form": form})
    return redirect(form.next_url(result))


def _form_page(request: SignedIn, form: Action, status: int = 200) -> HttpResponse:
    if outbox.HEADER in request.headers:
        return outbox.refused(form)
    context = {"form": form, "entry_key": request.POST.get(FIELD), "key_is_spent": status == 422}
    return render(request, form.template, context | form.page_context(), status=status)


def _typed(request: SignedIn) -> Iterator[tuple[str, str]]:
    for name, values in request.POST.lists():
        if name not in ("csrfmiddlewaretoken", FIELD, *outbox.FIELDS):
            yield from ((name, value) for value in values)
