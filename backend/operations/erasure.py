"""Erase a patient, when an administrator says so or when the facility's retention runs out."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from datetime import datetime, timedelta
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import Facility, User
from backend.accounts.services import administers
from backend.analytics.measures import keep_figures_of
from backend.audit.trail import record
from backend.core import live
from backend.core.errors import require
from backend.core.folding import folded_words, names_agree
from backend.core.storage import discard
from backend.exchange.hl7.unmatched import waiting_for
from backend.exchange.models import Arrival, Hl7Message, Image
from backend.inbox.models import Notification
from backend.operations.dossier import Rows, rows_under
from backend.patients.changes import holding, settle_again
from backend.patients.models import Episode, Patient, Stay, Task
from backend.patients.numbers import number_key, similar_number_keys
from backend.patients.task_kinds import TaskKind
from backend.reports.models import Recall
from backend.scans.comparisons import forget_baselines
from backend.scans.identity import names_in
from backend.scans.jobs import KINDS
from backend.scans.models import Chunk, Scan, Status, Upload
from backend.ward.attachments import pictures_folder
from backend.ward.models import Attachment, Bed

GRACE = timedelta(days=7)  # From setting a retention to its first erasure, to catch a mistake
YEAR = timedelta(days=365.25)


def may_erase(actor: User, patient: Patient) -> bool:
    return actor.is_admin and patient.merged_into_id is None


def patient_erase(
    actor: User, patient: Patient, *, record_number: str, studies: Iterable[Arrival]
) -> None:
    """For an administrator. Deletes the patient's records and files, but not the audit trail.

    `studies` are unmatched ones that the administrator chose to erase too. Refuses a wrong
    `record_number`, an open episode, a running plan, and a chart that was merged into another.
    """
    with holding(patient, *_misfiled_in(patient)):
        require(may_erase(actor, patient))
        if number_key(record_number) != number_key(patient.record_number):
            raise ValidationError({"record_number": _("This is not the number of this chart.")})
        if Episode.open_of(patient):
            raise ValidationError(_("The patient has an open episode. It must be ended first."))
        if patient.home_team_id:
            raise ValidationError(_("The patient is being watched at home. End that plan first."))
        _erase(actor, patient, [one for one in unmatched_studies(patient)[1] if one in studies])


@transaction.atomic
def retention_set(
    actor: User, facility: Facility, *, version: int, keep_years: int | None
) -> Facility:
    """For an administrator. It takes effect after `GRACE`. None keeps charts for ever."""
    require(administers(actor))
    facility.edit(version, keep_years=keep_years, erases_from=timezone.now() + GRACE)
    record(actor, "retention_set", facility)
    return facility


def expired(facility: Facility, at: datetime) -> QuerySet[Patient]:
    """The facility's patients who can be erased at the time `at`.

    All their episodes have been closed for longer than the retention, and they have no running plan
    or open recall.
    """
    if facility.keep_years is None:
        return Patient.objects.none()
    since = at - facility.keep_years * YEAR
    recalls = Task.open().filter(kind=TaskKind.RECALL).values("episode")
    held = Recall.objects.filter(closed_at=None, report__scan__status=Status.HELD).values("episode")
    unfinished = (
        Q(closed_at=None) | Q(patient__home_team__isnull=False) | Q(pk__in=recalls) | Q(pk__in=held)
    )
    recent = Episode.objects.filter(unfinished | Q(closed_at__gt=since), patient=OuterRef("pk"))
    return Patient.objects.filter(~Exists(recent), facility=facility, merged_into=None)


def erase_expired() -> None:
    """Erase each patient who is `expired`, at the facilities whose retention is in effect."""
    now = timezone.now()
    for facility in Facility.objects.filter(erases_from__lte=now):
        for patient in expired(facility, now):
            with holding(patient, *_misfiled_in(patient)):
                if expired(facility, now).filter(pk=patient.pk).exists():
                    _erase(None, patient)


def unmatched_studies(patient: Patient) -> tuple[list[Arrival], list[Arrival]]:
    """Those that are the patient's, by number and issuer, and those that only may be."""
    charts = Patient.objects.filter(pk__in=_ids_with_duplicates(patient))
    numbers = {chart.number_key for chart in charts}
    similar = {key for chart in charts for key in similar_number_keys(chart.record_number)}
    similar |= {one.number_key for one in patient.identifiers}
    names = [set(chart.name_key.split()) for chart in charts]
    born = {chart.birth_date.isoformat() for chart in charts if chart.birth_date}
    certain, likely = [], []
    stayed_at = Stay.objects.filter(episode__patient=patient).values_list("facility", flat=True)
    places = {patient.facility_id, *stayed_at}
    for arrival in Arrival.objects.filter(scan=None):
        shown = arrival.identity
        number, words = number_key(shown["record_number"]), set(folded_words(shown["name"]))
        has_name = any(
            names_agree(name, chart.name_key) for name in names_in(shown) for chart in charts
        )
        shares_a_name = any(words & name for name in names)
        # A number with no issuer is the patient's only at their own facility.
        is_named = shown["issuer"] or arrival.facility_id == patient.facility_id
        is_like = number in similar or has_name or (shares_a_name and shown["birth_date"] in born)
        if number in numbers and is_named and patient.facility.issues(shown["issuer"]):
            certain.append(arrival)
        elif is_like and arrival.facility_id in places:
            likely.append(arrival)
    return certain, likely


