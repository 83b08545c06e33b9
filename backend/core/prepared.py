"""Compile a query once, and run it many times.

Django takes several times longer to build a query than the database takes to answer it. That
matters for the dozen that every change runs.
"""

from collections.abc import Callable, Collection, Iterator
from copy import copy
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import count, islice
from typing import Any
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import DateTimeField, QuerySet, UUIDField

Argument = Collection[UUID] | datetime

# Stand-ins count up from these, which no record has.
FIRST_ID, FIRST_MOMENT = 1 << 127, datetime(1901, 2, 3, tzinfo=UTC)
KEPT_PER_QUERY = 128  # Each number of ids has its own SQL.
ID_FIELD: Any = UUIDField()
MOMENT_FIELD: Any = DateTimeField()


class Prepared:
    """Decorates a function that makes a `values_list` from collections of ids and from moments.

    The function is called with stand-ins, and its SQL is kept. So it must pass its arguments to the
    query unchanged, and depend on nothing else that can change, such as the clock or the language.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, Any]]) -> None:
        self.build = build
        self._compiled = lru_cache(KEPT_PER_QUERY)(self._compile)

    def __call__(self, *arguments: Argument) -> Iterator[tuple[Any, ...]]:
        sizes = (None if isinstance(one, datetime) else len(one) for one in arguments)
        try:
            compiler, sql, parameters, stand_ins = self._compiled(*sizes)
        except EmptyResultSet:
            return iter(())
        real = dict(zip(stand_ins, _as_parameters(arguments), strict=True))
        compiler = copy(compiler)
        compiler.connection = connections[DEFAULT_DB_ALIAS]  # Each thread has its own.
        with compiler.connection.cursor() as cursor:
            cursor.execute(sql, [real.get(one, one) for one in parameters])
            return iter(compiler.results_iter([cursor.fetchall()], tuple_expected=True))

    def _compile(self, *sizes: int | None) -> tuple[Any, str, Any, list[Any]]:
        ids = (UUID(int=number) for number in count(FIRST_ID))
        stand_ins: list[Argument] = [
            FIRST_MOMENT + timedelta(days=place) if size is None else list(islice(ids, size))
            for place, size in enumerate(sizes)
        ]
        compiler = self.build(*stand_ins).query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        return compiler, sql, parameters, list(_as_parameters(stand_ins))


def _as_parameters(arguments: Collection[Argument]) -> Iterator[Any]:
    connection = connections[DEFAULT_DB_ALIAS]
    for argument in arguments:
        if isinstance(argument, datetime):
            yield MOMENT_FIELD.get_db_prep_value(argument, connection)
        else:
            yield from (ID_FIELD.get_db_prep_value(one, connection) for one in argument)
