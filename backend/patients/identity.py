"""Register patients, and correct who they are."""

import secrets
from copy import copy
from datetime import date
from typing import TypedDict, Unpack
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from backend.accounts.models import Facility, User
from backend.audit.trail import record
from backend.core.errors import require
from backend.core.text import folded_words
from backend.patients.access import triages
from backend.patients.changes import changing, holding
from backend.patients.episodes import episode_open
from backend.patients.events import IdentityCorrected
from backend.patients.models import Episode, Patient
from backend.patients.models.patient import number_key, similar_number_keys


class Identity(TypedDict, total=False):
    family_name: str
    given_name: str
    birth_date: date | None
    estimated_age: int | None
    sex: str
    phone: str


def keeps_chart(actor: User, patient: Patient) -> bool:
    return triages(actor, patient) and patient.merged_into_id is None


@transaction.atomic
def patient_register(
    actor: User,
    *,
    record_number: str,
    facility: Facility | None = None,
    **details: Unpack[Identity],
) -> Patient:
    """Create the chart and open its first episode. With no `facility`, at the actor's main one."""
    patient = Patient(facility=facility or actor.facility, record_number=record_number, **details)
    require(triages(actor, patient))
    patient.record_number = record_number or _new_number("LL")
    _check_number(patient, patient.record_number)
    patient.save()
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
    with holding(patient):
        require(keeps_chart(actor, patient))
        _check_number(patient, record_number)
        with changing(Episode.current_of(patient), actor) as change:
            before = copy(patient)
            patient.edit(version, record_number=record_number, **details)
            for episode in patient.episodes.all():
                change.of(episode).happened(IdentityCorrected(patient, before))
    return patient


def chart_numbered(other_than: Patient, record_number: str) -> Patient:
    """Another patient of the same facility."""
    charts = Patient.objects.filter(facility=other_than.facility_id, merged_into=None)
    found = charts.exclude(pk=other_than.pk).filter(number_key=number_key(record_number)).first()
    if found is None:
        raise ValidationError({"record_number": _("No other patient has this record number.")})
    return found


def namesakes(facility_id: UUID, name: str, born: date) -> list[Patient]:
    words = set(folded_words(name))
    peers = Patient.objects.filter(facility=facility_id, birth_date=born, merged_into=None)
    names = ((peer, set(peer.name_key.split())) for peer in peers)
    return [peer for peer, theirs in names if theirs <= words or words <= theirs]


def near_numbers(facility_id: UUID, record_number: str) -> list[Patient]:
    """The charts whose number differs from this one only by leading zeros."""
    charts = Patient.objects.filter(facility=facility_id)
    similar = charts.filter(number_key__in=similar_number_keys(record_number))
    return list(similar.exclude(number_key=number_key(record_number)))


def _check_number(patient: Patient, record_number: str) -> None:
    if not number_key(record_number):
        raise ValidationError({"record_number": _("A record number needs letters or digits.")})
    others = Patient.objects.filter(facility=patient.facility_id).exclude(pk=patient.pk)
    if holder := others.filter(number_key=number_key(record_number)).first():
        raise ValidationError(
            {"record_number": _("This number belongs to %(patient)s.") % {"patient": holder.label}}
        )


def _new_number(prefix: str) -> str:
    return f"{prefix}-{secrets.randbelow(10**9):09}"
