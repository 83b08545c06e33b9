"""The study that our objects join, and what they all share."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any
from uuid import UUID

from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.valuerep import DA, DS, TM

from backend.exchange.results import MANUFACTURER, derived_uid
from backend.patients.models import Sex
from backend.scans import identity, originals
from backend.scans.modality import LOINC_CODES
from backend.scans.models import IdentityCheck, Scan
from inference.reading.dicom_headers import Frame, Header, read_header

SCHEME = "99LUNGLINE"  # Private coding schemes begin with 99.
UTF_8 = "ISO_IR 192"
SERIES_NUMBERS = {"SEG": 9001, "SR": 9002, "DOC": 9003, "KO": 9004}


@dataclass(frozen=True)
class Study:
    scan: Scan
    shared: Dataset  # The patient's and the study's attributes
    sources: list[Header]  # Of the analysed series. Empty unless others can refer to its images.

    @property
    def images(self) -> list[Dataset]:
        return [header.dataset for header in self.sources]

    @property
    def procedure(self) -> Code:
        code, name = LOINC_CODES[self.scan.modality]
        return Code(code, "LN", name) if self.scan.is_xray else codes.LN.CTChestReport

    @property
    def pointing_objects(self) -> dict[str, str]:
        """By modality, the classes of a report's objects that need images to point to."""
        masks = {} if self.scan.is_xray else {"SEG": uid.SegmentationStorage}
        return {**masks, "SR": uid.Comprehensive3DSRStorage}

    def new_object(self, about: UUID, modality: str, number: int = 1) -> dict[str, Any]:
        """Arguments for any highdicom class. The UIDs follow from what the object is about."""
        return {
            "series_instance_uid": derived_uid(about, f"{modality} series"),
            "sop_instance_uid": derived_uid(about, modality),
            "series_number": SERIES_NUMBERS[modality],
            "instance_number": number,
            "manufacturer": MANUFACTURER,
            "manufacturer_model_name": MANUFACTURER,
            "software_versions": version("lungline"),
            "specific_character_set": UTF_8,
        }


def study_of(scan: Scan) -> Study:
    sources, series = [], list(scan.original_series.filter(archive=""))
    with originals.opened(scan.upload) as files:
        for one in series:
            sources += [read_header(files.instance(i)) for i in one.instances if i["analysed"]]
    shared = _shared(scan, sources[0].text if sources else None)
    if not (scan.is_xray or _is_whole_volume(scan, sources)):
        return Study(scan, shared, [])
    for header in sources:
        header.dataset.decode()
        header.dataset.update(shared)
        if not scan.is_xray:
            _give_geometry(header, sources[0].frames[0])
    return Study(scan, shared, sources)


def _is_whole_volume(scan: Scan, sources: list[Header]) -> bool:
    result = scan.result_with(None)
    is_placed = result["input"] == "volume" and all(h.text("FrameOfReferenceUID") for h in sources)
    return is_placed and len(sources) == result["series"]["files"]


def study_without_images(scan: Scan) -> Study:
    """From the index, for when the files cannot be read."""
    series = scan.original_series.filter(archive="")
    analysed = next((row for row in series if any(i["analysed"] for i in row.instances)), None)
    known = analysed and analysed.attributes | {"StudyInstanceUID": analysed.study_uid}
    return Study(scan, _shared(scan, (lambda name: known.get(name, "")) if known else None), [])


def _give_geometry(header: Header, first: Frame) -> None:
    """Give every frame the first one's orientation and spacing, as highdicom requires.

    The frames' own values differ by rounding.
    """
    measures, plane = Dataset(), Dataset()
    measures.PixelSpacing = [DS(mm, auto_format=True) for mm in first.pixel_mm_yx]
    measures.SliceThickness = DS(first.thickness_mm or 1, auto_format=True)
    plane.ImageOrientationPatient = [DS(cosine, auto_format=True) for cosine in first.orientation]
    dataset = header.dataset
    if "PerFrameFunctionalGroupsSequence" not in dataset:
        dataset.update(measures)
        dataset.update(plane)
        return
    if not dataset.get("SharedFunctionalGroupsSequence"):
        dataset.SharedFunctionalGroupsSequence = [Dataset()]
    for macro, item in (("PixelMeasuresSequence", measures), ("PlaneOrientationSequence", plane)):
        setattr(dataset.SharedFunctionalGroupsSequence[0], macro, [item])
        for group in dataset.PerFrameFunctionalGroupsSequence:
            group.pop(macro, None)


def local_code(value: str, meaning: object) -> Code:
    return Code(value, SCHEME, str(meaning))


def person_name(family: str, given: str = "") -> str:
    """A DICOM person name. The signs ^, = and the backslash are separators, so become spaces."""
    return "^".join(part.translate(str.maketrans("^=\\", "   ")) for part in (family, given))[:64]


def _shared(scan: Scan, source: Callable[[str], str] | None) -> Dataset:
    patient = scan.patient
    attributes: dict[Any, Any] = dict.fromkeys(originals.STUDY_KEYWORDS, "")
    attributes |= {
        "SpecificCharacterSet": UTF_8,
        "PatientID": patient.record_number.replace("\\", "-"),
        "IssuerOfPatientID": patient.facility.issuer.replace("\\", "-"),
        "PatientName": person_name(patient.family_name, patient.given_name),
        "PatientBirthDate": patient.birth_date,
        "PatientSex": "" if patient.sex == Sex.UNKNOWN else patient.sex,
        "StudyInstanceUID": derived_uid(scan.family, "study"),
        "StudyDate": f"{scan.created_at:%Y%m%d}",
    }
    if source:
        # Copy the files' patient details, so that the PACS keeps the study together. But not if
        # their number is not the chart's: in this PACS it may belong to someone else.
        is_ours = scan.identity_check == IdentityCheck.MATCHED and _is_the_charts_number(scan)
        for keyword in (*originals.STUDY_KEYWORDS, "StudyInstanceUID", "IssuerOfPatientID"):
            if is_ours or "Patient" not in keyword:
                attributes[keyword] = _valid(keyword, source(keyword))
    shared = Dataset()
    shared.update(attributes)
    return shared


def _is_the_charts_number(scan: Scan) -> bool:
    """Whether the files' number is a record number, a national one, or one with its issuer."""
    number, patient = identity.number_in(scan.identity), scan.patient
    national = {one.number_key for one in patient.identifiers if one.number.scheme}
    return number.keys[1] in patient.record_number_keys | national or patient.has_number(number)


def _valid(keyword: str, text: str) -> str:
    """The text, or "" if it is an invalid date, time or sex, such as anonymisers leave."""
    if keyword == "PatientSex":
        return text if text in ("M", "F", "O") else ""
    with suppress(ValueError):
        {"Date": DA, "Time": TM}.get(keyword[-4:], str)(text)
        return text
    return ""
