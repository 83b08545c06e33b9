"""Two-scale saliency fusion of the parenchyma with its lesions, as a jet image."""

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.image.extent import bounding_box
from inference.image.resample import resize
from inference.image.slices import Slice

FUSED_PX = 227
MEAN_PX, MEDIAN_PX = 35, 3  # Filter widths on an image of FUSED_PX
WINDOW_HU = (-1000, 100)
GREYS = np.arange(256, dtype=np.uint8).reshape(256, 1)
# Asked for by its name, OpenCV works this table out afresh for every image.
JET_RGB = cv2.applyColorMap(GREYS, cv2.COLORMAP_JET)[..., ::-1].copy()

Image = NDArray[np.floating]


def fuse(first: Image, second: Image, mean_px: int = MEAN_PX) -> Image:
    """Average the two base layers, and add each detail layer by its share of the saliency.

    The base is the mean filter, the detail is what it leaves, and the saliency is the distance
    between the mean filter and the median filter.
    """
    images = (first, second)
    bases = [cv2.blur(image, (mean_px, mean_px)) for image in images]
    first_saliency, second_saliency = (
        cv2.absdiff(base, cv2.medianBlur(image, MEDIAN_PX)) + np.float32(1e-6)
        for image, base in zip(images, bases, strict=True)
    )
    weight = first_saliency / (first_saliency + second_saliency)
    detail = weight * (first - bases[0]) + (1 - weight) * (second - bases[1])
    return np.asarray((bases[0] + bases[1]) / 2 + detail, np.float32)


def fused_image(plane: Slice) -> NDArray[np.uint8]:
    """The stage network's input: the square around the lungs, FUSED_PX a side, in RGB."""
    box = bounding_box(plane.lungs)
    extent_mm = np.multiply(plane.lungs[box].shape, plane.pixel_mm_yx)
    shape = np.maximum(1, np.rint(extent_mm * FUSED_PX / extent_mm.max())).astype(int)
    margins = [(spare // 2, spare - spare // 2) for spare in FUSED_PX - shape]
    layers = _layers(plane.hu[box], plane.lungs[box], plane.lesions[box])
    parenchyma, lesions = (np.pad(resize(layer, tuple(shape)), margins) for layer in layers)
    return _jet(fuse(parenchyma, lesions))


def fused_map(plane: Slice) -> NDArray[np.uint8]:
    """The same fusion in RGB on the slice's own grid, so that it lines up with the original."""
    lungs_px = max(plane.lungs[bounding_box(plane.lungs)].shape)
    mean_px = round(MEAN_PX * lungs_px / FUSED_PX) | 1
    parenchyma, lesions = _layers(plane.hu, plane.lungs, plane.lesions)
    return _jet(fuse(parenchyma, lesions, mean_px))


def _layers(
    hu: NDArray[np.int16], lungs: NDArray[np.uint8], lesions: NDArray[np.uint8]
) -> tuple[Image, Image]:
    low, high = WINDOW_HU
    grey = (hu.clip(low, high).astype(np.float32) - low) / (high - low)
    return grey * (lungs > 0), grey * (lesions > 0)


def _jet(fused: Image) -> NDArray[np.uint8]:
    levels = np.rint(fused.clip(0, 1) * 255).astype(np.uint8)
    return np.asarray(cv2.applyColorMap(levels, JET_RGB), np.uint8)
