"""The later scan less the earlier, as a heat map."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from inference.follow_up.registration import Lungs, Mapping
from inference.image.resample import resize
from inference.image.slices import Slice
from inference.writing.rendering import Rgb, original

PIXEL_MM = 1.5
SMOOTHING_MM = 2.0  # Vessels that are a little out of register then cancel.
SHOWN_HU = (80, 400)  # Less is noise, and more is shown at full strength.
DENSER, CLEARER = (255, 150, 30), (40, 150, 255)  # Orange and blue, for any colour vision


@dataclass(frozen=True)
class Subtraction:
    """Later less earlier HU, on the later scan's slices at every `stride`th pixel.

    It is 0 wherever either scan has no lung.
    """

    hu: NDArray[np.float32]
    stride: int
    breath_hu: float  # The change of the lung as a whole, which has been taken out

    def at(self, indices_zyx: NDArray[np.number]) -> NDArray[np.float32]:
        """The change in HU at (3, n) indices of the later scan's slices."""
        scaled = indices_zyx / np.array([[1], [self.stride], [self.stride]])
        return np.asarray(ndimage.map_coordinates(self.hu, scaled, order=0, mode="nearest"))

    def heat_map(self, index: int, plane: Slice) -> Rgb:
        """The later scan's slice number `index`: orange where denser, and blue where clearer."""
        change = resize(self.hu[index], plane.hu.shape)
        low, high = SHOWN_HU
        strength = 0.85 * ((np.abs(change) - low) / (high - low)).clip(0, 1) ** 0.6
        colours = np.array([CLEARER, DENSER], np.uint8)[(change > 0).view(np.uint8)]
        return np.asarray(cv2.blendLinear(original(plane), colours, 1 - strength, strength), "u1")


def subtract(earlier: Lungs, later: Lungs, to_earlier: Mapping) -> Subtraction:
    """The smoothed change in density, less the change that the breath made to the whole lung."""
    stride = max(1, round(PIXEL_MM / later.spacing_mm_zyx[1]))
    lung = later.mask[:, ::stride, ::stride].copy()
    there = to_earlier(np.array(np.nonzero(lung)) * np.array([[1], [stride], [stride]]))
    change = later.hu[:, ::stride, ::stride][lung].astype(np.float32)
    change -= ndimage.map_coordinates(earlier.hu, there, np.float32, order=1, mode="nearest")
    in_both = ndimage.map_coordinates(earlier.mask, there, order=0, mode="nearest")
    # The most usual change, not the median, since disease can take over half of the lung.
    counts, edges = np.histogram(change[in_both], bins=60, range=(-150, 150))
    breath_hu = float(edges[ndimage.gaussian_filter1d(counts * 1.0, 2).argmax()] + 2.5)

    hu = np.zeros(lung.shape, np.float32)
    hu[lung] = (change - breath_hu) * in_both
    sigma_px = SMOOTHING_MM / (stride * later.spacing_mm_zyx[1])
    for plane, inside in zip(hu, lung, strict=True):
        plane[:] = cv2.GaussianBlur(plane, (0, 0), sigma_px) * inside
    return Subtraction(hu, stride, breath_hu)
