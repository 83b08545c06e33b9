"""A patient as another system describes them, by HL7 or FHIR, and what that does to a chart."""

import operator
import re
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import reduce
from typing import Any

from django.db.models import Q
from django.utils import timezone

from backend.accounts.models import Facility, User
from backend.core.errors import require
from backend.core.fields import OLDEST_YEARS
from backend.core.folding import names_agree
from backend.patients import identity
from backend.patients.access import looks_after, triages
from backend.patients.changes import changing
from backend.patients.episodes import record_death
from backend.patients.events import DeathCorrected
from backend.patients.models import Episode, Event, Identifier, Patient, Sex, Stay
from backend.patients.numbers import Number, number_key

# Results still find another facility's patient this long after they left. A TB culture takes weeks.
RESULTS_FOLLOW_FOR = timedelta(days=60)
MADE_HERE = re.compile("(LL|TEMP)-[0-9]{9}")  # A record number that Lungline made up


@dataclass(frozen=True)
class Person:
    record_numbers: list[str] = field(default_factory=list)  # The facility's own
    identifiers: list[Number] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # In every script
    born: str = ""  # As much as is known: 1970, 1970-05 or 1970-05-17
    details: dict[str, str] = field(default_factory=dict)  # Only the chart's fields that it gives
    is_dead: bool | None = None
    died_at: datetime | None = None

    @property
    def numbers(self) -> list[str]:
        return [*self.record_numbers, *(number.value for number in self.identifiers)]

    def numbers_at(self, facility: Facility) -> list[Number]:
        own = (Number(issuer_of(facility), value) for value in self.record_numbers)
        return [*own, *self.identifiers]


def issuer_of(facility: Facility) -> str:
    return facility.issuer or facility.name


def is_birth_date(day: date) -> bool:
    """Whether it is possible. Tomorrow is allowed, since it is already that day further east."""
    today = timezone.localdate()
    return day <= today + timedelta(days=1) and today.year - day.year <= OLDEST_YEARS


def charts_of(facility: Facility, person: Person, *, or_lately: bool = False) -> set[Patient]:
    """The charts that a person's numbers find: the facility's own, and visitors' who lie in it.

    With `or_lately`, and no other match, also those of visitors who left in the last 60 days. If a
    visitor also has a chart here with no open episode, only the one in use is returned.
    """
    if not (numbers := person.numbers_at(facility)):
        return set()
    by_record = [(facility.pk, number_key(value)) for value in person.record_numbers]
    by_record += [
        (other.pk, number.keys[1])
        for other in (Facility.objects.exclude(issuer="") if person.identifiers else ())
        for number in person.identifiers
        if other.issues(number.issuer)
    ]
    held = Identifier.standing().filter(
        _any([Q(issuer_key=one.keys[0], number_key=one.keys[1]) for one in numbers])
    )
    conditions = [Q(facility=pk, number_key=key) for pk, key in by_record]
    conditions += [Q(pk=pk) for pk in held.values_list("patient", flat=True)]
    found = Patient.objects.filter(_any(conditions)).select_related("facility").order_by()
    charts = {chart.kept for chart in found}
    own = {chart for chart in charts if chart.facility_id == facility.pk}
    if own == charts:
        return own
    stays = Stay.objects.filter(facility=facility, episode__patient__in=charts - own)
    lately = Q(ended_at=None) | Q(ended_at__gt=timezone.now() - RESULTS_FOLLOW_FOR)
    visits = list(stays.filter(lately, began_at__isnull=False).select_related("episode__patient"))
    here = {stay.patient for stay in visits if stay.is_current}
    if here and len(own) == 1 and not Episode.open_of(*own):
        return here
    return own | here or {stay.patient for stay in visits if or_lately}


def lookalikes(facility: Facility, person: Person) -> list[Patient]:
    """Charts that have none of their numbers, and may be theirs all the same."""
    found = [one for n in person.record_numbers for one in identity.near_numbers(facility.pk, n)]
    here_or_coming = Stay.objects.filter(facility=facility, ended_at=None)
    here = here_or_coming.values("episode__patient")
    if len(person.born) == 10:
        ours = Q(facility=facility) | Q(pk__in=here)
        peers = Patient.objects.filter(ours, birth_date=person.born, merged_into=None)
        found += [peer for peer in peers if agreement(person, peer)["name"]]
    return list(dict.fromkeys(chart.kept for chart in found))


def agreement(person: Person, chart: Patient) -> dict[str, bool | None]:
    """For each part of the identity, whether the two agree. None if either does not give it."""
    names = [names_agree(name, chart.name_key) for name in person.names]
    born, sexes = chart.birth_date, {person.details.get("sex", Sex.UNKNOWN), chart.sex}
    has_rival = any(identity.rival_identifier(chart, number) for number in person.identifiers)
    return {
        "name": any(names) if names else None,
        "birth_date": born.isoformat().startswith(person.born) if born and person.born else None,
        "sex": None if Sex.UNKNOWN in sexes else len(sexes) == 1,
        "national_number": False if has_rival else None,
    }


