"""Write a mask as gzipped NIfTI on the scan's own grid."""

import struct
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import IO

import imagecodecs
import nibabel as nib
import numpy as np
from numpy.typing import NDArray

from inference.findings import Examined
from inference.image.volume import LPS_FROM_RAS, Volume

HEADER_BYTES = 352
GZIP_START, DEFLATE_END = b"\x1f\x8b\x08" + bytes(6) + b"\xff", b"\x03\x00"


def write_mask(scan: Examined, masks: list[NDArray[np.uint8]], file: IO[bytes]) -> None:
    """Write `masks`, one for each slice of a volume's `scan`, to `file` as .nii.gz.

    Each slice is compressed once, however many of the scan's planes it stands for. That is several
    times quicker than nibabel's writer, and for axial planes never holds the whole grid.
    """
    assert scan.volume is not None
    deflater = zlib.compressobj(1, wbits=-zlib.MAX_WBITS, strategy=zlib.Z_RLE)
    checksum = size = 0
    previous = block = b""
    file.write(GZIP_START)
    for content, repeats in chain([(_header(scan.volume), 1)], _planes(scan, scan.volume, masks)):
        # A full flush leaves a block that refers to nothing before it, and so can be repeated.
        if content != previous:
            previous, block = (
                content,
                deflater.compress(content) + deflater.flush(zlib.Z_FULL_FLUSH),
            )
        file.write(block * repeats)
        for _ in range(repeats):
            checksum = imagecodecs.deflate_crc32(content, checksum)
        size += repeats * len(content)
    file.write(DEFLATE_END + struct.pack("<II", checksum, size % 2**32))


def _header(volume: Volume) -> bytes:
    nothing = np.broadcast_to(np.uint8(0), volume.hu.shape)
    header = nib.Nifti1Image(nothing, LPS_FROM_RAS @ volume.lps_from_ijk).header
    header.set_xyzt_units("mm")
    header.set_data_offset(HEADER_BYTES)
    header.set_slope_inter(1, 0)
    return bytes(header.binaryblock).ljust(HEADER_BYTES, b"\0")


def _planes(
    scan: Examined, volume: Volume, masks: list[NDArray[np.uint8]]
) -> Iterator[tuple[bytes, int]]:
    """The file's planes in its own order, and how many times each comes in a row."""
    if volume.k_towards_head:
        for mask, planes in list(zip(masks, scan.planes, strict=True))[:: volume.k_towards_head]:
            yield volume.on_own_axes(mask[None]).tobytes("F"), len(planes)
    else:
        yield from ((plane.tobytes(), 1) for plane in volume.on_own_axes(scan.unslabbed(masks)).T)
