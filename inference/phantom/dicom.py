"""Write a volume as a DICOM series that says it is synthetic."""

from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

from inference.image.volume import HU_LIMITS, Volume
from inference.reading.identity import Identity

DESCRIPTION = "SYNTHETIC chest phantom"


def write_dicom(
    volume: Volume, folder: Path, identity: Identity, made: datetime | None = None
) -> None:
    """Write a new study into `folder`: one file for each plane along k, which must be axial."""
    folder.mkdir(parents=True, exist_ok=True)
    steps = volume.lps_from_ijk[:3, :3]
    spacing_mm = np.linalg.norm(steps, axis=0)
    shared: dict[Any, Any] = {
        **study_attributes(identity, made),
        "SOPClassUID": uid.CTImageStorage,
        "Modality": "CT",
        "ImageType": ["DERIVED", "SECONDARY", "AXIAL"],
        "FrameOfReferenceUID": uid.generate_uid(),
        "ImageOrientationPatient": _decimals((steps / spacing_mm).T[:2].ravel()),
        "PixelSpacing": _decimals(spacing_mm[1::-1]),
        "SliceThickness": _decimals(spacing_mm)[2],
        "RescaleSlope": 1,
        "RescaleIntercept": HU_LIMITS[0],
    }
    for k in range(volume.hu.shape[2]):
        dataset = Dataset()
        dataset.update(shared)
        dataset.file_meta = FileMetaDataset()
        dataset.InstanceNumber = k + 1
        dataset.ImagePositionPatient = _decimals((volume.lps_from_ijk @ [0, 0, k, 1])[:3])
        stored = (volume.hu[:, :, k].T - HU_LIMITS[0]).astype(np.uint16)
        dataset.set_pixel_data(stored, "MONOCHROME2", bits_stored=12)
        dataset.save_as(folder / f"{k + 1:04}.dcm", enforce_file_format=True)


def study_attributes(identity: Identity, made: datetime | None) -> dict[Any, Any]:
    """The patient's and the study's DICOM attributes, with new study and series UIDs."""
    return {
        "SpecificCharacterSet": "ISO_IR 192",
        "SeriesDescription": DESCRIPTION,
        "PatientID": identity.patient_id,
        "PatientName": identity.name,
        "PatientBirthDate": identity.birth_date,
        "PatientSex": identity.sex,
        "StudyDate": made and f"{made:%Y%m%d}",
        "StudyTime": made and f"{made:%H%M%S}",
        "StudyInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": uid.generate_uid(),
    }


def _decimals(values: np.ndarray) -> list[str]:
    return [f"{value:.6f}" for value in values]
