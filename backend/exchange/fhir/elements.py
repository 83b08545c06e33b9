"""FHIR's data types, as plain JSON."""

from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

Json = dict[str, Any]

LOINC, UCUM = "http://loinc.org", "http://unitsofmeasure.org"
SNOMED = "http://snomed.info/sct"
HL7 = "http://terminology.hl7.org/CodeSystem"
LOCAL = "urn:lungline:codes"  # For what no standard has a code for, such as our stages


def resource(kind: str, id_: object, **elements: Any) -> Json:
    return dict(tidy({"resourceType": kind, "id": str(id_), **elements}))


def tidy(value: Any) -> Any:
    """FHIR allows no null, and nothing empty."""
    if isinstance(value, dict):
        pairs = ((name, tidy(item)) for name, item in value.items())
        return {name: item for name, item in pairs if not _is_empty(item)}
    if isinstance(value, list):
        return [item for item in map(tidy, value) if not _is_empty(item)]
    if isinstance(value, date):
        return value.isoformat()
    return float(value) if isinstance(value, Decimal) else value


def _is_empty(value: Any) -> bool:
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def concept(system: str, *codes: str, text: object = "") -> Json:
    return {"coding": [{"system": system, "code": code} for code in codes], "text": str(text)}


def quantity(value: float | Decimal | None, unit: str) -> Json | None:
    return None if value is None else {"value": value, "unit": unit, "system": UCUM, "code": unit}


def reference(kind: str, pk: UUID | str | None) -> Json | None:
    return {"reference": f"{kind}/{pk}"} if pk else None


def named(thing: object) -> Json | None:
    """A person or an organisation that is not served as a resource."""
    return {"display": str(thing)} if thing else None


def attachments_of(made: Json) -> list[Json]:
    return [*made.get("presentedForm", ()), *(one["attachment"] for one in made.get("content", ()))]
