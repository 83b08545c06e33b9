"""Synthetic scans, and ways to rewrite a series as other scanners and exports would."""

import io
import tarfile
import zipfile
from datetime import date
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import nibabel as nib
import pydicom
from pydicom.encaps import encapsulate

from inference import Stage, analyse
from inference.image.volume import LPS_FROM_RAS
from inference.phantom import make_phantom, write_dicom
from inference.reading.identity import Identity

IDENTITY = Identity("R-100", "Zorrilla^Inés", date(1970, 5, 17), "F")

phantom = cache(make_phantom)


@cache
def phantom_files(stage=Stage.PROGRESSION, identity=IDENTITY):
    with TemporaryDirectory() as folder:
        write_dicom(phantom(stage).volume, Path(folder), identity)
        return {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}


def datasets(stage=Stage.PROGRESSION, part=slice(None), **changes):
    """The phantom's slices from feet to head, to be changed at will."""
    slices = [pydicom.dcmread(io.BytesIO(f)) for f in list(phantom_files(stage).values())[part]]
    for dataset in slices:
        dataset.update(changes)
    return slices


def new_study(**changes):
    """The phantom again, with UIDs of its own."""
    uids = {f"{kind}InstanceUID": pydicom.uid.generate_uid() for kind in ("Study", "Series")}
    slices = datasets(**uids | changes)
    for dataset in slices:
        dataset.SOPInstanceUID = pydicom.uid.generate_uid()
        dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    return slices


def tarred(files, mode="w:gz"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            (entry := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def encoded(dataset, **options):
    dataset.save_as(buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def as_files(slices, prefix=""):
    return {f"{prefix}{number}": encoded(dataset) for number, dataset in enumerate(slices)}


@cache
def phantom_findings(stage=Stage.PROGRESSION):
    with TemporaryDirectory() as folder:
        return analyse(save(datasets(stage), Path(folder)))


def save(slices, folder, prefix=""):
    folder.mkdir(parents=True, exist_ok=True)
    for number, dataset in enumerate(slices):
        dataset.save_as(folder / f"{prefix}{number}")
    return folder


def zipped(files, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def as_nifti(volume):
    return nib.Nifti1Image(volume.hu, LPS_FROM_RAS @ volume.lps_from_ijk)


def set_jpeg_lossless(dataset, pixels):
    stream = imagecodecs.jpeg8_encode(
        pixels.view("u2"), lossless=True, predictor=1, bitspersample=16
    )
    set_encoded(dataset, stream, pydicom.uid.JPEGLosslessSV1)


def set_encoded(dataset, stream, syntax):
    dataset.PixelData = encapsulate([bytes(stream)])
    dataset["PixelData"].VR = "OB"
    dataset["PixelData"].is_undefined_length = True
    dataset.file_meta.TransferSyntaxUID = syntax
