"""Create an Observation: a vital sign or a laboratory result."""

import re
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.http import QueryDict

from backend.accounts.models import User
from backend.core.errors import Conflict
from backend.exchange.fhir.elements import LOCAL, LOINC, SNOMED
from backend.exchange.fhir.given import Given, Unprocessable
from backend.exchange.fhir.observations import (
    ANSWERS,
    PRESSURE,
    SIGN_OF_CODE,
    VITAL_SIGNS,
    Sign,
)
from backend.exchange.fhir.parameters import RECORD_NUMBER, by_id
from backend.exchange.flags import flag_among
from backend.patients.actions.entries import RecordObservation
from backend.patients.changes import holding
from backend.patients.laboratory import catalogue
from backend.patients.laboratory.reading import Unreadable
from backend.patients.laboratory.units import basis_in
from backend.patients.models import Episode, LabResult, Observation, Patient
from backend.patients.results import Reported, results_receive

STANDING, CANCELLED = ("final", "amended", "corrected"), ("cancelled", "entered-in-error")
# The other spellings of a sign's unit, each with the suffix that the staff's form takes for it
OTHER_UNITS = {
    "/min": dict.fromkeys(("1/min", "bpm"), ""),
    "Cel": {"Cel": "C", "[degF]": "F"},
    "mm[Hg]": {"mmHg": ""},
}


def observation_take(actor: User, given: Given) -> Observation | LabResult:
    """Add a vital sign or a laboratory result to the patient's current episode.

    Whoever looks after the patient may. It refuses a subject that is not exactly one visible chart,
    a missing or future time, a patient who has died, and a value that a page would refuse.
    """
    chart = _subject(actor, given["subject"])
    times = (
        given["effectiveDateTime"],
        given["effectiveInstant"],
        given["effectivePeriod"]["start"],
    )
    if not (taken_at := next(filter(None, (one.past_moment() for one in times)), None)):
        raise Unprocessable("Give Observation.effectiveDateTime.")
    with holding(chart):
        episode = Episode.current_of(chart.kept)
        if episode.patient.died_at:
            raise Conflict("The chart records a death. Tell a clinician of anything critical.")
        if sign := sign_of(given):
            return _vital_sign(actor, episode, given, sign, taken_at)
        return _result(actor, episode, given, taken_at)


def sign_of(given: Given) -> Sign | None:
    return next(filter(None, map(SIGN_OF_CODE.get, given["code"].codes)), None)


def _subject(actor: User, subject: Given) -> Patient:
    identifier = subject["identifier"]
    condition = by_id("pk").condition(subject["reference"].text.rpartition("Patient/")[2])
    if identifier and not subject["reference"]:
        condition = RECORD_NUMBER.condition(
            f"{identifier['system'].text}|{identifier['value'].text}"
        )
    charts = {chart.kept for chart in Patient.visible_to(actor).filter(condition)}
    if len(charts) != 1:
        raise Unprocessable("Observation.subject must name exactly one patient whom you may see.")
    return charts.pop()


def _vital_sign(
    actor: User, episode: Episode, given: Given, sign: Sign, taken_at: datetime
) -> Observation:
    """Saved through the staff's form, so the same values are refused. A repeat adds nothing."""
    if given["status"].text not in ("final", "preliminary"):
        raise Unprocessable("A vital sign must be final or preliminary. Staff strike out mistakes.")
    typed = QueryDict(mutable=True)
    typed.update({"taken_at": taken_at.isoformat(), "values_checked": "True"})
    typed["blood_pressure" if sign is PRESSURE else sign.field] = _as_typed(given, sign)
    form = RecordObservation(typed, actor=actor, subject=episode)
    if form.is_valid():
        names = (sign.field, "taken_at", *(["diastolic"] * (sign is PRESSURE)))
        same = {name: form.cleaned_data[name] for name in names}
        if earlier := episode.observations.filter(struck_out_at=None, **same).first():
            return earlier
    observation: Observation = form.perform()
    if form.errors:
        raise form.conflict or ValidationError(
            [str(one) for e in form.errors.values() for one in e]
        )
    return observation


