"""The one way that images change size, shared by training and analysis."""

import cv2
import numpy as np
from numpy.typing import NDArray


def resize(image: NDArray[np.number | np.bool_], shape_yx: tuple[int, ...]) -> NDArray[np.float32]:
    """Cover the same extent with `shape_yx` pixels. Shrinking averages; enlarging interpolates."""
    shrinking = shape_yx[0] * shape_yx[1] < image.shape[0] * image.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    resized = cv2.resize(np.asarray(image, np.float32), shape_yx[1::-1], interpolation=method)
    return np.asarray(resized, np.float32)


def shape_at(
    shape_yx: tuple[int, ...], pixel_mm_yx: tuple[float, float], new_pixel_mm: float
) -> tuple[int, int]:
    """How many square pixels of `new_pixel_mm` cover an image."""
    return (
        max(1, round(shape_yx[0] * pixel_mm_yx[0] / new_pixel_mm)),
        max(1, round(shape_yx[1] * pixel_mm_yx[1] / new_pixel_mm)),
    )


def at_pixel_size(
    image: NDArray[np.number], pixel_mm_yx: tuple[float, float], new_pixel_mm: float
) -> NDArray[np.float32]:
    """The image resampled to square pixels of `new_pixel_mm`."""
    return resize(image, shape_at(image.shape, pixel_mm_yx, new_pixel_mm))


def roughly(
    image: NDArray[np.number], pixel_mm_yx: tuple[float, float], new_pixel_mm: float
) -> NDArray[np.float32]:
    """Like `at_pixel_size`, several times quicker, from only about four pixels for each new one."""
    down, across = (max(1, int(new_pixel_mm / mm / 2)) for mm in pixel_mm_yx)
    return resize(image[::down, ::across], shape_at(image.shape, pixel_mm_yx, new_pixel_mm))