def is_contradicted(person: Person, chart: Patient) -> bool:
    return False in agreement(person, chart).values()


def is_someone_else(person: Person, chart: Patient) -> bool:
    """Whether the differences are too great to be a correction of this chart.

    They are if the national numbers differ, or if the name or the birth date differs and neither
    agrees. The second rule does not apply to an unidentified patient's chart.
    """
    agrees = agreement(person, chart)
    pair = (agrees["name"], agrees["birth_date"])
    is_nameless = chart.is_temporary and chart.estimated_age is not None
    is_other = False in pair and True not in pair and not is_nameless
    return is_other or agrees["national_number"] is False


def is_death_doubted(person: Person, chart: Patient) -> bool:
    """Whether an episode began over a day after the death, or staff have taken one back before."""
    since = (person.died_at or timezone.now()) + timedelta(days=1)
    corrections = Event.objects.filter(episode__patient=chart, code=DeathCorrected.code)
    return chart.episodes.filter(created_at__gt=since).exists() or corrections.exists()


def person_register(actor: User, facility: Facility, person: Person) -> Patient:
    """Make a chart and its first episode. The actor must have triage's rights at the facility.

    The first record number is the chart's, and the others become identifiers.
    """
    first, *more = person.record_numbers or [""]
    return identity.patient_register(
        actor,
        facility=facility,
        record_number=first,
        identifiers=[*(Number(issuer_of(facility), one) for one in more), *person.identifiers],
        **_chart_fields(person, None),
    )


def person_update(actor: User, facility: Facility, chart: Patient, person: Person) -> None:
    """Copy a person's details and new numbers to their chart. The caller holds its lock.

    Another facility's chart only gains numbers. A record number that Lungline made up is replaced
    by the facility's own. A number that belongs to another chart is refused.
    """
    numbers = person.numbers_at(facility)
    if chart.facility_id == facility.pk:
        keys = set(map(number_key, person.record_numbers))
        if (
            keys
            and MADE_HERE.fullmatch(chart.record_number)
            and not keys & chart.record_number_keys
        ):
            renumber(actor, chart, person.record_numbers[0])
        numbers = [one for one in numbers if not _is_record_number(one, chart, facility)]
        values = _chart_fields(person, chart)
        if changed := {name: new for name, new in values.items() if getattr(chart, name) != new}:
            unchanged: Any = {"version": chart.version, "record_number": chart.record_number}
            identity.patient_edit(actor, chart, **unchanged, **changed)
    new = [number for number in numbers if not chart.has_number(number)]
    if new and identity.keeps_identifiers(actor, chart):
        identity.identifiers_add(actor, chart, identifiers=new)


def renumber(actor: User, chart: Patient, record_number: str) -> None:
    """Change a record number. The old one stays as an identifier, so that its scans still match."""
    with changing(Episode.current_of(chart), actor):
        old = Number(issuer_of(chart.facility), chart.record_number)
        if not any(one.number.keys == old.keys for one in chart.identifiers):
            Identifier.objects.create(patient=chart, issuer=old.issuer, value=old.value)
        identity.patient_edit(actor, chart, version=chart.version, record_number=record_number)


def death_record(actor: User, chart: Patient, died_at: datetime | None) -> None:
    """Record a death, which ends every open episode and any monitoring at home.

    Triage, or whoever looks after the patient, may. A death that is already recorded stays as is.
    """
    with changing(episode := Episode.current_of(chart), actor) as change:
        require(triages(actor, chart) or looks_after(actor, episode))
        if episode.patient.died_at is None:
            record_death(change, died_at)


def _is_record_number(number: Number, chart: Patient, facility: Facility) -> bool:
    """The chart's present number is tried first, since its earlier ones cost a query."""
    key = number.keys[1]
    return number.issuer == issuer_of(facility) and (
        key == number_key(chart.record_number) or key in chart.record_number_keys
    )


def _chart_fields(person: Person, chart: Patient | None) -> dict[str, Any]:
    """A person's details as fields of a chart.

    A year or month of birth gives only an age: the lowest possible, so that no child is scored as
    an adult.
    """
    values: dict[str, Any] = {}
    for name, text in person.details.items():
        column: Any = Patient._meta.get_field(name)
        values[name] = " ".join(text.split())[: column.max_length]
    if len(person.born) == 10:
        values["birth_date"] = date.fromisoformat(person.born)
    elif person.born and not (chart and chart.birth_date):
        today = timezone.localdate()
        is_to_come = int(person.born[5:] or 12) >= today.month
        values["estimated_age"] = max(0, today.year - int(person.born[:4]) - is_to_come)
    return values


def _any(conditions: list[Q]) -> Q:
    return reduce(operator.or_, conditions, Q(pk__in=[]))