def _as_typed(given: Given, sign: Sign) -> str:
    if sign is PRESSURE and given["component"]:
        parts = {code: one for one in given["component"].items for _, code in one["code"].codes}
        over, under = (
            parts.get(code) or Given(None, "Observation") for code in ("8480-6", "8462-4")
        )
        return _amount(over, sign) + (f"/{_amount(under, sign)}" if under["valueQuantity"] else "")
    if sign.unit:
        return _amount(given, sign)
    if given["valueBoolean"]:
        return str(given["valueBoolean"].flag)
    return next((code for of, code in given["valueCodeableConcept"].codes if of == LOCAL), "")


def _amount(holder: Given, sign: Sign) -> str:
    amount, units = holder["valueQuantity"], {sign.unit: ""} | OTHER_UNITS.get(sign.unit, {})
    unit, value = amount["code"].text or amount["unit"].text, amount["value"].number
    unit = re.sub(r"\{[^{}]*\}(?=/min$)", "", unit)  # In UCUM, {Beats}/min is the same as /min.
    if value is None or unit not in units or amount["comparator"]:
        raise Unprocessable(f"{sign.name} needs an exact valueQuantity in {' or '.join(units)}.")
    return f"{round(value, 4).normalize():f} {units[unit]}".strip()


def _result(actor: User, episode: Episode, given: Given, taken_at: datetime) -> LabResult:
    """Versions of a result share their code and identifier or, with none, their code and time."""
    status, codes = given["status"].text, given["code"].codes
    if status not in (statuses := ("preliminary", *STANDING, *CANCELLED)):
        raise Unprocessable(f"Observation.status must be one of {', '.join(statuses)}.")
    loincs = [code for system, code in codes if system == LOINC]
    loincs.sort(key=lambda code: code not in catalogue.BY_LOINC)
    identifier, limits = given["identifier"].first, given["referenceRange"].first
    which = identifier["value"].text or taken_at.timestamp()
    test = sorted(codes) or given["code"].words
    said = Reported(
        key=f"fhir {identifier['system'].text or actor.pk} {which} {test}",
        name=given["code"].words,
        loinc=next(iter(loincs), ""),
        code=next((code for system, code in codes if system == LOCAL), ""),
        low=limits["low"]["value"].number,
        high=limits["high"]["value"].number,
        flag=flag_among(code for one in given["interpretation"].items for _, code in one.codes),
        remark="\n".join(one["text"].text for one in given["note"].items),
        taken_at=taken_at,
        issued_at=given["issued"].past_moment(),
        is_preliminary=status == "preliminary",
        is_cancelled=status in CANCELLED,
        **_value(given),
    )
    if not said.is_cancelled:
        _check(said, given)
    if not (row := results_receive(episode, [said], source="", actor=actor)[0]):
        raise Unprocessable("This cancels a result that has not come.")
    return row


def _value(given: Given) -> dict[str, Any]:
    if amount := given["valueQuantity"]:
        value, written = amount["value"].number, amount["unit"].text
        # A UCUM code cannot say whether it is of urea or of its nitrogen.
        unit = written if basis_in(written) else amount["code"].text or written
        return {
            "result": "" if value is None else f"{amount['comparator'].text}{value:f}",
            "unit": unit,
        }
    concept = given["valueCodeableConcept"]
    answers = (answer for answer, code in ANSWERS.items() if (SNOMED, code) in concept.codes)
    whole = given["valueInteger"].number
    words = next(answers, "") or concept.words or given["valueString"].text
    return {"result": words if whole is None else str(whole)}


def _check(said: Reported, given: Given) -> None:
    categories = (code for one in given["category"].items for _, code in one.codes)
    if VITAL_SIGNS in categories:
        raise Unprocessable("This vital sign is not one that is charted here.")
    if not (said.result and (said.name or said.test or said.loinc)):
        raise Unprocessable("A result needs a code and a value.")
    if not said.test and (like := catalogue.named(said.name)):
        raise Unprocessable(
            f"No known code says which test this is, so it would not be checked for danger. "
            f"If it is {like.name}, add the code {like.code} of {LOCAL}. If not, name it in full."
        )
    try:
        said.read()
    except Unreadable as problem:
        raise Unprocessable(problem.message) from None
