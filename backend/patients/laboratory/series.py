"""A patient's results, test by test."""

from collections.abc import Iterable

from backend.patients.laboratory.catalogue import TESTS
from backend.patients.laboratory.judging import R

PLACES = {code: place for place, code in enumerate(TESTS)}


def in_panel_order(results: Iterable[R]) -> list[R]:
    """In the catalogue's order, then other tests by name. One test's results keep their order."""
    return sorted(
        results,
        key=lambda one: (PLACES[one.code], "") if one.code else (len(PLACES), one.test.casefold()),
    )


def by_test(newest_first: Iterable[R]) -> list[list[R]]:
    series: dict[tuple[str, str], list[R]] = {}
    for one in in_panel_order(newest_first):
        series.setdefault((one.code, "" if one.code else one.test.casefold()), []).append(one)
    return list(series.values())


def that_stand(newest_first: Iterable[R]) -> list[R]:
    """Each test's latest. If that has no value, such as "clotted", also the last that has."""
    standing: list[R] = []
    for results in by_test(newest_first):
        numbers = (one for one in results if one.value is not None or one.answer)
        standing += dict.fromkeys([results[0], next(numbers, results[0])])
    return standing
