"""Which objects a report or a retraction becomes."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar
from uuid import UUID

import highdicom as hd
from django.utils import timezone
from django.utils.translation import gettext as _
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.valuerep import DA, TM

from backend.core.errors import is_outage
from backend.core.printing import PDF, Document, Section, typeset
from backend.exchange.results.measurements import reference, structured_report
from backend.exchange.results.segmentation import segmentation
from backend.exchange.results.study import Study, study_of, study_without_images
from backend.reports.models import Report
from backend.reports.printing import footer, moment, patient_line, report_document
from backend.scans.models import Scan

logger = logging.getLogger(__name__)

T = TypeVar("T")
Objects = dict[str, Dataset | None]  # By SOP class. None for one that could not be made.


def objects_of(scan: Scan, report: Report | None) -> Objects:
    """The DICOM objects of a report or, with no report, of the scan's retraction.

    Masks and measurements are made only if there are images for them to point to.
    """
    study = _made_or_none(study_of, scan)
    pointed_to = study or study_without_images(scan)
    objects = _report(pointed_to, report) if report else _retraction(pointed_to)
    if report and not study:
        objects |= dict.fromkeys(pointed_to.pointing_objects.values())
    for dataset in filter(None, objects.values()):
        dataset.update(pointed_to.shared)
    return objects


def _made_or_none(make: Callable[..., T], *arguments: Any) -> T | None:
    """One object that fails must not fail the rest."""
    try:
        return make(*arguments)
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("%s failed.", make.__name__)
        return None


def _report(study: Study, report: Report) -> Objects:
    title = f"Lungline report, version {report.version}"
    pdf = _made_or_none(_pdf, study, report.pk, report.version, title, report_document(report))
    if not study.sources:
        return {uid.EncapsulatedPDFStorage: pdf}
    objects: Objects = {uid.EncapsulatedPDFStorage: pdf}
    if "SEG" in study.pointing_objects:
        objects[uid.SegmentationStorage] = _made_or_none(segmentation, study, report)
    masks = objects.get(uid.SegmentationStorage)
    return objects | {
        uid.Comprehensive3DSRStorage: _made_or_none(structured_report, study, report, masks)
    }


def _retraction(study: Study) -> Objects:
    """A rejection note, so that a PACS can hide our objects, and a PDF in case it does not."""
    scan = study.scan
    warning = _("This scan was not this patient's. Disregard it, its result and its report.")
    section = Section(alert=warning, facts=[(_("When"), moment(scan.retracted_at))])
    page = Document(
        str(scan.status.label), patient_line(scan.patient), footer(scan.patient), [section]
    )
    title = "Lungline report RETRACTED"
    return {
        uid.EncapsulatedPDFStorage: _made_or_none(_pdf, study, scan.pk, 1, title, page),
        uid.KeyObjectSelectionDocumentStorage: _made_or_none(_rejection_note, study),
    }


def _rejection_note(study: Study) -> Dataset:
    scan = study.scan
    kinds = ("DOC", *study.pointing_objects) if scan.original_series.exists() else ("DOC",)
    rejected = [reference(study, report, kind) for report in scan.reports.all() for kind in kinds]
    return hd.ko.KeyObjectSelectionDocument(
        rejected,
        hd.ko.KeyObjectSelection(codes.DCM.RejectedForPatientSafetyReasons, rejected),
        series_description="Lungline results RETRACTED",
        **study.new_object(scan.pk, "KO"),
    )


def _pdf(study: Study, about: UUID, number: int, title: str, document: Document) -> Dataset:
    dataset = hd.SOPClass(
        study_instance_uid=study.shared.StudyInstanceUID,
        sop_class_uid=uid.EncapsulatedPDFStorage,
        modality="DOC",
        transfer_syntax_uid=uid.ExplicitVRLittleEndian,
        series_description=title,
        **study.new_object(about, "DOC", number),
    )
    now, content = timezone.localtime(), typeset(document)
    dataset.ContentDate, dataset.ContentTime = DA(now.date()), TM(now.time())
    dataset.ConversionType, dataset.BurnedInAnnotation = "WSD", "YES"
    dataset.AcquisitionDateTime, dataset.DocumentTitle = "", title
    dataset.ConceptNameCodeSequence = [hd.sr.CodedConcept.from_code(study.procedure)]
    dataset.MIMETypeOfEncapsulatedDocument = PDF
    dataset.EncapsulatedDocument = content + b"\0" * (len(content) % 2)
    dataset.EncapsulatedDocumentLength = len(content)
    return dataset