def _ids_with_duplicates(patient: Patient) -> list[UUID]:
    return [
        patient.pk,
        *(pk for chart in patient.duplicates.all() for pk in _ids_with_duplicates(chart)),
    ]


def _misfiled_in(patient: Patient) -> QuerySet[Episode]:
    """Other patients' episodes that hold a withdrawn copy of a scan of this one."""
    return Episode.objects.filter(scans__upload__episode__patient=patient).exclude(patient=patient)


def _erase(actor: User | None, patient: Patient, studies: Iterable[Arrival] = ()) -> None:
    """Also erases charts merged into this one. The audit trail stays, since it holds only ids."""
    slip_users = list(User.objects.filter(portal_pass__episode__patient=patient))
    others = set(_misfiled_in(patient))
    rows = rows_under(
        patient, *slip_users, *unmatched_studies(patient)[0], *studies, *waiting_for(patient)
    )
    for chart in Patient.objects.filter(pk__in=rows[Patient]):
        record(actor, "patient_erase", chart)
    for holder in slip_users:
        live.hang_up(holder.pk)

    keep_figures_of(patient)
    concerned = Q(about__in=rows[Patient] | rows[Arrival] | rows[Hl7Message])
    concerned |= Q(subject_id__in=rows[Scan])
    Notification.objects.filter(concerned).delete()
    Bed.objects.filter(stay__in=rows[Stay]).update(stay=None)
    forget_baselines(rows[Scan])
    discard(*_files_of(rows))
    for model, pks in rows.items():  # Foreign keys are checked at commit, in any order.
        doomed = model._base_manager.filter(pk__in=pks)
        doomed._raw_delete(doomed.db)
    for episode in others:
        settle_again(episode, actor)
    transaction.on_commit(empty_write_ahead_log, robust=True)


def empty_write_ahead_log() -> None:
    """SQLite's log keeps old pages, erased ones too. While a backup reads it, this does nothing."""
    if connection.vendor != "sqlite":
        return
    # With a connection of its own that never waits, since to wait would hold up every writer.
    with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=0)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _files_of(rows: Rows) -> set[str]:
    """An image that was moved to another patient's chart is theirs now, and stays."""
    names = {f"uploads/{pk}/" for pk in rows[Upload]}
    names |= {f"jobs/{pk}/" for kind in KINDS for pk in rows[kind]}
    names |= set(map(pictures_folder, rows[Attachment]))
    for model in (Chunk, Image, Attachment):
        names.update(model.objects.filter(pk__in=rows[model]).values_list("file", flat=True))
    for model in (Chunk, Image):
        kept = model.objects.filter(file__in=names).exclude(pk__in=rows[model])
        names.difference_update(kept.values_list("file", flat=True))
    return names
