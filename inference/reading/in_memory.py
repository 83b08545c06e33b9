"""A volume that a program already holds: a nibabel image, or an array with its affine."""

from functools import partial

import nibabel as nib
import numpy as np
from nibabel.spatialimages import SpatialImage
from numpy.typing import ArrayLike, NDArray

from inference.reading.nifti import check_shape, readings, volume_of
from inference.reading.source import Series, Source

NAME = "The array"


def memory_source(scan: SpatialImage | NDArray[np.number], affine: ArrayLike | None) -> Source:
    """A source for a nibabel image, or for an array in HU with its `affine` to RAS mm.

    Raises `TypeError` unless there is exactly one affine, of 4 by 4.
    """
    if isinstance(scan, SpatialImage):
        if affine is not None:
            raise TypeError("A nibabel image has its own affine, so give no other.")
        image = scan if isinstance(scan, nib.Nifti1Pair) else _image(scan.dataobj, scan.affine)
    else:
        image = _image(scan, affine)
    check_shape(NAME, image)
    load = partial(volume_of, NAME, image)
    return Source(readings(Series("array", NAME, (), load), image, partial(load, by_qform=True)))


def _image(voxels: ArrayLike, affine: ArrayLike | None) -> nib.Nifti1Image:
    if affine is None or np.shape(affine) != (4, 4):
        raise TypeError(
            "An array does not say how large its voxels are, or which side is left. Call "
            "analyse(array, affine=...) with the 4 x 4 matrix from its indices to RAS millimetres."
        )
    values = np.asanyarray(voxels)
    if values.dtype.kind not in "iuf":
        raise TypeError(f"The array must hold Hounsfield units, not {values.dtype}.")
    image = nib.Nifti1Image(values, None, dtype=np.float32)
    image.set_sform(np.asarray(affine, float))
    return image
