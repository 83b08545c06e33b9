"""The signed measurements as a structured report, by template 1500."""

from collections.abc import Iterator
from typing import Any

import highdicom as hd
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from backend.exchange.results import derived_uid
from backend.exchange.results.segmentation import (
    EFFUSION,
    FINDINGS,
    FLUID_NUMBERS,
    SEGMENT_NUMBERS,
    tracking,
)
from backend.exchange.results.study import SCHEME, Study, local_code, person_name
from backend.reports.diagnoses import SNOMED_CT, Diagnosis
from backend.reports.models import Report
from backend.reports.wording import LOBE_NAMES, caveats, lobes_of
from inference.image.labels import Side
from inference.result import SHARES, Part, Result, emphysema_method_of, volume_ml

PERCENT, ML = Code("%", "UCUM", "%"), Code("mL", "UCUM", "mL")
SCORE = Code("{score}", "UCUM", "score")
SHARE_NAMES = {"opacity": "Opacity", "ggo": "Ground glass", "consolidation": "Consolidation"}


def structured_report(
    study: Study, report: Report, masks: Dataset | None
) -> hd.sr.Comprehensive3DSR:
    signer = person_name(report.signed_by.name)
    observer = hd.sr.ObserverContext(
        codes.DCM.Person, hd.sr.PersonObserverIdentifyingAttributes(signer)
    )
    if report.scan.is_xray:
        groups: list[Any] = [_chest(report), *_diagnoses(report)]
    else:
        groups = [_lungs(report), *_diagnoses(report), *_lobes(report)]
    groups += _findings(study, report, masks) if masks else []
    content = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(observer_person_context=observer),
        study.procedure,
        groups,
        title=codes.DCM.ImagingMeasurementReport,
    )
    earlier = report.scan.reports.filter(version=report.version - 1)
    document = hd.sr.Comprehensive3DSR(
        [*study.images, *filter(None, [masks])],
        content[0],
        is_complete=True,
        is_final=True,
        is_verified=True,
        verifying_observer_name=signer,
        verifying_organization=report.patient.facility.name.replace("\\", " ")[:64],
        previous_versions=[reference(study, one, "SR") for one in earlier] or None,
        series_description=f"Lungline measurements, version {report.version}",
        **study.new_object(report.pk, "SR", report.version),
    )
    (verifier,) = document.VerifyingObserverSequence
    verifier.VerificationDateTime = f"{report.created_at:%Y%m%d%H%M%S%z}"
    document.CodingSchemeIdentificationSequence = [
        hd.coding_schemes.CodingSchemeIdentificationItem(SCHEME, name="Lungline")
    ]
    return document


def reference(study: Study, report: Report, modality: str) -> Dataset:
    """Enough of one of a report's objects for another object to point to it."""
    classes = {
        "SEG": uid.SegmentationStorage,
        "SR": uid.Comprehensive3DSRStorage,
        "DOC": uid.EncapsulatedPDFStorage,
    }
    own, stub = study.new_object(report.pk, modality), Dataset()
    stub.update(study.shared)
    stub.SOPClassUID, stub.SOPInstanceUID = classes[modality], own["sop_instance_uid"]
    stub.SeriesInstanceUID = own["series_instance_uid"]
    return stub


def _lungs(report: Report) -> hd.sr.MeasurementsAndQualitativeEvaluations:
    name = "Both lungs" if report.result["whole_lungs"] else "The part of the lungs seen"
    group = hd.sr.MeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(derived_uid(report.scan_id, "lungs"), name),
        finding_sites=[hd.sr.FindingSite(codes.SCT.Lung)],
        measurements=[*_measurements(report.result, report.severity_score), *_air(report.result)],
        qualitative_evaluations=[
            hd.sr.QualitativeEvaluation(local_code(name, label), local_code(code, meaning))
            for name, (label, code, meaning) in report.categories().items()
        ],
    )
    return _with_comments(group, [*report.in_lines(), *caveats(report.result)])


def _chest(report: Report) -> hd.sr.MeasurementsAndQualitativeEvaluations:
    """An X-ray has only its words."""
    tracked = hd.sr.TrackingIdentifier(derived_uid(report.scan_id, "chest"), "Chest")
    return _with_comments(hd.sr.MeasurementsAndQualitativeEvaluations(tracked), report.in_lines())


