"""Compare whom a scan says it shows with the chart that it was uploaded to."""

from typing import Any

from backend.core.text import folded_words
from backend.patients.models import Patient, Sex
from backend.patients.models.patient import number_key
from backend.scans.models import IdentityCheck
from inference.reading.identity import Identity

PARTS = ("name", "record_number", "birth_date", "sex")


def as_json(identity: Identity) -> dict[str, Any]:
    family, _, rest = identity.name.split("=")[0].partition("^")
    return {
        "record_number": identity.patient_id,
        "issuer": identity.issuer,
        "name": ", ".join(filter(None, (family, " ".join(rest.split("^")[:2]).strip()))),
        "birth_date": identity.birth_date.isoformat() if identity.birth_date else "",
        "sex": identity.sex.upper() if identity.sex.upper() in (Sex.FEMALE, Sex.MALE) else "",
    }


def agreement(scan: dict[str, Any], patient: Patient) -> dict[str, bool | None]:
    """For each part of the identity, whether the two agree; None where one of them is silent."""
    ours, theirs = set(patient.name_key.split()), set(folded_words(scan["name"]))
    born = patient.birth_date
    return {
        # Scanners often drop a second surname or a middle name.
        "name": (ours <= theirs or theirs <= ours) if theirs else None,
        "record_number": (
            number_key(scan["record_number"]) in {patient.number_key, *patient.merged_number_keys}
            if scan["record_number"]
            else None
        ),
        "birth_date": scan["birth_date"] == born.isoformat()
        if born and scan["birth_date"]
        else None,
        "sex": scan["sex"] == patient.sex if scan["sex"] and patient.sex != Sex.UNKNOWN else None,
    }


def check(scan: dict[str, Any], patient: Patient) -> IdentityCheck:
    agrees = agreement(scan, patient)
    if False in agrees.values():
        return IdentityCheck.DIFFERS
    facility = patient.facility  # Another hospital's number can be the same by chance.
    is_foreign = facility.issuer and not facility.issues(scan.get("issuer") or facility.issuer)
    if (agrees["record_number"] and not is_foreign) or (agrees["name"] and agrees["birth_date"]):
        return IdentityCheck.MATCHED
    return IdentityCheck.ABSENT
