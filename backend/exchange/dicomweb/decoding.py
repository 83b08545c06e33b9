"""Rewrite an object in DICOMweb's default syntax. A helper process runs it, without Django."""

import io

import numpy as np
from pydicom import dcmwrite, uid

from inference import Refusal
from inference.reading.dicom_headers import UNREADABLE, read_dataset, read_header
from inference.reading.dicom_pixels import stored_values
from inference.reading.files import in_memory

COMPRESSED_ONLY = ("ExtendedOffsetTable", "ExtendedOffsetTableLengths")


def in_explicit_little_endian(content: bytes) -> bytes | None:
    """None if it cannot be decoded."""
    try:
        return _rewritten(content)
    except (Refusal, RuntimeError, *UNREADABLE):
        return None


def _rewritten(content: bytes) -> bytes:
    file = in_memory(content)
    dataset = read_dataset(file)
    syntax = dataset.file_meta.TransferSyntaxUID
    if "PixelData" in dataset and (syntax.is_compressed or not syntax.is_little_endian):
        frames = read_header(file).frames
        if dataset.SamplesPerPixel == 1 and len(frames) == int(dataset.get("NumberOfFrames") or 1):
            pixels = np.stack([stored_values(dataset, frame) for frame in frames])
            dataset.PixelData = pixels.astype(f"<u{dataset.BitsAllocated // 8}").tobytes()
            element = dataset["PixelData"]
            element.VR, element.is_undefined_length = "OW", False
        else:  # A screenshot, or the like
            dataset.decompress(generate_instance_uid=False)
    for keyword in COMPRESSED_ONLY:
        dataset.pop(keyword, None)
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dcmwrite(buffer := io.BytesIO(), dataset, enforce_file_format=True)
    return buffer.getvalue()
