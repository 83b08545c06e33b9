"""A synthetic chest X-ray: a volume's shadow, from front to back."""

from datetime import datetime

import cv2
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset, uid

from inference.image.volume import Volume
from inference.phantom.dicom import DESCRIPTION, study_attributes
from inference.reading.identity import Identity

WHITE = 4095
PIXEL_MM = 0.4


def shadow_of(volume: Volume, rows: int, columns: int) -> NDArray[np.uint16]:
    """From 0 for air to `WHITE`, with the head at the top. The volume's axes must be L, P and S."""
    density = (volume.hu.clip(-1000, None) + 1000.0).sum(axis=1).T[::-1]
    greys = cv2.resize(density, (columns, rows))
    return np.asarray(np.rint((greys - greys.min()) / np.ptp(greys) * WHITE), np.uint16)


def xray_of(volume: Volume, identity: Identity, made: datetime | None = None) -> Dataset:
    """The volume's shadow, to scale, as a CR image in a new study that says it is synthetic."""
    extent_mm = np.linalg.norm(volume.lps_from_ijk[:3, :3], axis=0) * volume.hu.shape
    columns, _depth, rows = np.rint(extent_mm / PIXEL_MM).astype(int).tolist()
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.update(study_attributes(identity, made))
    dataset.SOPClassUID, dataset.Modality = uid.ComputedRadiographyImageStorage, "CR"
    dataset.StudyDescription, dataset.BodyPartExamined = DESCRIPTION, "CHEST"
    dataset.ViewPosition, dataset.PatientOrientation = "PA", ["L", "F"]
    dataset.PixelSpacing = [PIXEL_MM, PIXEL_MM]
    dataset.set_pixel_data(shadow_of(volume, rows, columns), "MONOCHROME2", bits_stored=12)
    return dataset
