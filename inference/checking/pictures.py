"""Find pictures of a chest CT that cannot be measured."""

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.codes.refusals import Cause
from inference.image.body import outside
from inference.image.pictures import frame_of
from inference.image.resample import resize
from inference.reading.source import Picture

SIDE_PX = 256
BLACK, DARK = 0.008, 0.08  # Of the way from the picture's black to its white
# The lungs are black if black pixels fill this much of the body, and this much of its dark part.
LEAST_HOLE_SHARE, LEAST_BLACK_SHARE = 0.08, 0.8
# A sheet that is shifted by one slice matches itself again. These are the least correlation there,
# and the least rise from the lowest correlation at a smaller shift.
LEAST_REPEAT, LEAST_REGAINED = 0.3, 0.15
PADDING_BELOW = 0.02
LEAST_UNEVENNESS = 0.03  # Real pictures have 0.045 or more, and most equalised ones under 0.02.


def fault_of(picture: Picture) -> Cause | None:
    """Why the picture cannot be measured, or None if it can.

    It may be a photograph or a sheet of slices, be in a soft-tissue window, or have equalised
    greys.
    """
    grey = resize(picture.grey, (SIDE_PX, SIDE_PX))
    if picture.is_photograph or _is_sheet(grey):
        return Cause.FILM
    if _has_black_lungs(grey):
        return Cause.SOFT_WINDOW
    return Cause.BENT_GREYS if _is_equalised(picture.grey[frame_of(picture.grey)]) else None


def _is_equalised(grey: NDArray[np.number]) -> bool:
    """Whether its brighter half uses every grey alike. True soft tissue crowds into a few."""
    sample = grey[:: max(1, len(grey) // SIDE_PX), :: max(1, len(grey) // SIDE_PX)]
    levels = (sample.astype(np.float32) - sample.min()) / max(float(np.ptp(sample)), 1)
    ranked = np.sort(levels[levels > PADDING_BELOW])
    unevenness = np.abs(ranked - np.linspace(0, 1, ranked.size))[ranked.size // 2 :]
    return bool(ranked.size and unevenness.mean() < LEAST_UNEVENNESS)


def _is_sheet(grey: NDArray[np.float32]) -> bool:
    """Whether it holds several slices. Nothing in a single slice repeats both across and down."""
    shapes = cv2.GaussianBlur(grey, (0, 0), 2.5) - cv2.GaussianBlur(grey, (0, 0), 12)
    likeness = np.fft.irfft2(np.abs(np.fft.rfft2(shapes, (2 * SIDE_PX,) * 2)) ** 2)
    askew = np.arange(-SIDE_PX // 24, SIDE_PX // 24 + 1)

    def repeats(rows: NDArray[np.floating]) -> bool:
        """Likeness that is lost with a small shift, and comes back with a larger one."""
        by_shift = rows[: SIDE_PX * 4 // 10, askew].max(1) / max(likeness[0, 0], 1)
        regained = by_shift - np.minimum.accumulate(by_shift)
        return bool(((by_shift > LEAST_REPEAT) & (regained > LEAST_REGAINED)).any())

    return repeats(likeness) and repeats(likeness.T)


def _has_black_lungs(grey: NDArray[np.float32]) -> bool:
    """Whether it is in a soft-tissue window. In a lung window, lung is lighter than open air."""
    black, white = np.percentile(grey, [1, 99])
    level = (grey - black) / max(white - black, 1)
    hu = 1000 * level - 1000  # As if black were air, and white were water
    inside = level[~outside(np.where(level > DARK, 0, hu), pixel_mm=1.5)]
    black_px, dark_px = (np.count_nonzero(inside < most) for most in (BLACK, DARK))
    return bool(black_px > max(LEAST_HOLE_SHARE * inside.size, LEAST_BLACK_SHARE * dark_px))
