"""Requests, recalls, tasks, documents, monitoring plans and messages."""

from base64 import b64encode

from django.urls import reverse

from backend.core.printing import PDF
from backend.exchange.fhir.care import PRIORITIES
from backend.exchange.fhir.elements import LOCAL, LOINC, Json, concept, named, reference, resource
from backend.exchange.fhir.imaging import examination
from backend.home.models import Letter, Message, MonitoringPlan
from backend.home.schedule import end_of_day
from backend.meetings.models import Case
from backend.patients.models import Task
from backend.patients.task_kinds import TaskOutcome
from backend.reports.models import Recall
from backend.scans.models import CtRequest
from backend.ward.models import Attachment, Note

PROGRESS_NOTE = concept(LOINC, "11506-3", text="Progress note")
DISCHARGE_SUMMARY = concept(LOINC, "18842-5", text="Discharge summary")
Document = Note | Attachment | Letter | Case


def ct_request(row: CtRequest) -> Json:
    return resource(
        "ServiceRequest",
        row.pk,
        status={"waiting": "active", "taken": "completed", "cancelled": "revoked"}[row.state],
        intent="order",
        priority=PRIORITIES[row.priority],
        code=examination(row.modality),
        subject=reference("Patient", row.patient_pk),
        authoredOn=row.created_at,
        requester=named(row.requested_by),
        reasonCode=[{"text": row.question}],
    )


def recall(row: Recall) -> Json:
    ended = "completed" if row.closed_by_id else "revoked"
    return resource(
        "ServiceRequest",
        row.pk,
        status=ended if row.closed_at else "active",
        intent="plan",
        priority="routine",
        code=concept(LOCAL, "recall", text=row.reason),
        subject=reference("Patient", row.patient_pk),
        occurrenceDateTime=row.due_on,
        authoredOn=row.created_at,
        reasonReference=[reference("DiagnosticReport", row.report.scan_id)],
        note=[{"text": row.outcome}],
    )


def todo(row: Task) -> Json:
    ended = "completed" if row.outcome == TaskOutcome.DONE else "cancelled"
    return resource(
        "Task",
        row.pk,
        status=ended if row.closed_at else "requested",
        intent="order",
        description=row.what,
        authoredOn=row.created_at,
        requester=named(row.asked_by),
        owner=named(row.owner),
        restriction={"period": {"end": row.due_at}},
        note=[{"text": row.review}],
        **{"for": reference("Patient", row.patient_pk)},
    )


def note(row: Note) -> Json:
    kind = concept(LOCAL, "family-update") if row.is_for_family else PROGRESS_NOTE
    return _document(row, kind, row.author, _text(row.text))


def attachment(row: Attachment) -> Json:
    url = reverse("api:attachment-file", args=[row.pk])
    content = {"contentType": row.media_type, "url": url, "size": row.size, "title": row.name}
    return _document(row, concept(LOCAL, "attachment"), row.author, content)


def letter(row: Letter) -> Json:
    content = {"contentType": PDF, "url": reverse("api:letter-pdf", args=[row.pk])}
    status = "current" if row.is_last_version else "superseded"
    if row.withdrawn_at:
        status = "entered-in-error"
    return _document(row, DISCHARGE_SUMMARY, row.author, content) | {"status": status}


def decision(row: Case) -> Json:
    present = ", ".join(map(str, row.present.all()))
    text = f"Question: {row.question}\nDecision: {row.decision}\nPresent: {present}"
    return _document(row, concept(LOCAL, "meeting-decision"), row.decided_by, _text(text))


def care_plan(row: MonitoringPlan) -> Json:
    episode = row.episode
    limits = (
        f"Seek help at SpO2 of {episode.home_seek_help_spo2}% or less. "
        f"Call the emergency number at {episode.home_emergency_spo2}% or less."
    ) + "".join(f" {label}: {limit}." for label, limit in row.further_limits())
    readings = {"repeat": {"frequency": row.times_a_day, "period": 1, "periodUnit": "d"}}
    status = "completed" if row.ended_at else "in-progress"
    return resource(
        "CarePlan",
        row.pk,
        status="completed" if row.ended_at else "active",
        intent="plan",
        title="Monitoring at home",
        subject=reference("Patient", row.patient_pk),
        period={
            "start": row.created_at,
            "end": row.ended_at or end_of_day(row.until, row.patient.facility.zone),
        },
        author=named(row.started_by),
        careTeam=[reference("CareTeam", row.team_id)],
        activity=[
            {"detail": {"status": status, "scheduledTiming": readings, "description": limits}}
        ],
    )


def communication(row: Message) -> Json:
    patient = reference("Patient", row.patient_pk)
    carer = named(", ".join(filter(None, (row.carer_name, row.relation))))
    texts = (row.text, row.video_url, row.wants_call and f"Asks to be rung: {row.phone}")
    return resource(
        "Communication",
        row.pk,
        status="completed",
        subject=patient,
        sent=row.created_at,
        sender=(carer or patient) if row.is_from_home else named(row.author),
        recipient=[None if row.is_from_home else patient],
        payload=[{"contentString": text} for text in texts if text],
    )


def _text(text: str) -> Json:
    return {"contentType": "text/plain; charset=utf-8", "data": b64encode(text.encode()).decode()}


def _document(row: Document, kind: Json, author: object, content: Json) -> Json:
    return resource(
        "DocumentReference",
        row.pk,
        status="entered-in-error" if getattr(row, "struck_out_at", None) else "current",
        type=kind,
        subject=reference("Patient", row.patient_pk),
        date=row.created_at,
        author=[named(author)],
        content=[{"attachment": content}],
    )
