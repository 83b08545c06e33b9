"""Save a slice in the ways that people do: in some lung window, as a JPEG, with or without trim."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]

SIDE_PX, JPEG_QUALITY = 512, 85
MARGINS_PX = ((60, 60), (200, 200))
# Level and width. The last two turn soft tissue white, and air black.
WINDOWS = ((-600, 1500), (-500, 2000), (-700, 1000), (-400, 1100))


def windowed(hu: NDArray[np.number], level: float, width: float) -> Grey:
    """A slice as greys from 0 to 255, `SIDE_PX` a side. `level` and `width` are in HU."""
    large = cv2.resize(hu.astype(np.float32), (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC)
    return np.asarray(np.rint(((large - level) / width + 0.5).clip(0, 1) * 255), np.uint8)


def with_black_corners(grey: Grey) -> Grey:
    y, x = (np.indices(grey.shape) + 0.5) / np.reshape(grey.shape, (2, 1, 1)) - 0.5
    return np.asarray(grey * (np.hypot(y, x) < 0.5), np.uint8)


def with_black_margins(grey: Grey) -> Grey:
    """As on a viewer's page, with its lettering."""
    page = np.pad(grey, MARGINS_PX)
    for row, words in enumerate(("CHEST CT", "Im: 52/120", "Lung window"), 1):
        cv2.putText(page, words, (8, 28 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 255, 2)
    return page


def as_jpeg(grey: Grey) -> bytes:
    return cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


TRIMS: dict[str, Callable[[Grey], Grey]] = {
    "plain": np.asarray,
    "black corners": with_black_corners,
    "black margins": with_black_margins,
}
