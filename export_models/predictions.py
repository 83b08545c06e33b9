"""Segment a case by the very code that the product uses."""

import numpy as np

from export_models.cases import Case
from inference.bundles.models import Models
from inference.image.pictures import as_slice
from inference.image.slabs import thicken
from inference.image.slices import Slice
from inference.image.volume import Volume
from inference.reading.opening import open_scan
from inference.segmentation.pictures import segment_picture
from inference.segmentation.volumes import segment_slabs


def predict_slices(case: Case, models: Models) -> list[Slice]:
    """The models' marks on a case: one slice for each plane of the case's own masks."""
    with open_scan(case.ct_path) as source:
        images = source.candidates[0].load()
    if isinstance(images, Volume):
        slabs = thicken(images)
        slices = segment_slabs(slabs, models)
        return [plane for plane, zs in zip(slices, slabs.planes, strict=True) for _ in zs]
    grey = images[0].grey
    plane = (picture := as_slice(grey)) and segment_picture(picture, models)
    return [plane or Slice.unmarked(grey.astype(np.int16), (1, 1))]
