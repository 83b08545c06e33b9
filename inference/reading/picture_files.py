"""BMP, PNG and JPEG slices."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from PIL import ExifTags, Image, ImageOps

from inference.codes.refusals import damaged
from inference.reading import bounds
from inference.reading.files import ScanFile
from inference.reading.source import Picture, Series, Source


def picture_source(files: list[ScanFile]) -> Source:
    """All of the pictures as one series. Raises `Refusal` if they are damaged or too large."""
    sizes = []
    for file in files:
        with _open(file) as image:
            sizes.append(image.size)
    bounds.check_pictures(len(files), max(map(max, sizes)), sum(w * h for w, h in sizes))
    names = tuple(file.name for file in files)
    return Source([Series("pictures", names[0], names, partial(_load, files), is_volume=False)])


@contextmanager
def _open(file: ScanFile) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(file.read()), formats=("BMP", "PNG", "JPEG")) as image:
            yield image
    except Image.DecompressionBombError:
        bounds.check_pictures(1, bounds.MOST_PICTURE_SIDE_PX + 1, 0)
    except (OSError, SyntaxError, ValueError) as error:
        raise damaged(file.name) from error


def _load(files: list[ScanFile]) -> list[Picture]:
    pictures = []
    for file in files:
        with _open(file) as image:
            upright = ImageOps.exif_transpose(image)
            is_16_bit = image.mode.startswith("I")
            grey = np.asarray(upright if is_16_bit else upright.convert("L"))
            is_photograph = ExifTags.Base.ExposureTime in image.getexif().get_ifd(ExifTags.IFD.Exif)
        pictures.append(Picture(file.name, grey, is_photograph))
    return pictures
