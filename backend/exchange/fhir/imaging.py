"""A scan as an ImagingStudy, and what was found in it as a DiagnosticReport."""

from django.urls import reverse

from backend.core.printing import PDF
from backend.exchange.fhir.elements import (
    HL7,
    LOCAL,
    LOINC,
    SNOMED,
    Json,
    concept,
    named,
    quantity,
    reference,
    resource,
)
from backend.reports.diagnoses import SNOMED_CT, Diagnosis
from backend.reports.drafting import measured_headline
from backend.reports.models import Report
from backend.reports.selectors import current_report
from backend.reports.stages import if_viral
from backend.reports.wording import caveats, measured_scores, summary
from backend.scans.modality import LOINC_CODES
from backend.scans.models import Scan, Status
from inference.result import SHARES, Result, emphysema_method_of

DICOM_CODES = "http://dicom.nema.org/resources/ontology/DCM"
FILM = "RG"  # DICOM's modality for a film, which is what a photographed X-ray shows
# Of a scan with no result: its ImagingStudy's status, and its DiagnosticReport's.
WITHOUT_RESULT: dict[str, str] = {
    **dict.fromkeys((Status.QUEUED, Status.RUNNING, Status.HELD), "registered"),
    **dict.fromkeys((Status.REFUSED, Status.FAILED, Status.REPLACED), "cancelled"),
    Status.RETRACTED: "entered-in-error",
}


def examination(modality: str) -> Json:
    code, name = LOINC_CODES[modality]
    return concept(LOINC, code, text=name)


def imaging_study(scan: Scan) -> Json:
    series = list(scan.original_series.all()) if scan.counts else []
    of_images = sorted({one.attributes["Modality"] for one in series if not one.archive})
    modalities = (of_images or [FILM] * scan.counts) if scan.is_xray else ["CT"]
    return resource(
        "ImagingStudy",
        scan.pk,
        identifier=[
            {"system": "urn:dicom:uid", "value": f"urn:oid:{uid}"}
            for uid in sorted({one.study_uid for one in series})
        ],
        status=WITHOUT_RESULT.get(scan.status, "available"),
        modality=[{"system": DICOM_CODES, "code": code} for code in modalities],
        subject=reference("Patient", scan.patient_pk),
        started=scan.acquired_at,
        numberOfSeries=len(series) or None,
        numberOfInstances=sum(len(one.instances) for one in series) or None,
        series=[
            {
                "uid": one.uid,
                "modality": {"system": DICOM_CODES, "code": one.attributes["Modality"] or "OT"},
                "description": one.attributes["SeriesDescription"],
                "numberOfInstances": len(one.instances),
            }
            for one in series
        ],
    )


def diagnostic_report(scan: Scan) -> Json:
    report = current_report(scan)
    if report and scan.counts:
        found = _signed(report)
    elif scan.result:
        found = _draft(scan, scan.result)
    else:
        found = {"status": WITHOUT_RESULT.get(scan.status, "registered")}  # Or an unread X-ray
    return resource(
        "DiagnosticReport",
        scan.pk,
        category=[concept(f"{HL7}/v2-0074", "RAD")],
        code=examination(scan.modality),
        subject=reference("Patient", scan.patient_pk),
        effectiveDateTime=scan.acquired_at,
        basedOn=[reference("ServiceRequest", one.pk) for one in scan.requests.all()],
        imagingStudy=[reference("ImagingStudy", scan.pk)],
        **found,
    )


def _signed(report: Report) -> Json:
    status = "amended" if report.version > 1 else "final"
    lines = report.in_lines()
    lines[:0] = [
        f"Critical finding of version {one.version}, not acknowledged: {one.critical_finding}"
        for one in report.scan.reports.all()
        if one.awaits_acknowledgement and one.alarm_of_id == one.pk != report.alarm_of_id
    ]
    found: Json = {"conclusion": "\n".join(lines)}
    if not report.scan.is_xray:
        found = _findings(report.scan, report.result, report.lobe_scores, status, lines)
    found["conclusionCode"] = [
        *map(_diagnosis, report.diagnoses),
        *(
            concept(LOCAL, code, text=value if name == "stage" else f"{label}: {value}")
            for name, (label, code, value) in report.categories().items()
        ),
    ]
    return found | {
        "status": status,
        "issued": report.created_at,
        "resultsInterpreter": [named(report.signed_by)],
        "presentedForm": [{"contentType": PDF, "url": reverse("api:report-pdf", args=[report.pk])}],
    }


def _diagnosis(code: str) -> Json:
    coded = concept(LOCAL, code, text=Diagnosis(code).label)
    if code in SNOMED_CT:
        number, term = SNOMED_CT[code]
        coded["coding"].insert(0, {"system": SNOMED, "code": number, "display": term})
    return coded


def _draft(scan: Scan, result: Result) -> Json:
    scores, stage = measured_scores(result), scan.drafted_stage
    lines = ["A draft by a model. No clinician has signed it.", measured_headline(scan.gist)]
    found = _findings(scan, result, scores, "preliminary", [*lines, summary(result, scores)])
    return found | {
        "status": "partial",
        "issued": scan.analysis.finished_at,
        "conclusionCode": [stage and concept(LOCAL, stage, text=if_viral(stage))],
    }


def _findings(
    scan: Scan, result: Result, scores: dict[str, int] | None, status: str, lines: list[str]
) -> Json:
    seen = "" if result["whole_lungs"] else "-of-lung-seen"
    values: dict[str, Json] = {
        f"{kind}-percent{seen}": {"valueQuantity": quantity(result[key], "%")}
        for kind, key in SHARES.items()
    }
    for side, ml in (result["effusion_ml"] or {}).items():
        values[f"effusion-{side}"] = {"valueQuantity": quantity(ml, "mL")}
    if result["emphysema_percent"] is not None:
        method = emphysema_method_of(result)
        values["emphysema-percent"] = {
            "valueQuantity": quantity(result["emphysema_percent"], "%"),
            "method": concept(LOCAL, f"laa-950-{method}", text=method.sentence),
        }
    for side, ml in (result.get("free_air_ml") or {}).items():
        if ml:  # A zero is never sent: finding no air does not rule out a pneumothorax.
            values[f"free-air-{side}"] = {"valueQuantity": quantity(ml, "mL")}
    if scores:
        values["severity-score"] = {"valueInteger": sum(scores.values())}
        values |= {f"score-{lobe}": {"valueInteger": score} for lobe, score in scores.items()}
    subject = reference("Patient", scan.patient_pk)
    return {
        "contained": [
            resource("Observation", code, status=status, code=concept(LOCAL, code), subject=subject)
            | value
            for code, value in values.items()
        ],
        "result": [{"reference": f"#{code}"} for code in values],
        "conclusion": "\n".join([*lines, *caveats(result)]),
    }
