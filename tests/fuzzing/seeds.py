"""Small scans in every form that is read, for the fuzzers to damage."""

import gzip
import zipfile
from functools import cache, partial

import nibabel as nib
import numpy as np

from tests.lungs import hu_of
from tests.rewrites import REWRITES, set_pixels
from tests.scans import as_files, datasets, tarred, zipped

PART, EVERY_PX = np.s_[44:53], 8
ENCODINGS = ("JPEG Lossless", "JPEG-LS", "JPEG 2000", "RLE", "implicit VR", "deflated")


def small_hu():
    return hu_of()[PART, ::EVERY_PX, ::EVERY_PX]


def small_slices(part=PART, every_px=EVERY_PX):
    slices = datasets(part=part, PixelSpacing=[1.25 * every_px] * 2)
    for dataset in slices:
        set_pixels(dataset, dataset.pixel_array[::every_px, ::every_px])
    return slices


@cache
def series(encoding):
    slices = small_slices()
    for dataset in slices:
        REWRITES[encoding](dataset)
    return as_files(slices)


def nifti():
    return nib.Nifti1Image(small_hu().T, np.diag([-10, -10, 3, 1])).to_bytes()


SERIES = {encoding: partial(series, encoding) for encoding in ENCODINGS}
WHOLE = {
    "zip": cache(lambda: zipped(series("implicit VR"), zipfile.ZIP_DEFLATED)),
    "tar.gz": cache(lambda: tarred(series("implicit VR"))),
    "nii.gz": cache(lambda: gzip.compress(nifti(), mtime=0)),
}
