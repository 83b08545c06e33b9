"""Vital signs, readings from home and laboratory results. Each sign is an Observation."""

from dataclasses import dataclass
from decimal import Decimal

from backend.exchange.fhir.elements import (
    HL7,
    LOCAL,
    LOINC,
    SNOMED,
    UCUM,
    Json,
    concept,
    named,
    quantity,
    reference,
    resource,
)
from backend.home.models import HomeReading
from backend.patients.laboratory.catalogue import TESTS
from backend.patients.models import LabResult, Observation
from backend.patients.models.result import Withdrawal

VITAL_SIGNS, LABORATORY = "vital-signs", "laboratory"
# The blood pressure profile requires both components.
NOT_MEASURED = {"dataAbsentReason": concept(f"{HL7}/data-absent-reason", "unknown")}
ANSWERS = {"positive": "10828004", "negative": "260385009", "unclear": "82334004"}
INTERPRETATIONS = {"high": "H", "low": "L", "abnormal": "A", "": ""}
CRITICAL_INTERPRETATIONS = {"high": "HH", "low": "LL", "": "AA"}


@dataclass(frozen=True)
class Sign:
    field: str
    name: str
    codes: tuple[str, ...]
    unit: str = ""  # Empty for a sign that is not a number
    system: str = LOINC


SPO2 = Sign("spo2", "Oxygen saturation", ("2708-6", "59408-5"), "%")
PULSE = Sign("pulse", "Heart rate", ("8867-4",), "/min")
TEMPERATURE = Sign("temperature", "Body temperature", ("8310-5",), "Cel")
PRESSURE = Sign("systolic", "Blood pressure", ("85354-9",), "mm[Hg]")
SIGNS = (
    Sign("respiration", "Respiratory rate", ("9279-1",), "/min"),
    SPO2,
    Sign("on_oxygen", "On oxygen", ("on-oxygen",), system=LOCAL),
    Sign("oxygen_flow", "Inhaled oxygen flow rate", ("3151-8",), "L/min"),
    Sign("fio2", "Inhaled oxygen concentration", ("3150-0",), "%"),
    Sign("oxygen_device", "Oxygen device", ("oxygen-device",), system=LOCAL),
    PRESSURE,
    PULSE,
    Sign("consciousness", "Consciousness (ACVPU)", ("consciousness",), system=LOCAL),
    TEMPERATURE,
)
HOME_SIGNS = (
    SPO2,
    PULSE,
    TEMPERATURE,
    PRESSURE,
    Sign("weight_kg", "Body weight", ("29463-7",), "kg"),
)
SIGN_OF_CODE = {(sign.system, code): sign for sign in SIGNS for code in sign.codes}
SIGN_OF_CODE |= {(LOINC, "8480-6"): PRESSURE, (LOINC, "55284-4"): PRESSURE}


def suffix(sign: Sign) -> str:
    """What follows the row's id in the resource's id, since one row holds several signs."""
    return f".{sign.codes[0]}"


def vital_sign(sign: Sign, row: Observation | HomeReading) -> Json:
    value = getattr(row, sign.field)
    if sign is PRESSURE:
        parts = {"8480-6": value, "8462-4": row.diastolic}
        found: Json = {
            "component": [
                {"code": concept(LOINC, code)}
                | (NOT_MEASURED if mm is None else {"valueQuantity": quantity(mm, sign.unit)})
                for code, mm in parts.items()
            ]
        }
    elif sign.unit:
        found = {"valueQuantity": quantity(value, sign.unit)}
    elif isinstance(value, bool):
        found = {"valueBoolean": value}
    else:
        found = {"valueCodeableConcept": concept(LOCAL, value)}
    if isinstance(row, HomeReading):
        found["note"] = [{"text": "Measured at home, by the patient or a carer."}]
    code = concept(sign.system, *sign.codes, text=sign.name)
    return _observation(row, suffix(sign), VITAL_SIGNS, code=code, **found)


def lab_result(row: LabResult) -> Json:
    test = TESTS.get(row.code)
    unit = test.unit(row.unit) if test else None
    # A LOINC code implies a kind of unit, so we add none to a value whose unit is unclear.
    is_plain = test and (unit or not test.units)
    loinc = row.loinc or (test.loinc_in(unit) if test and is_plain else "")
    code = concept(LOINC, *filter(None, [loinc]), text=row.test)
    code["coding"] += concept(LOCAL, *filter(None, [row.code]))["coding"]

    def amount(value: Decimal | None) -> Json | None:
        ucum = {"system": UCUM, "code": unit.ucum} if unit else {}
        return None if value is None else {"value": value, "unit": row.unit, **ucum}

    found: Json = {"valueString": row.result}
    if measured := amount(row.value):
        found = {"valueQuantity": measured | {"comparator": row.comparator}}
    elif row.answer:
        found = {"valueCodeableConcept": concept(SNOMED, ANSWERS[row.answer], text=row.result)}
    marks = CRITICAL_INTERPRETATIONS if row.is_critical else INTERPRETATIONS
    mark = marks.get(row.mark, marks[""])
    low, high = row.reference
    applies = {} if row.has_own_range or not (low or high) else {"appliesTo": [{"text": "Adults"}]}
    return _observation(
        row,
        "",
        LABORATORY,
        status=_status_of(row),
        code=code,
        issued=row.issued_at,
        performer=[named(row.source)],
        interpretation=[mark and concept(f"{HL7}/v3-ObservationInterpretation", mark)],
        referenceRange=[{"low": amount(low), "high": amount(high), **applies}],
        note=[{"text": row.remark}],
        **found,
    )


def _status_of(row: LabResult) -> str:
    if row.struck_out_at:
        return "cancelled" if row.withdrawal == Withdrawal.CANCELLED else "entered-in-error"
    return "preliminary" if row.is_preliminary else "corrected" if row.is_correction else "final"


def _observation(
    row: Observation | HomeReading | LabResult, id_suffix: str, category: str, **elements: object
) -> Json:
    status = "entered-in-error" if getattr(row, "struck_out_at", None) else "final"
    return resource(
        "Observation",
        f"{row.pk}{id_suffix}",
        category=[concept(f"{HL7}/observation-category", category)],
        subject=reference("Patient", row.patient_pk),
        effectiveDateTime=row.taken_at,
        **{"status": status} | elements,
    )
