"""Decode DICOM frames to Hounsfield units."""

import struct
from collections.abc import Callable, Sequence

import imagecodecs
import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels import pixel_array

from inference.codes.refusals import Cause, Refusal, damaged
from inference.image.volume import HU_LIMITS
from inference.parallel import parallel_map
from inference.reading import bounds
from inference.reading.dicom_headers import UNREADABLE, Frame, Header, read_pixels

# pydicom itself decodes the uncompressed, deflated and RLE syntaxes.
CODECS: dict[str, str] = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg8_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
}
JPEG_GREYS = [2 ** (bits - 1) for bits in (8, *range(12, 17))]
JPEG_END, JPEG_2000_START = b"\xff\xd9", b"\xff\x4f\xff\x51"


def decode(frames: list[Frame], into: Sequence[NDArray[np.int16]]) -> None:
    """Write each frame's HU, clipped to `HU_LIMITS`, into the matching array of `into`.

    Raises `Refusal`, naming the file, if one is damaged or blank.
    """
    # A multi-frame file is parsed once for all of its frames; the others are read as needed.
    shared = {h: _dataset(h) for h in {f.header for f in frames} if len(h.frames) > 1}

    def decode_one(index: int) -> None:
        frame = frames[index]
        stored = stored_values(shared.get(frame.header) or _dataset(frame.header), frame)
        lowest, highest = int(stored.min()), int(stored.max())
        if lowest == highest:
            raise Refusal(Cause.BLANK, name=frame.header.file.name)
        reach = max(-lowest, highest) + abs(frame.intercept)
        if frame.slope == 1 and frame.intercept.is_integer() and reach < 2**15:
            hu = np.add(stored, int(frame.intercept), into[index], dtype="i2", casting="unsafe")
            hu.clip(*np.array(HU_LIMITS, np.int16), out=hu)
        else:
            scaled = np.multiply(stored, frame.slope, dtype=np.float32) + frame.intercept
            np.rint(scaled.clip(*HU_LIMITS), out=into[index], casting="unsafe")

    list(parallel_map(decode_one, range(len(frames))))


def _dataset(header: Header) -> pydicom.Dataset:
    try:
        return read_pixels(header)
    except UNREADABLE as error:
        raise damaged(header.file.name) from error


def stored_values(
    dataset: pydicom.Dataset, frame: Frame, most_side_px: int = bounds.MOST_SIDE_PX
) -> NDArray[np.integer]:
    """A frame's values as stored, before any rescaling. Raises `Refusal` if it is damaged."""
    try:
        codec = CODECS.get(dataset.file_meta.TransferSyntaxUID)
        if codec is None:
            frames = int(dataset.get("NumberOfFrames") or 1)
            bounds.check_grid(frames, *frame.header.shape, most_side_px)
            stored = pixel_array(dataset, index=frame.index)
        else:
            stored = _decompress(dataset, frame, getattr(imagecodecs, codec))
    except (*UNREADABLE, RuntimeError, AttributeError, StopIteration) as error:
        raise damaged(frame.header.file.name) from error
    if stored.shape != frame.header.shape:
        raise damaged(frame.header.file.name)
    return stored


def _decompress(
    dataset: pydicom.Dataset, frame: Frame, codec: Callable[..., NDArray[np.integer]]
) -> NDArray[np.integer]:
    data = get_frame(dataset.PixelData, frame.index, number_of_frames=len(frame.header.frames))
    if JPEG_END not in data[-16:]:  # libjpeg would fill a missing end with grey and say nothing.
        raise ValueError("The code stream has no end marker.")
    # A codec trusts the size in its own stream, so it gets room only for the size in the header.
    rows, columns = frame.header.shape
    if JPEG_2000_START in data[:256]:
        right, bottom, left, top = struct.unpack_from(">4I", data, data.index(JPEG_2000_START) + 8)
        if (bottom - top, right - left) != (rows, columns):
            raise ValueError("The image is not the size that its header gives.")
    values = codec(data, out=bytearray(2 * rows * columns))
    # libjpeg also fills the end with grey when a stream lost its middle but kept its end marker.
    grey = values[-1, -1]
    is_filled = grey in JPEG_GREYS and (values[-1] == grey).all() and values[0, 0] != grey
    if is_filled and dataset.file_meta.TransferSyntaxUID in uid.JPEGTransferSyntaxes:
        raise ValueError("The code stream ends before the image does.")
    # Codecs return bit patterns: extend the sign from the highest stored bit.
    spare_bits = 16 - dataset.BitsStored
    word = np.int16 if dataset.PixelRepresentation else np.uint16
    stored: NDArray[np.integer] = values.view(word) if values.itemsize == 2 else values.astype(word)
    return (stored << spare_bits) >> spare_bits if spare_bits else stored
