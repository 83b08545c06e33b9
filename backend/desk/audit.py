"""Let an administrator answer "who saw this record?"."""

from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import Count, Max, Min, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from backend.accounts.models import User
from backend.audit.models import AuditEntry
from backend.audit.trail import LISTED, record
from backend.core.downloads import CSV, download
from backend.core.errors import require
from backend.core.pages import PAGE_ROWS, SignedIn, posted_search
from backend.desk.audit_people import people_of
from backend.desk.audit_words import what_was_done
from backend.patients.models import Grant, Identifier, Patient
from backend.patients.numbers import number_key
from inference.writing.tables import csv_bytes

STORED_COLUMNS = ("at", "actor_name", "action", "kind", "object_id", "patient_id", "emergency")
WORDED_COLUMNS = ("local_time", "name", "role", "facility", "what")
# Reading the trail is not counted as seeing the record.
TRAIL_READS = ("audit_read", "audit_export")


def charts_numbered(user: User, record_number: str) -> QuerySet[Patient]:
    """An administrator gets a chart's number and facility, never its content."""
    require(user.is_admin)
    key = number_key(record_number)
    others = Identifier.standing().filter(number_key=key).values("patient")
    return Patient.objects.filter(Q(number_key=key) | Q(pk__in=others)).select_related("facility")


def audit_search(request: SignedIn) -> HttpResponse:
    require(request.user.is_admin)
    terms = posted_search(request)
    if isinstance(terms, HttpResponse):
        return terms
    number = terms.get("record_number", "")
    emergencies = Grant.objects.filter(user__isnull=False).select_related(
        "user", "episode__patient"
    )
    context = {
        "number": number,
        "charts": charts_numbered(request.user, number),
        "page": Paginator(emergencies, PAGE_ROWS).get_page(request.GET.get("page")),
    }
    return render(request, "desk/audit_search.html", context)


def audit_trail(request: SignedIn, pk: UUID) -> HttpResponse:
    """Everyone who saw the record, and then each entry. `?by=` keeps one person's entries."""
    patient = _open_trail(request.user, pk, "audit_read")
    entries = patient.audit_entries()
    readers = _readers(entries)
    chosen = [one for one in readers if str(one["actor_id"]) == request.GET.get("by")]
    if chosen:
        entries, readers = entries.filter(actor_id=chosen[0]["actor_id"]), chosen
    page = Paginator(entries, PAGE_ROWS).get_page(request.GET.get("page"))
    actor_ids = [*(one["actor_id"] for one in readers), *(one.actor_id for one in page)]
    people = people_of(patient, actor_ids)
    context = {
        "chart": patient,
        "page": page,
        "is_of_one_person": bool(chosen),
        "readers": [one | {"person": people[one["actor_id"]]} for one in readers],
        "lines": [(one, people[one.actor_id], what_was_done(one.action, one.kind)) for one in page],
    }
    with timezone.override(patient.facility.zone):
        return render(request, "desk/audit_trail.html", context)


def audit_export(request: SignedIn, pk: UUID) -> HttpResponse:
    """Each entry as it is stored, for programs, and then in words."""
    patient = _open_trail(request.user, pk, "audit_export")
    entries = list(patient.audit_entries())
    people = people_of(patient, (one.actor_id for one in entries))
    words = {done: what_was_done(*done) for done in {(one.action, one.kind) for one in entries}}
    rows = [
        (
            *(getattr(one, name) for name in STORED_COLUMNS),
            one.at.astimezone(patient.facility.zone).strftime("%Y-%m-%d %H:%M:%S %Z"),
            *people[one.actor_id],
            words[one.action, one.kind],
        )
        for one in entries
    ]
    table = csv_bytes([STORED_COLUMNS + WORDED_COLUMNS, *rows])
    return download(table, CSV, f"audit-{patient.pk}.csv")


def _readers(entries: QuerySet[AuditEntry]) -> list[Any]:
    """One row for each person who read or changed the record, the latest first."""
    by_person = entries.exclude(actor_id=None).exclude(action__in=TRAIL_READS).values("actor_id")
    summed = by_person.annotate(
        first_at=Min("at"),
        last_at=Max("at"),
        beyond_lists=Count("id", filter=~Q(action=LISTED)),
        in_emergency=Count("id", filter=Q(emergency=True)),
    )
    return list(summed.order_by("-last_at"))


def _open_trail(user: User, pk: UUID, action: str) -> Patient:
    require(user.is_admin)
    patient = get_object_or_404(Patient, pk=pk)
    record(user, action, patient)
    return patient