def _with_comments(
    group: hd.sr.MeasurementsAndQualitativeEvaluations, texts: list[str]
) -> hd.sr.MeasurementsAndQualitativeEvaluations:
    group[0].ContentSequence.extend(
        hd.sr.TextContentItem(codes.DCM.Comment, text, "CONTAINS") for text in texts
    )
    return group


def _diagnoses(report: Report) -> Iterator[hd.sr.MeasurementsAndQualitativeEvaluations]:
    for name in report.diagnoses:
        label = str(Diagnosis(name).label)
        number, term = SNOMED_CT.get(name, ("", ""))
        yield hd.sr.MeasurementsAndQualitativeEvaluations(
            hd.sr.TrackingIdentifier(derived_uid(report.scan_id, name), label),
            finding_type=Code(number, "SCT", term) if number else local_code(name, label),
        )


def _lobes(report: Report) -> list[hd.sr.MeasurementsAndQualitativeEvaluations]:
    return [
        hd.sr.MeasurementsAndQualitativeEvaluations(
            hd.sr.TrackingIdentifier(derived_uid(report.scan_id, name), name),
            finding_sites=[hd.sr.FindingSite(local_code(name, f"{LOBE_NAMES[name]} lobe"))],
            measurements=_measurements(lobe, (report.lobe_scores or {}).get(name)),
        )
        for name, lobe in lobes_of(report.result).items()
    ]


def _findings(
    study: Study, report: Report, masks: Dataset
) -> Iterator[hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations]:
    """The volume of each segment that is not empty, unless the diagnosis is normal."""
    if Diagnosis.NORMAL in report.diagnoses:
        return
    source = hd.sr.SourceSeriesForSegmentation(study.images[0].SeriesInstanceUID)

    def of_segment(
        number: int, kind: Code, ml: float, site: hd.sr.FindingSite | None = None
    ) -> hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
        name, tracking_uid = tracking(report, number)
        return hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
            hd.sr.TrackingIdentifier(tracking_uid, name),
            referenced_segment=hd.sr.ReferencedSegment(
                masks.SOPClassUID, masks.SOPInstanceUID, number, source_series=source
            ),
            finding_type=kind,
            finding_sites=[site] if site else None,
            measurements=[hd.sr.Measurement(codes.SCT.Volume, round(ml, 1), ML)],
        )

    result = report.result
    for lesion, number in SEGMENT_NUMBERS.items():
        if round(ml := volume_ml(result, lesion.name.lower()), 1):
            yield of_segment(number, FINDINGS[lesion], ml)
    for side, number in FLUID_NUMBERS.items():
        if round(ml := (result["effusion_ml"] or {}).get(side.name.lower(), 0), 1):
            laterality = codes.SCT.Right if side is Side.RIGHT else codes.SCT.Left
            site = hd.sr.FindingSite(codes.SCT.Pleura, laterality=laterality)
            yield of_segment(number, EFFUSION, ml, site)


def _air(result: Result) -> Iterator[hd.sr.Measurement]:
    """Emphysema with its method, and any free air.

    A zero is never given for free air: finding none does not rule out a pneumothorax.
    """
    if (share := result["emphysema_percent"]) is not None:
        method = emphysema_method_of(result)
        yield hd.sr.Measurement(
            local_code("emphysema", "Share of the lung under -950 HU"),
            share,
            PERCENT,
            method=local_code(f"laa-950-{method}", method.sentence),
        )
    for side, ml in (result.get("free_air_ml") or {}).items():
        if ml:
            meaning = f"Air with no lung markings: pneumothorax or bulla, {side}"
            yield hd.sr.Measurement(local_code(f"free-air-{side}", meaning), ml, ML)


def _measurements(part: Part, score: int | None) -> list[hd.sr.Measurement]:
    values: list[tuple[Code, Any, Code]] = [
        (codes.SCT.Volume, part["lung_ml"], ML),
        *(
            (local_code(kind, f"{name}, share of the lung"), part[SHARES[kind]], PERCENT)
            for kind, name in SHARE_NAMES.items()
        ),
        (local_code("severity", "CT severity score"), score, SCORE),
    ]
    return [hd.sr.Measurement(*row) for row in values if row[1] is not None]
