"""Page a list by key, so that rows which come or go between pages neither hide nor repeat others.

A key holds the values by which the last row was ordered, so it outlives that row.
"""

import json
from base64 import urlsafe_b64encode
from dataclasses import dataclass, replace
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.db import connection
from django.db.models import F, OrderBy, Q, QuerySet
from django.utils.crypto import salted_hmac
from rest_framework.exceptions import ParseError
from rest_framework.pagination import PageNumberPagination
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param


@dataclass(frozen=True)
class _Term:
    name: str
    descends: bool
    has_nulls_last: bool

    def beyond(self, value: Any) -> Q:
        is_null = Q((f"{self.name}__isnull", True))
        if value is None:
            return Q(pk__in=[]) if self.has_nulls_last else ~is_null
        further = Q((f"{self.name}__{'lt' if self.descends else 'gt'}", value))
        return further | is_null if self.has_nulls_last else further


class Keyed:
    """Rows in their own order, with ties broken by the primary key."""

    def __init__(self, rows: QuerySet[Any]) -> None:
        order = [*(rows.query.order_by or rows.model._meta.ordering), "pk"]
        terms = {f"page_key_{n}": _as_order(term) for n, term in enumerate(order)}
        keys: dict[str, Any] = {name: term.expression for name, term in terms.items()}
        self.rows = rows.annotate(**keys).order_by(*terms.values())
        self.terms = [_Term(name, by.descending, _has_nulls_last(by)) for name, by in terms.items()]

    def key_of(self, row: Any) -> list[Any]:
        return [getattr(row, term.name) for term in self.terms]

    def after(self, key: list[Any] | None, *, backwards: bool = False) -> QuerySet[Any]:
        """The rows after `key` or, with `backwards`, those before it. The nearest come first."""
        if key is None:
            return self.rows
        beyond, level = Q(pk__in=[]), Q()
        for term, value in zip(self.terms, key, strict=True):
            if backwards:
                term = replace(
                    term, descends=not term.descends, has_nulls_last=not term.has_nulls_last
                )
            beyond |= level & term.beyond(value)
            level &= Q((term.name, value))
        return (self.rows.reverse() if backwards else self.rows).filter(beyond)


def sealed(scope: str, *values: Any) -> str:
    """Encrypt values for use in a URL. The key of a list of patients holds a patient's name."""
    return _cipher(scope).encrypt(json.dumps(values, default=str).encode()).decode()


def unsealed(scope: str, text: str) -> list[Any]:
    try:
        return list(json.loads(_cipher(scope).decrypt(text)))
    except (InvalidToken, ValueError):
        raise ParseError("This is no page of this list. Start again from the first.") from None


class KeyPagination(PageNumberPagination):
    """`next` and `previous` carry a key. A `page` with no key is counted from the top."""

    rows: list[Any]

    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> list[Any]:
        self.asked, self.keyed, size = request, Keyed(queryset), self.page_size or 0
        if not (given := request.query_params.get("key")):
            self.rows = super().paginate_queryset(self.keyed.rows, request, view) or []
            page: Any = self.page
            self.count, self.number = page.paginator.count, page.number
            self.has_previous, self.has_next = page.has_previous(), page.has_next()
            return self.rows
        self.number, backwards, key = unsealed(request.path, given)
        found = list(self.keyed.after(key, backwards=backwards)[: size + 1])
        self.count, has_more = queryset.count(), len(found) > size
        self.rows = found[:size][:: -1 if backwards else 1]
        self.has_previous, self.has_next = (has_more, True) if backwards else (True, has_more)
        return self.rows

    def get_paginated_response(self, data: Any) -> Response:
        links = {
            "next": self._link(backwards=False) if self.has_next else None,
            "previous": self._link(backwards=True) if self.has_previous else None,
        }
        return Response({"count": self.count, **links, "results": data})

    def get_schema_operation_parameters(self, view: Any) -> list[Any]:
        about = {"name": "key", "in": "query", "description": "As `next` or `previous` gives it."}
        key = about | {"required": False, "schema": {"type": "string"}}
        return [*super().get_schema_operation_parameters(view), key]

    def _link(self, *, backwards: bool) -> str | None:
        if not self.rows:
            return None
        number = max(1, self.number + (-1 if backwards else 1))
        key = self.keyed.key_of(self.rows[0 if backwards else -1])
        url = replace_query_param(self.asked.build_absolute_uri(), "page", number)
        return replace_query_param(url, "key", sealed(self.asked.path, number, backwards, key))


def _as_order(term: Any) -> OrderBy:
    if isinstance(term, str):
        return OrderBy(F(term.removeprefix("-")), descending=term.startswith("-"))
    return term if isinstance(term, OrderBy) else OrderBy(term)


def _has_nulls_last(order: OrderBy) -> bool:
    if order.nulls_first or order.nulls_last:
        return bool(order.nulls_last)
    return connection.features.nulls_order_largest != order.descending


def _cipher(scope: str) -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac(__name__, scope, algorithm="sha256").digest()))
