"""Everything that is stored about one patient, found by following the database's own keys."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from django.db.models import Model, Q
from django.utils import timezone

from backend.core.models import Record
from backend.core.printing import Document, typeset
from backend.core.storage import is_lost
from backend.desk.discharge_summary import summary_document
from backend.home.models import Letter
from backend.operations.readable_record import latest_reports, record_document
from backend.pathway.models import Standing
from backend.patients.models import Patient
from backend.portal.printing import letter_document
from backend.reports.models import Report
from backend.reports.printing import report_document
from backend.scans.models import Comparison, Scan, Upload
from backend.scans.originals import downloads_of
from backend.ward.attachments import download_of
from backend.ward.models import Attachment, Bed

Rows = dict[type[Model], set[Any]]
Files = Iterator[tuple[str, Iterable[bytes]]]  # Each one's name, and its content

SECRETS = ("digest", "session_key")
BASELINE = Comparison._meta.get_field("earlier")


def rows_under(*roots: Model, but: Rows | None = None) -> Rows:
    """The roots, and every row that points to one of them, however indirectly, except `but`.

    Beds are left out, since they belong to the team. A comparison is reached only from its later
    scan.
    """
    found: Rows = defaultdict(set)
    frontier = [(type(root), {root.pk}) for root in roots]
    while frontier:
        model, pks = frontier.pop()
        if not (pks := pks - found[model] - (but or {}).get(model, set())):
            continue
        found[model] |= pks
        relations: Any = model._meta.get_fields(include_hidden=True)
        for relation in relations:
            if (relation.one_to_many or relation.one_to_one) and not relation.concrete:
                pointing = relation.related_model._base_manager.filter(
                    **{f"{relation.field.name}__in": pks}
                )
                if relation.related_model is not Bed and relation.field is not BASELINE:
                    frontier.append(
                        (relation.related_model, set(pointing.values_list("pk", flat=True)))
                    )
    return found


def exported_files(patient: Patient, *, is_for_patient: bool) -> Files:
    """The record, letters, reports, attachments and scans, less any that may be someone else's.

    The patient's own copy has no finding that is not released, and no text that a person who reads
    its PDFs would miss. A file that the store has lost is left out, and named in `record.pdf`.
    """
    rows = rows_under(patient, but=_doubtful(patient))
    names: list[str] = []
    missing: list[str] = []
    written = _for_the_patient(patient, rows) if is_for_patient else _everything(patient, rows)
    for name, blocks in chain(written, _originals(patient, rows, missing.append)):
        names.append(name)
        yield name, blocks
    yield "record.pdf", _printed(patient, record_document, patient, names, missing, is_for_patient)


def _doubtful(patient: Patient) -> Rows:
    """What may be another patient's."""
    theirs = Scan.counted().filter(episode__patient=patient)
    uploads = Upload.objects.filter(episode__patient=patient)
    scans = Scan.objects.filter(Q(episode__patient=patient) | Q(upload__in=uploads))
    doubtful = (scans.exclude(pk__in=theirs), uploads.exclude(scans__in=theirs))
    rows: Rows = {one.model: set(one.values_list("pk", flat=True)) for one in doubtful}
    comparisons = Comparison.objects.filter(scan__in=theirs)
    return rows | {Comparison: {one.pk for one in comparisons if one.is_withheld}}


def _for_the_patient(patient: Patient, rows: Rows) -> Files:
    letters = Letter.objects.filter(pk__in=rows[Letter], withdrawn_at=None)
    released = latest_reports(patient, is_for_patient=True)
    yield from _papers(patient, "letters", letter_document, letters)
    yield from _papers(patient, "reports", report_document, released)


def _everything(patient: Patient, rows: Rows) -> Files:
    records = {
        model._meta.model_name: [
            {name: value for name, value in row.items() if name not in SECRETS}
            for row in model._base_manager.filter(pk__in=pks).values()
        ]
        for model, pks in rows.items()
        if pks and model is not Standing  # It only repeats the rest.
    }
    yield "records.json", [json.dumps(records, default=str, indent=1, ensure_ascii=False).encode()]
    letters = Letter.objects.filter(pk__in=rows[Letter])
    reports = Report.objects.filter(scan__in=Scan.counted().filter(episode__patient=patient))
    yield from _papers(patient, "letters", letter_document, letters)
    yield from _papers(patient, "summaries", summary_document, letters)
    yield from _papers(patient, "reports", report_document, reports)


def _papers(
    patient: Patient, folder: str, document_of: Callable[[Any], Document], records: Iterable[Record]
) -> Files:
    for one in records:
        yield f"{folder}/{_dated_name(patient, one)}.pdf", _printed(patient, document_of, one)


def _originals(patient: Patient, rows: Rows, note_missing: Callable[[str], None]) -> Files:
    for attachment in Attachment.objects.filter(pk__in=rows[Attachment], struck_out_at=None):
        name = f"attachments/{_dated_name(patient, attachment)}/{attachment.file_name}"
        if is_lost(attachment.file):
            note_missing(name)
        else:
            yield name, download_of(attachment)
    for upload in Upload.objects.filter(pk__in=rows[Upload]):
        folder = f"scans/{_dated_name(patient, upload)}/"
        if any(map(is_lost, upload.chunks.values_list("file", flat=True))):
            note_missing(folder)
        else:
            yield from ((folder + name, blocks) for name, blocks in downloads_of(upload))


def _printed(patient: Patient, document_of: Callable[..., Document], *about: Any) -> list[bytes]:
    """Sets the time zone again, since a streamed download runs after its request has ended."""
    with timezone.override(patient.facility.zone):
        return [typeset(document_of(*about))]


def _dated_name(patient: Patient, record: Record) -> str:
    return f"{timezone.localdate(record.created_at, patient.facility.zone)}_{record.pk}"
