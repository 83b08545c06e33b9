"""WADO-RS. Pixels go out as they came in, or are decoded outside the web server."""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from typing import Any
from uuid import uuid4

import numpy as np
from django.http import Http404, StreamingHttpResponse
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels import pack_bits, unpack_bits
from rest_framework.exceptions import NotAcceptable

from backend.core.downloads import blocks_of, streamed
from backend.core.helper_process import in_helper_process
from backend.core.storage import open_stored
from backend.exchange.dicomweb.common import DICOM_JSON, find_series
from backend.exchange.dicomweb.decoding import in_explicit_little_endian
from backend.scans.models import OriginalSeries
from backend.scans.originals import opened
from inference.reading.dicom_headers import read_dataset
from inference.reading.files import ScanFile, in_memory

DEFAULT = str(uid.ExplicitVRLittleEndian)
DICOM, BYTES = "application/dicom", "application/octet-stream"
FRAME_TYPES: dict[str, str] = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "image/jpeg"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "image/jls"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "image/jp2"),
    uid.RLELossless: "image/dicom-rle",
}
BINARY_VRS = ("OB", "OD", "OF", "OL", "OV", "OW", "UN", "OB or OW")

Instances = list[tuple[OriginalSeries, list[dict[str, Any]]]]


def instances(request: Any, **uids: str) -> StreamingHttpResponse:
    found = _find(request, **uids)
    stored = {one["syntax"] for _, some in found for one in some}
    wanted = {syntax: _syntax_to_send(request, syntax, DICOM) for syntax in stored}

    def parts() -> Iterator[tuple[str, str, Iterable[bytes]]]:
        for one, file in _files(found):
            if wanted[one["syntax"]] != one["syntax"] and (plain := _decoded(file)):
                yield DICOM, DEFAULT, [plain]
            else:  # One that cannot be decoded must not cut the study short.
                yield DICOM, one["syntax"], _part_10(file)

    return _multipart(DICOM, parts())


def metadata(request: Any, **uids: str) -> StreamingHttpResponse:
    found = _find(request, **uids)

    def array() -> Iterator[bytes]:
        for number, (one, file) in enumerate(_files(found)):
            dataset = read_dataset(file, stop_before_pixels=True)
            dataset.AvailableTransferSyntaxUID = one["syntax"]
            yield (b"," if number else b"[") + json.dumps(_without_bulk(dataset)).encode()
        yield b"]"

    return streamed(array(), DICOM_JSON)


def frames(request: Any, numbers: str, **uids: str) -> StreamingHttpResponse:
    ((dataset, syntax),) = (
        _dataset_for_frames(request, *found) for found in _files(_find(request, **uids))
    )
    count = int(dataset.get("NumberOfFrames") or 1)
    indices = [int(number) - 1 for number in numbers.split(",")]
    if not all(0 <= index < count for index in indices) or "PixelData" not in dataset:
        raise Http404
    bits = dataset.Rows * dataset.Columns * dataset.SamplesPerPixel * dataset.BitsAllocated

    def frame(index: int) -> bytes:
        if syntax in FRAME_TYPES:
            return get_frame(dataset.PixelData, index, number_of_frames=count)
        (start, skipped), end = divmod(index * bits, 8), -(-(index + 1) * bits // 8)
        if bits % 8 == 0:
            return bytes(dataset.PixelData[start:end])
        mask = unpack_bits(dataset.PixelData[start:end])  # A segment's frames are not byte-aligned.
        return pack_bits(np.asarray(mask)[skipped : skipped + bits])

    media_type = FRAME_TYPES.get(syntax, BYTES)
    return _multipart(media_type, ((media_type, syntax, [frame(index)]) for index in indices))


def _find(request: Any, study: str, series: str | None = None, instance: str = "") -> Instances:
    rows = find_series(request, study, series)
    found = [(row, [i for i in row.instances if instance in ("", i["uid"])]) for row in rows]
    if not any(some for _, some in found):
        raise Http404
    return found


def _files(found: Instances) -> Iterator[tuple[dict[str, Any], ScanFile]]:
    for row, some in found:
        if row.archive and some:
            with open_stored(row.archive) as stored, zipfile.ZipFile(stored) as archive:
                yield from ((one, in_memory(archive.read(one["file"]))) for one in some)
        elif some:
            with opened(row.scan.upload) as originals:
                yield from ((one, originals.instance(one)) for one in some)


def _syntax_to_send(request: Any, stored: str, own_type: str) -> str:
    """As it is stored if that is acceptable, or else the default, explicit VR little endian."""
    acceptable = set()
    for option in request.accepted_types:
        part_type = option.params.get("type") or f"{option.main_type}/{option.sub_type}"
        is_compressed = part_type.startswith("image/")
        usual = stored if is_compressed and fnmatch(own_type, part_type) else DEFAULT
        acceptable.add(option.params.get("transfer-syntax", usual))
    if acceptable & {"*", stored}:
        return stored
    if acceptable and DEFAULT not in acceptable:
        raise NotAcceptable(f"Ask for transfer-syntax={DEFAULT}, or * for images as they came.")
    return DEFAULT


def _dataset_for_frames(request: Any, one: dict[str, Any], file: ScanFile) -> tuple[Dataset, str]:
    """The object that its frames are cut from, and their syntax."""
    is_plain = one["syntax"] not in (*FRAME_TYPES, uid.ExplicitVRBigEndian)
    stored = DEFAULT if is_plain else one["syntax"]  # The pixels' syntax, not the header's
    syntax = _syntax_to_send(request, stored, FRAME_TYPES.get(stored, BYTES))
    if syntax == stored:
        return read_dataset(file), syntax
    if (plain := _decoded(file)) is None:
        raise NotAcceptable("This image cannot be decoded. Ask for transfer-syntax=*.")
    return read_dataset(in_memory(plain)), syntax


def _decoded(file: ScanFile) -> bytes | None:
    return in_helper_process(in_explicit_little_endian, file.read())


def _part_10(file: ScanFile) -> Iterable[bytes]:
    """Only a file that came without its preamble is written anew."""
    if file.head[128:132] == b"DICM":
        return blocks_of(file.open())
    read_dataset(file).save_as(buffer := io.BytesIO(), enforce_file_format=True)
    return [buffer.getvalue()]


def _without_bulk(dataset: Dataset) -> dict[str, Any]:
    dataset.remove_private_tags()
    attributes = dataset.to_json_dict(suppress_invalid_tags=True)
    return {tag: one for tag, one in attributes.items() if one["vr"] not in BINARY_VRS}


def _multipart(
    media_type: str, parts: Iterable[tuple[str, str, Iterable[bytes]]]
) -> StreamingHttpResponse:
    boundary = uuid4().hex

    def body() -> Iterator[bytes]:
        for own_type, syntax, blocks in parts:
            header = f"Content-Type: {own_type}; transfer-syntax={syntax}"
            yield f"--{boundary}\r\n{header}\r\n\r\n".encode()
            yield from blocks
            yield b"\r\n"
        yield f"--{boundary}--".encode()

    return streamed(body(), f'multipart/related; type="{media_type}"; boundary={boundary}')
