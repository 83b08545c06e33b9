"""A waiting message in a few words, for its card and the API."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.exchange import people
from backend.exchange.hl7 import adt
from backend.exchange.hl7.fields import former_self
from backend.exchange.hl7.incoming import Incoming
from backend.exchange.models import Hl7Message
from backend.patients.laboratory.judging import Flag
from backend.patients.models import Patient
from backend.patients.models.patient import name_of

MOST_LETTERS = 300  # Of one result


@dataclass(frozen=True)
class Line:
    test: str
    result: str
    mark: Any


@dataclass(frozen=True)
class Summary:
    what: Any
    name: str
    birth_date: str
    sex: str
    numbers: list[str]
    unit: str
    taken_at: datetime | None
    results: list[Line]
    charts: list[Patient]  # Those that it may be about, if the reader may see them


def summary_of(row: Hl7Message, reader: User | None = None) -> Summary:
    incoming = Incoming.stored_as(row)
    person, facility, message = incoming.person, incoming.facility, incoming.message
    former = former_self(message, row.system)
    charts = {*people.charts_of(facility, person), *people.charts_of(facility, former)}
    charts = {row.patient.kept} if row.patient else charts | {*people.lookalikes(facility, person)}
    visible = Patient.visible_to(reader) if reader else Patient.objects.none()
    said = [one.reported for one in incoming.findings]
    others = (f"{number.issuer} {number.value}" for number in person.identifiers)
    return Summary(
        what=_kind_in_words(incoming),
        name=name_of(*(person.details.get(part, "") for part in ("family_name", "given_name"))),
        birth_date=person.born,
        sex=person.details.get("sex", ""),
        numbers=[*person.record_numbers, *others, *former.record_numbers],
        unit=message.first("PV1")(3),
        taken_at=next((one.taken_at for one in said), None),
        results=[
            Line(
                one.name,
                f"{one.result[:MOST_LETTERS]} {one.unit}".strip(),
                _("Cancelled") if one.is_cancelled else one.flag and Flag(one.flag).label,
            )
            for one in said
        ],
        charts=list(visible.filter(pk__in=[chart.pk for chart in charts])),
    )


def _kind_in_words(incoming: Incoming) -> Any:
    if not incoming.row.is_adt:
        return _("Laboratory results")
    if incoming.message.event in adt.MERGES:
        return _("A merge of two numbers")
    if incoming.person.is_dead:
        return _("A death")
    return _("An arrival") if adt.is_arrival(incoming) else _("A change of details")
