"""Compare whom a scan says it shows with the chart that it was uploaded to."""

from typing import Any

from backend.core.folding import folded_words, names_agree
from backend.patients.models import Patient, Sex
from backend.patients.numbers import Number, number_key
from backend.scans.models import IdentityCheck
from inference.reading.identity import Identity

PARTS = ("name", "record_number", "birth_date", "sex")


def as_json(identity: Identity) -> dict[str, Any]:
    """The identity as stored. A name that DICOM gives in several scripts is joined by " = "."""
    names = map(_written_out, identity.name.split("="))
    return {
        "record_number": identity.patient_id,
        "issuer": identity.issuer,
        "name": " = ".join(filter(None, names)),
        "birth_date": identity.birth_date.isoformat() if identity.birth_date else "",
        "sex": identity.sex.upper() if identity.sex.upper() in (Sex.FEMALE, Sex.MALE) else "",
    }


def names_in(scan: dict[str, Any]) -> list[str]:
    return [name.strip() for name in scan["name"].split("=") if folded_words(name)]


def number_in(scan: dict[str, Any]) -> Number:
    return Number(scan.get("issuer", ""), scan["record_number"])


def agreement(scan: dict[str, Any], patient: Patient) -> dict[str, bool | None]:
    """For each part of the identity, whether the two agree. None where either lacks it."""
    names, born = names_in(scan), patient.birth_date
    key = number_key(scan["record_number"])
    return {
        "name": any(names_agree(name, patient.name_key) for name in names) if names else None,
        "record_number": (
            key in patient.record_number_keys
            or any(key == one.number_key for one in patient.identifiers)
            if scan["record_number"]
            else None
        ),
        "birth_date": scan["birth_date"] == born.isoformat()
        if born and scan["birth_date"]
        else None,
        "sex": scan["sex"] == patient.sex if scan["sex"] and patient.sex != Sex.UNKNOWN else None,
    }


def check(scan: dict[str, Any], patient: Patient) -> IdentityCheck:
    """Compare the identity in a scan's files with the chart.

    It differs if any part does. It matches on this facility's record number or a known identifier,
    or on name and birth date together. With less than that, it is absent.
    """
    agrees = agreement(scan, patient)
    if False in agrees.values():
        return IdentityCheck.DIFFERS
    number = number_in(scan)  # Another hospital's can be the same by chance.
    is_unclaimed = not number.issuer or (
        not patient.facility.issuer and number.keys[1] in patient.record_number_keys
    )
    is_foreign = not (is_unclaimed or patient.has_number(number))
    if (agrees["record_number"] and not is_foreign) or (agrees["name"] and agrees["birth_date"]):
        return IdentityCheck.MATCHED
    return IdentityCheck.ABSENT


def _written_out(name: str) -> str:
    family, _, rest = name.partition("^")
    return ", ".join(filter(None, (family.strip(), " ".join(rest.split("^")[:2]).strip())))
