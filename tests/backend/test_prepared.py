"""A query that is compiled once must answer as a fresh one does."""

from datetime import timedelta
from inspect import signature
from itertools import product

from django.utils import timezone, translation

from backend.accounts import rosters
from backend.accounts.models import Facility, Team, User
from backend.core.prepared import Prepared
from backend.pathway import queries
from backend.patients.models import Episode, Patient
from tests.backend.world import NEWS2_OF_8

PREPARED = [
    one
    for module in (queries, rosters)
    for one in vars(module).values()
    if isinstance(one, Prepared)
]
MODELS = {"ids": Episode, "patient_ids": Patient, "facility_ids": Facility}
MODELS |= {"team_ids": Team, "user_ids": User}


def values_for(parameter):
    if parameter not in MODELS:
        return [timezone.now() + timedelta(days=days) for days in (-1, 400)]
    ids = list(MODELS[parameter].objects.values_list("pk", flat=True))
    return [[], ids[:1], ids[-1:], ids]


def test_each_gives_the_rows_of_a_fresh_query_for_any_ids_and_time(world, subtests):
    world.reading_group(world.home)
    world.sign(world.analysed(), critical_finding="Pneumothorax", release=False)
    world.refer()
    world.observe(NEWS2_OF_8)
    world.triage.post(f"episodes/{world.episode.pk}/lab-results/", test="K", result="4")
    world.slip()
    world.discharge(episode=world.register())
    for query in PREPARED:
        with subtests.test(query.build.__name__):
            tries = list(product(*map(values_for, signature(query.build).parameters)))
            found = [list(query(*arguments)) for arguments in tries]
            assert found == [list(query.build(*arguments)) for arguments in tries]
            assert any(found)


def test_none_depends_on_the_clock_or_the_language(world):
    def compiled(query):
        sizes = (1 if name in MODELS else None for name in signature(query.build).parameters)
        return query._compile(*sizes)[1:]

    before = list(map(compiled, PREPARED))
    world.clock.shift(timedelta(days=400))
    with translation.override("es"):
        assert list(map(compiled, PREPARED)) == before
