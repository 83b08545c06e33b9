"""What the three services share: who sees which series, and DICOM's own JSON."""

from typing import Any

from django.http import Http404, HttpResponse, JsonResponse
from pydicom import Dataset
from pydicom.datadict import dictionary_VR, tag_for_keyword

from backend.audit.trail import record_reads
from backend.scans.models import OriginalSeries

DICOM_JSON = "application/dicom+json"


def newest(rows: list[OriginalSeries]) -> list[OriginalSeries]:
    """The newest row of each series in one study.

    Two patients' files can share UIDs, so only the patient of the first row is included.
    """
    patient = rows[0].scan.patient_pk
    return list({row.uid: row for row in rows[::-1] if row.scan.patient_pk == patient}.values())


def find_series(request: Any, study: str, series: str | None = None) -> list[OriginalSeries]:
    visible = OriginalSeries.visible_to(request.user).select_related("scan__episode")
    rows = list(visible.filter(study_uid=study))
    found = [row for row in newest(rows) if series in (None, row.uid)] if rows else []
    if not found:
        raise Http404
    record_reads(request.user, {row.scan for row in found})
    return found


def as_json(values: dict[str, Any]) -> dict[str, Any]:
    """Attributes as DICOM JSON. They come from files, so an invalid one is simply left out."""
    attributes: dict[str, Any] = {}
    for keyword, value in values.items():
        tag = tag_for_keyword(keyword) or 0
        try:
            (dataset := Dataset()).add_new(tag, dictionary_VR(tag), value)
            attributes |= dataset.to_json_dict()
        except (ValueError, OverflowError):
            continue
    return dict(sorted(attributes.items()))


def answer(content: Any, status: int = 200) -> HttpResponse:
    return JsonResponse(content, safe=False, content_type=DICOM_JSON, status=status)
