"""Run one reader under atheris: `python -m tests.fuzzing.readers READER [libFuzzer's flags]`.

Whatever the bytes, reading must end in images or in a `Refusal`.
"""

import io
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

# Only the readers: atheris never frees the result of a comparison, which elsewhere is an image.
with atheris.instrument_imports(include=["inference.reading", "pydicom", "nibabel", "PIL"]):
    from PIL import BmpImagePlugin, Image, JpegImagePlugin, PngImagePlugin  # noqa: F401

    from inference import Refusal
    from inference.checking.pictures import fault_of
    from inference.checking.values import check_values
    from inference.image.volume import Volume
    from inference.reading.opening import open_scan

import nibabel as nib

from tests.fuzzing import seeds
from tests.rewrites import enhanced
from tests.scans import encoded, tarred, zipped


def picture(kind):
    Image.fromarray((seeds.small_hu()[0] // 8).astype("u1")).save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


def corpus(reader):
    """The inputs to start from, and the files that lie beside each."""
    one = {"a": seeds.series("JPEG-LS")["4"]}
    if reader == "dicom":
        multi_frame = encoded(enhanced(seeds.small_slices(slice(44, 47), every_px=36)))
        beside = {name: seeds.series("implicit VR")[name] for name in "35"}
        return [multi_frame, *(files()["4"] for files in seeds.SERIES.values())], beside
    if reader == "archives":
        return [zipped(one), tarred(one), tarred(one, "w")[:4096], zipped({"b": zipped(one)})], {}
    if reader == "nifti":
        small = nib.Nifti1Image.from_bytes(seeds.nifti()).slicer[::6, ::6, :4]
        second = nib.Nifti2Image(small.get_fdata(), small.affine)
        return [small.to_bytes(), second.to_bytes(), seeds.WHOLE["nii.gz"]()], {}
    return [picture(kind) for kind in ("PNG", "BMP", "JPEG")], {}


def read(folder):
    with suppress(Refusal), open_scan(folder) as source:
        for series in source.candidates:
            images = series.load()
            check_values(images) if isinstance(images, Volume) else fault_of(images[0])


def main():
    warnings.simplefilter("ignore")
    starts, beside = corpus(sys.argv[1])
    with TemporaryDirectory() as inputs, TemporaryDirectory() as scan:
        for folder, files in ((inputs, dict(enumerate(starts))), (scan, beside)):
            for name, content in files.items():
                Path(folder, str(name)).write_bytes(content)

        def one_input(data):
            Path(scan, "input").write_bytes(data)
            read(Path(scan))

        atheris.Setup([sys.argv[0], inputs, *sys.argv[2:]], one_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
