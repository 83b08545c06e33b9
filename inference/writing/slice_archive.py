"""Keep segmented slices in one zip, from which any one can be read alone.

`slices.json` lists each slice's pixel size and thickness. For slice N, `N-hu.png` holds HU + 1024
in 16 bits, and `N-labels.png` holds `Slice.labels`, in 8 bits where that holds them all.
"""

import json
import zipfile
from collections.abc import Iterable
from typing import IO

import cv2
import numpy as np

from inference.image.slices import FLUID_BIT, Slice
from inference.image.volume import HU_LIMITS
from inference.parallel import parallel_map
from inference.writing.rendering import png

INDEX = "slices.json"
LAYERS = ("hu", "labels")


def save_slices(slices: list[Slice], file: IO[bytes]) -> None:
    def encode(plane: Slice) -> list[bytes]:
        labels = plane.labels
        fitted = labels if labels.max() >> FLUID_BIT else labels.astype(np.uint8)
        return [png((plane.hu - HU_LIMITS[0]).astype(np.uint16)), png(fitted)]

    sizes = [{"pixel_mm_yx": s.pixel_mm_yx, "thickness_mm": s.thickness_mm} for s in slices]
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(INDEX, json.dumps(sizes))
        for number, images in enumerate(parallel_map(encode, slices)):
            for layer, image in zip(LAYERS, images, strict=True):
                archive.writestr(f"{number}-{layer}.png", image)


def load_slices(file: IO[bytes], numbers: Iterable[int] | None = None) -> list[Slice]:
    """The slices with these `numbers`, from 0, or else all. Raises `IndexError` past the last."""
    with zipfile.ZipFile(file) as archive:
        sizes = json.loads(archive.read(INDEX))

        def decode(number: int) -> Slice:
            (mm_y, mm_x), thickness_mm = (sizes[number][k] for k in ("pixel_mm_yx", "thickness_mm"))
            encoded = (np.frombuffer(archive.read(f"{number}-{name}.png"), "u1") for name in LAYERS)
            shifted, labels = (np.asarray(cv2.imdecode(e, cv2.IMREAD_UNCHANGED)) for e in encoded)
            hu = shifted.astype(np.int16) + HU_LIMITS[0]
            return Slice.from_labels(hu, labels, (mm_y, mm_x), thickness_mm)

        return list(parallel_map(decode, range(len(sizes)) if numbers is None else numbers))
