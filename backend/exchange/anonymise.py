"""De-identify a study by the standard's basic confidentiality profile (PS3.15, annex E).

The profile lists what must go. This keeps only what a CT image needs, so an attribute that is
private, or newer than the list, cannot slip through.
"""

import io
import secrets
from collections.abc import Iterator
from uuid import UUID

from pydicom import Dataset, FileMetaDataset, uid
from pydicom.datadict import keyword_for_tag

from backend.exchange.results import derived_uid
from backend.scans.models import Scan
from backend.scans.originals import opened
from inference.reading.archives import expanded
from inference.reading.dicom_headers import CT_CLASSES, Header, read_dataset
from inference.reading.dicom_series import dicom_source
from inference.reading.files import Kind

KEPT = """
    SOPClassUID Modality ImageType FrameType PatientPosition BodyPartExamined SeriesNumber
    AcquisitionNumber InstanceNumber Manufacturer ManufacturerModelName KVP XRayTubeCurrent
    Exposure ExposureTime ConvolutionKernel ReconstructionDiameter GantryDetectorTilt
    SpiralPitchFactor ImagePositionPatient ImageOrientationPatient SliceLocation SliceThickness
    PixelSpacing SamplesPerPixel PhotometricInterpretation NumberOfFrames Rows Columns
    BitsAllocated BitsStored HighBit PixelRepresentation PixelPaddingValue RescaleSlope
    RescaleIntercept RescaleType WindowCenter WindowWidth LossyImageCompression PixelData
    SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence PlanePositionSequence
    PlaneOrientationSequence PixelMeasuresSequence PixelValueTransformationSequence

    SoftwareVersions PixelPresentation VolumetricProperties VolumeBasedCalculationTechnique
    ContentQualification AcquisitionDuration BurnedInAnnotation PresentationLUTShape
    LossyImageCompressionRatio LossyImageCompressionMethod SpacingBetweenSlices
    DimensionOrganizationSequence DimensionIndexSequence DimensionIndexPointer
    FunctionalGroupPointer FrameContentSequence FrameAcquisitionDuration StackID
    InStackPositionNumber TemporalPositionIndex DimensionIndexValues FrameAnatomySequence
    AnatomicRegionSequence FrameLaterality CodeValue CodingSchemeDesignator CodeMeaning
    FrameVOILUTSequence IrradiationEventIdentificationSequence CTImageFrameTypeSequence
    CTAcquisitionTypeSequence AcquisitionType TubeAngle ConstantVolumeFlag FluoroscopyFlag
    CTAcquisitionDetailsSequence DataCollectionDiameter TableHeight RotationDirection
    RevolutionTime SingleCollimationWidth TotalCollimationWidth CTTableDynamicsSequence TableSpeed
    TableFeedPerRotation CTGeometrySequence DistanceSourceToDetector
    DistanceSourceToDataCollectionCenter CTReconstructionSequence ReconstructionAlgorithm
    ConvolutionKernelGroup ReconstructionFieldOfView ReconstructionAngle ImageFilter
    ReconstructionPixelSpacing CTExposureSequence ExposureModulationType ExposureTimeInms
    XRayTubeCurrentInmA ExposureInmAs CTDIvol CTXRayDetailsSequence FilterType FocalSpots
    FilterMaterial CTPositionSequence DataCollectionCenterPatient
    ReconstructionTargetCenterPatient TablePosition
""".split()  # noqa: SIM905
EMPTIED = """
    PatientName PatientID PatientBirthDate PatientSex StudyDate StudyTime StudyID
    AccessionNumber ReferringPhysicianName PositionReferenceIndicator
""".split()  # noqa: SIM905
REPLACED = ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")
# An enhanced image must have these, and each could identify someone.
DUMMIES = {
    "DeviceSerialNumber": "0",
    "ContentDate": "19000101",
    "ContentTime": "000000",
    **{
        f"{of}DateTime": "19000101000000"
        for of in ("Acquisition", "FrameAcquisition", "FrameReference")
    },
    "AcquisitionContextSequence": [],
}
LINKS = ("DimensionOrganizationUID", "IrradiationEventUID")  # Replaced wherever they are
# Spelt out, since pydicom's table of codes would take 17 MB of each web process.
PROFILE = ("113100", "DCM", "Basic Application Confidentiality Profile")


def deidentified_files(scan: Scan) -> Iterator[tuple[str, list[bytes]]]:
    """The name and bytes of each CT image from the same visit as the analysed series.

    Screenshots and dose sheets are left out, since they show names.
    """
    salt = UUID(bytes=secrets.token_bytes(16))  # Not kept, so new UIDs cannot be traced back
    number = 0
    with opened(scan.upload) as originals, expanded(list(originals.files.values())) as files:
        source = dicom_source([file for file in files if file.kind is Kind.DICOM])
        visit = scan.result_with(None)["series"]["visit"]
        own = {name for one in source.candidates if one.visit == visit for name in one.files}
        for header in source.headers:
            if header.file.name in own and _is_plain_slice(header):
                number += 1
                clean = deidentified(read_dataset(header.file), salt, number)
                clean.save_as(buffer := io.BytesIO(), enforce_file_format=True)
                yield f"{number:05}.dcm", [buffer.getvalue()]


def deidentified(dataset: Dataset, salt: UUID, number: int) -> Dataset:
    clean = _kept(dataset, salt, is_enhanced=dataset.SOPClassUID == uid.EnhancedCTImageStorage)
    for name in EMPTIED:
        setattr(clean, name, "")
    for name in REPLACED:
        setattr(clean, name, derived_uid(salt, f"{name} {_group(dataset, name)}"))
    clean.SOPInstanceUID = derived_uid(salt, str(number))
    if dataset.get("ContrastBolusAgent"):
        clean.ContrastBolusAgent = ""
    method = Dataset()
    method.CodeValue, method.CodingSchemeDesignator, method.CodeMeaning = PROFILE
    clean.PatientIdentityRemoved, clean.DeidentificationMethodCodeSequence = "YES", [method]
    clean.LongitudinalTemporalInformationModified = "REMOVED"
    clean.SpecificCharacterSet = "ISO_IR 192"
    clean.file_meta = FileMetaDataset()
    clean.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    return clean


def _group(dataset: Dataset, keyword: str) -> object:
    """What a new UID is made from. A series whose UID was emptied goes by its number."""
    is_series = keyword == "SeriesInstanceUID"
    return dataset.get(keyword) or (dataset.get("SeriesNumber") if is_series else "")


def _is_plain_slice(header: Header) -> bool:
    is_ct = header.text("SOPClassUID") in CT_CLASSES
    return is_ct and header.text("BurnedInAnnotation").upper() != "YES"


def _kept(dataset: Dataset, salt: UUID, *, is_enhanced: bool) -> Dataset:
    clean = Dataset()
    for tag in dataset.keys():  # noqa: SIM118 - which parses no value
        if (keyword := keyword_for_tag(tag)) in KEPT:
            element = clean[keyword] = dataset[keyword]
            if element.VR == "SQ":
                element.value = [
                    _kept(item, salt, is_enhanced=is_enhanced) for item in element.value
                ]
        elif is_enhanced and keyword in DUMMIES:
            setattr(clean, keyword, DUMMIES[keyword])
        elif is_enhanced and keyword in LINKS:
            setattr(clean, keyword, derived_uid(salt, f"{keyword} {dataset[keyword].value}"))
    return clean
