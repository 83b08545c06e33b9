"""Create a Patient, or update the one that has an identifier."""

import re
from dataclasses import replace
from datetime import date

from django.db import transaction
from rest_framework.exceptions import ParseError

from backend.accounts.models import Facility, User
from backend.core.errors import Conflict, require
from backend.exchange import people
from backend.exchange.fhir.care import GENDERS
from backend.exchange.fhir.given import Ambiguous, Given, Unprocessable
from backend.exchange.people import Person
from backend.patients.access import is_triage
from backend.patients.changes import holding
from backend.patients.identity import keeps_chart
from backend.patients.models import Patient, Sex
from backend.patients.numbers import LONGEST_NUMBER, Number, issuer_key

SEXES = {theirs: ours for ours, theirs in GENDERS.items()} | {"other": Sex.UNKNOWN}


@transaction.atomic
def patient_take(
    actor: User, given: Given, *, sought: Number | None, updates: bool, is_different_person: bool
) -> tuple[Patient, bool]:
    """Triage registers a patient or, if `updates`, updates the chart with the `sought` identifier.

    Returns the chart, and whether it is new. It refuses identifiers that are on several charts, or
    on a chart that was not sought, and a lookalike unless `is_different_person`.
    """
    require(is_triage(actor))
    numbers = [*filter(None, [sought]), *map(_number, given["identifier"].items)]
    facility = _facility(actor, numbers)
    person = _with_numbers(_person(given), numbers, facility)
    charts = people.charts_of(facility, person)
    if len(charts) > 1:
        raise Ambiguous("These identifiers are on more than one chart.")
    if not charts:
        return _register(actor, facility, person, is_different_person), True
    (chart,) = charts
    require(Patient.visible_to(actor).contains(chart))
    if not (sought and people.charts_of(facility, _with_numbers(Person(), [sought], facility))):
        raise Conflict(f"Patient/{chart.pk} has one of these identifiers.")
    if updates:
        if given["id"].text not in ("", str(chart.pk)):
            raise ParseError("Patient.id is not that of the chart with this identifier.")
        _update(actor, facility, chart, person)
    return Patient.visible_to(actor).get(pk=chart.pk), False


def _register(actor: User, facility: Facility, person: Person, is_different: bool) -> Patient:
    if "family_name" not in person.details:
        raise Unprocessable("A new Patient needs a name.")
    if not is_different and (twins := people.lookalikes(facility, person)):
        raise Conflict(
            f"Patient/{twins[0].pk} may be this patient. "
            "If not, add is_different_person=true to the address."
        )
    chart = people.person_register(actor, facility, person)
    if person.is_dead:
        people.death_record(actor, chart, person.died_at)
    return Patient.visible_to(actor).get(pk=chart.pk)


def _update(actor: User, facility: Facility, chart: Patient, person: Person) -> None:
    with holding(chart):
        require(keeps_chart(actor, chart))
        is_death = person.is_dead and not chart.died_at
        if (people.is_contradicted if is_death else people.is_someone_else)(person, chart):
            raise Conflict("The chart with this identifier seems to be someone else's.")
        if is_death and people.is_death_doubted(person, chart):
            raise Conflict("This death does not fit the chart. Record it on its page.")
        people.person_update(actor, facility, chart, person)
        if is_death:
            people.death_record(actor, chart, person.died_at)


def _number(identifier: Given) -> Number:
    issuer = identifier["system"].text or identifier["assigner"]["display"].text
    return Number(issuer, identifier["value"].text)


def _facility(actor: User, numbers: list[Number]) -> Facility:
    """The actor's facility that a record number names, or else their main one."""
    assert actor.facility is not None
    theirs = [actor.facility, *actor.also_at.all()]
    named = (one for n in numbers for one in theirs if n.issuer and _is_own(n, one))
    return next(named, actor.facility)


def _is_own(number: Number, facility: Facility) -> bool:
    names = ("", f"urn:uuid:{facility.pk}", facility.issuer)
    return issuer_key(number.issuer) in map(issuer_key, names)


def _with_numbers(person: Person, numbers: list[Number], facility: Facility) -> Person:
    own = [number.value for number in numbers if _is_own(number, facility)]
    if not all(0 < len(value) <= LONGEST_NUMBER for value in own):
        raise Unprocessable(f"A record number has from 1 to {LONGEST_NUMBER} characters.")
    others = [number.checked() for number in numbers if not _is_own(number, facility)]
    return replace(person, record_numbers=list(dict.fromkeys(own)), identifiers=others)


def _person(given: Given) -> Person:
    names = [one for one in given["name"].items if one["use"].text not in ("old", "maiden")]
    names.sort(key=lambda one: one["use"].text != "official")
    parts = [pair for pair in map(_name, names) if pair[0]]
    details = dict(zip(("family_name", "given_name"), parts[0], strict=True)) if parts else {}
    if gender := given["gender"].text:
        if gender not in SEXES:
            raise ParseError(f"Patient.gender is one of {', '.join(SEXES)}.")
        details["sex"] = SEXES[gender]
    phones = (one["value"].text for one in given["telecom"].items if one["system"].text == "phone")
    address = given["address"].first
    lines = [*address["line"].items, *(address[one] for one in ("city", "state", "postalCode"))]
    said = {
        "phone": next(phones, ""),
        "address": address["text"].text or ", ".join(one.text for one in lines if one.text),
        "family_doctor": given["generalPractitioner"].first["display"].text,
    }
    died_at = given["deceasedDateTime"].past_moment(needs_time=False)
    return Person(
        names=list(map(" ".join, parts)),
        born=_born(given["birthDate"].text),
        details=details | {name: text for name, text in said.items() if text},
        is_dead=bool(died_at) or given["deceasedBoolean"].flag,
        died_at=died_at,
    )


def _name(name: Given) -> tuple[str, str]:
    family, first = name["family"].text, " ".join(one.text for one in name["given"].items)
    return (family, first) if family else (name["text"].text or first, "")


def _born(text: str) -> str:
    try:
        if text and not (
            re.fullmatch("[0-9]{4}(-[0-9]{2}){0,2}", text)
            and people.is_birth_date(date.fromisoformat(f"{text}-01-01"[:10]))
        ):
            raise ValueError(text)
    except ValueError:
        raise Unprocessable("Patient.birthDate must be a past date, such as 1970-05-17.") from None
    return text
