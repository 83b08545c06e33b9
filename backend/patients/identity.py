"""Register patients, and correct who they are."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import TypedDict, Unpack
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import Facility, User
from backend.audit.trail import record
from backend.core.errors import Overtaken, require
from backend.core.folding import names_agree
from backend.patients.access import looks_after, triages
from backend.patients.changes import changing, holding
from backend.patients.episodes import episode_open
from backend.patients.events import IdentityCorrected
from backend.patients.models import Episode, Identifier, Patient
from backend.patients.numbers import Number, number_key, similar_number_keys


class Identity(TypedDict, total=False):
    family_name: str
    given_name: str
    birth_date: date | None
    estimated_age: int | None
    sex: str
    phone: str
    address: str
    family_doctor: str


def keeps_chart(actor: User, patient: Patient) -> bool:
    return triages(actor, patient) and patient.merged_into_id is None


def keeps_identifiers(actor: User, patient: Patient) -> bool:
    """Triage may change identifiers. So may whoever has the patient now, since their hospital may
    have given a number of its own.
    """
    return patient.merged_into_id is None and (
        triages(actor, patient) or looks_after(actor, Episode.current_of(patient))
    )


@transaction.atomic
def patient_register(
    actor: User,
    *,
    record_number: str,
    facility: Facility | None = None,
    identifiers: Iterable[Number] = (),
    **details: Unpack[Identity],
) -> Patient:
    """Create the chart and open its first episode. Only the facility's triage may.

    With no `facility`, it is the actor's main one. An empty `record_number` gets a new number. A
    number that another chart has is refused.
    """
    patient = Patient(facility=facility or actor.facility, record_number=record_number, **details)
    require(triages(actor, patient))
    patient.record_number = record_number or _new_number("LL")
    _check_number(patient, patient.record_number)
    patient.save()
    if new := _new_among(identifiers, patient):
        _store(patient, new)
        patient.refresh_from_db()
    record(actor, "patient_register", patient)
    episode_open(actor, patient)
    return patient


def patient_register_unknown(
    actor: User, *, estimated_age: int, sex: str, facility: Facility | None = None
) -> Patient:
    """A temporary identity, to be edited or merged once the patient is known."""
    return patient_register(
        actor,
        record_number=_new_number("TEMP"),
        family_name=_("Unknown"),
        facility=facility,
        estimated_age=estimated_age,
        sex=sex,
    )


def patient_edit(
    actor: User, patient: Patient, *, version: int, record_number: str, **details: Unpack[Identity]
) -> Patient:
    """Correct who the patient is, and check their scans against the new details.

    Only their facility's triage may. It refuses another chart's number, and an old `version`.
    """
    with holding(patient):
        require(keeps_chart(actor, patient))
        _check_number(patient, record_number)
        with _correcting(patient, actor):
            patient.edit(version, record_number=record_number, **details)
    return patient


def identifiers_add(actor: User, patient: Patient, *, identifiers: Iterable[Number]) -> Patient:
    """Add the numbers that the chart does not have yet. If any is refused, none is added.

    It refuses an invalid number, another chart's, and a second national number of one kind.
    """
    with holding(patient):
        require(keeps_identifiers(actor, patient))
        if new := _new_among(identifiers, patient):
            with _correcting(patient, actor):
                _store(patient, new)
    return patient


def may_remove(actor: User, identifier: Identifier) -> bool:
    return identifier.removed_at is None and keeps_identifiers(actor, identifier.patient)


def identifier_remove(actor: User, identifier: Identifier) -> Patient:
    """Take a number off the chart, and check again any scan that was matched by it."""
    with holding(identifier):
        require(may_remove(actor, identifier))
        with _correcting(identifier.patient, actor):
            identifier.update(removed_at=timezone.now())
    return identifier.patient


def charts_known_as(facility: Facility, numbers: Iterable[Number]) -> set[Patient]:
    """The charts that have any of these numbers. Several are different people, or duplicates."""
    return {chart for number in numbers if (chart := Patient.known_as(facility, number))}


def chart_numbered(other_than: Patient, record_number: str) -> Patient:
    """Another patient of the same facility."""
    found = Patient.numbered(other_than.facility_id, record_number)
    if found is None or found == other_than:
        raise ValidationError({"record_number": _("No other patient has this record number.")})
    return found


def namesakes(facility_id: UUID, name: str, born: date) -> list[Patient]:
    peers = Patient.objects.filter(facility=facility_id, birth_date=born, merged_into=None)
    return [peer for peer in peers if names_agree(peer.name_key, name)]


def rival_identifier(patient: Patient, number: Number) -> Identifier | None:
    """The chart's national number of the same kind, if it differs. Nobody has two."""
    issuer, key = number.keys
    same_kind = (one for one in patient.identifiers if number.scheme and one.issuer_key == issuer)
    return next((one for one in same_kind if one.number_key != key), None)


def near_numbers(facility_id: UUID, record_number: str) -> list[Patient]:
    """The charts whose number differs from this one only by leading zeros."""
    charts = Patient.objects.filter(facility=facility_id)
    similar = charts.filter(number_key__in=similar_number_keys(record_number))
    return list(similar.exclude(number_key=number_key(record_number)))


def _check_number(patient: Patient, record_number: str) -> None:
    if not number_key(record_number):
        raise ValidationError({"record_number": _("A record number needs letters or digits.")})
    key = number_key(record_number)
    if not patient._state.adding and key == number_key(patient.record_number):
        return
    others = Patient.objects.filter(facility=patient.facility_id).exclude(pk=patient.pk)
    holder = others.filter(number_key=key).first() or Patient.known_as(
        patient.facility, Number(patient.facility.issuer, record_number)
    )
    if holder and holder != patient:
        raise ValidationError({"record_number": _belongs_to(holder)})


def _new_among(numbers: Iterable[Number], patient: Patient) -> list[Number]:
    """Checked, each once. Raises `ValidationError` for any that cannot be this patient's."""
    new: dict[tuple[str, str], Number] = {}
    for number in (one.checked() for one in numbers if not patient.has_number(one)):
        if patient.has_number(number):
            continue
        if holder := Patient.known_as(patient.facility, number):
            raise ValidationError(_belongs_to(holder))
        new[number.keys] = number
        is_second = sum(one.issuer == number.issuer for one in new.values()) > 1
        if (number.scheme and is_second) or rival_identifier(patient, number):
            problem = _(
                "The chart has another %(scheme)s number. If that is wrong, remove it first."
            )
            raise ValidationError(problem % {"scheme": number.issuer})
    return list(new.values())


def _store(patient: Patient, numbers: list[Number]) -> None:
    try:
        for number in numbers:
            Identifier.objects.create(patient=patient, issuer=number.issuer, value=number.value)
    except IntegrityError:  # Another chart was given it at the same moment.
        raise Overtaken from None


@contextmanager
def _correcting(patient: Patient, actor: User) -> Iterator[None]:
    with changing(Episode.current_of(patient), actor) as change:
        before = patient.as_it_is()
        yield
        patient.refresh_from_db()
        for episode in patient.episodes.all():
            change.of(episode).happened(IdentityCorrected(patient, before))


def _belongs_to(holder: Patient) -> str:
    return _("This number belongs to %(patient)s.") % {"patient": holder.label}


def _new_number(prefix: str) -> str:
    return f"{prefix}-{secrets.randbelow(10**9):09}"
