"""NIfTI volumes, in any axis order."""

import gzip
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import IO, cast

import nibabel as nib
import numpy as np
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError
from numpy.typing import NDArray

from inference.codes.limits import Limit
from inference.codes.reasons import Skip
from inference.codes.refusals import Cause, Refusal, damaged
from inference.image.volume import HU_LIMITS, LPS_FROM_RAS, Volume
from inference.reading import bounds
from inference.reading.continuity import check_continuity
from inference.reading.files import BROKEN_STREAM, GZIP, ScanFile
from inference.reading.source import Series, Source

MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # By the low three bits of `xyzt_units`
MOST_MASK_LABELS = 16
SAME_SIZE_WITHIN = 0.02
UNREADABLE = (*BROKEN_STREAM, OSError, ValueError, OverflowError, HeaderDataError, WrapStructError)


def nifti_source(files: list[ScanFile]) -> Source:
    """The one CT among the files. Masks beside it are skipped; a second CT raises `Refusal`."""
    masks = [file for file in files if _is_mask(file)] if len(files) > 1 else []
    scans = [file for file in files if file not in masks] or files[:1]
    if len(scans) > 1:
        raise Refusal(Cause.TWO_VOLUMES, first=scans[0].name, second=scans[1].name)
    with _open(scans[0]) as image:
        series = Series("NIfTI", scans[0].name, (scans[0].name,), partial(_load, scans[0]))
        candidates = readings(series, image, partial(_load, scans[0], by_qform=True))
    return Source(candidates, skipped={file.name: Skip.MASK for file in masks})


def readings(series: Series, image: nib.Nifti1Pair, by_qform: Callable[[], Volume]) -> list[Series]:
    """The series, or two candidates if the sform and the qform give different voxel sizes.

    The anatomy may then rule out the first. Chests vary too much for it to prove the other right,
    so neither gives millilitres.
    """
    if not _has_two_sizes(image):
        return [series]
    doubted = replace(series, limits=(Limit.TWO_SPACINGS,))
    return [
        replace(doubted, description=f"{series.description} (sform)"),
        replace(doubted, description=f"{series.description} (qform)", load=by_qform),
    ]


@contextmanager
def _open(file: ScanFile) -> Iterator[nib.Nifti1Image]:
    try:
        with file.open() as raw:
            zipped = file.head.startswith(GZIP)
            stream = cast("IO[bytes]", gzip.GzipFile(fileobj=raw)) if zipped else raw
            image_type = nib.Nifti2Image if stream.read(8)[4:7] == b"n+2" else nib.Nifti1Image
            stream.seek(0)
            image = image_type.from_stream(stream)  # type: ignore[arg-type]
            check_shape(file.name, image)
            yield image
            if zipped and stream.tell() >= image.dataobj.offset + _data_bytes(image):  # type: ignore[attr-defined]
                stream.read(1024)  # gzip checks its sum only on reading past the end.
    except UNREADABLE as error:
        raise damaged(file.name) from error


def _data_bytes(image: nib.Nifti1Image) -> int:
    return int(math.prod(image.shape) * image.get_data_dtype().itemsize)


def check_shape(name: str, image: nib.Nifti1Pair) -> None:
    """Raises `Refusal` unless the image is one 3D grid of numbers, within `bounds`."""
    shape = image.shape
    is_a_grid = len(shape) >= 3 and min(shape) > 0 and math.prod(shape[3:]) == 1
    if not is_a_grid or image.get_data_dtype().kind not in "iuf":
        raise Refusal(Cause.NOT_A_VOLUME, name=name)
    shortest, middle, longest = sorted(shape[:3])
    bounds.check_grid(longest, middle, shortest)


def _is_mask(file: ScanFile) -> bool:
    with _open(file) as image:
        return len(np.unique(image.dataobj[:, :, image.shape[2] // 2])) <= MOST_MASK_LABELS


def _load(file: ScanFile, *, by_qform: bool = False) -> Volume:
    with _open(file) as image:
        return volume_of(file.name, image, by_qform=by_qform)


def volume_of(name: str, image: nib.Nifti1Pair, *, by_qform: bool = False) -> Volume:
    """The image in whole HU, clipped to `HU_LIMITS`, with NaN as air. `name` is for refusals."""
    lps_from_ijk = _placement(name, image, by_qform=by_qform)
    hu = np.empty(image.shape[:3], np.int16, order="F")
    for k in range(hu.shape[2]):  # A plane at a time: scaled values arrive as float64.
        plane = np.nan_to_num(image.dataobj[:, :, k], nan=HU_LIMITS[0]).astype(np.float32)
        hu[:, :, k] = np.rint(plane.clip(*HU_LIMITS)).reshape(hu.shape[:2])
    volume = Volume(hu, lps_from_ijk)
    upright = volume.upright(volume.hu)
    check_continuity(list(upright), lambda _index: name)
    return volume


def load_values(file: ScanFile) -> tuple[Volume, NDArray[np.number]]:
    """An empty volume on the file's grid, and the file's own values, which need not be HU."""
    with _open(file) as image:
        if _has_two_sizes(image):
            raise Refusal(Cause.TWO_SPACINGS, name=file.name)
        values = image.get_fdata(dtype=np.float32).reshape(image.shape[:3])
        return Volume(
            np.broadcast_to(np.int16(0), values.shape), _placement(file.name, image)
        ), values


def _placement(name: str, image: nib.Nifti1Pair, *, by_qform: bool = False) -> NDArray[np.float64]:
    header = image.header
    if image.affine is None or not (header["sform_code"] or header["qform_code"]):
        raise Refusal(Cause.NO_ORIENTATION, name=name)
    lps_from_ijk = LPS_FROM_RAS @ (header.get_qform() if by_qform else image.affine)
    # An axis that has no length, or runs along another, is given no direction.
    if not (
        np.isfinite(lps_from_ijk).all() and np.isfinite(nib.io_orientation(lps_from_ijk)).all()
    ):
        raise Refusal(Cause.NO_ORIENTATION, name=name)
    lps_from_ijk[:3] *= MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)
    return np.asarray(lps_from_ijk)


def _has_two_sizes(image: nib.Nifti1Pair) -> bool:
    """Whether the sform and the qform disagree on a voxel's volume.

    A qform cannot hold a gantry's tilt, so its step may be along the table or across slices.
    """
    if image.affine is None or not image.header["qform_code"]:
        return False
    steps, qform_size = image.affine[:3, :3], abs(image.header["pixdim"][1:4].prod())
    sizes = np.array([np.linalg.norm(steps, axis=0).prod(), abs(np.linalg.det(steps))])
    return not np.isclose(sizes, qform_size, SAME_SIZE_WITHIN, 0).any()
