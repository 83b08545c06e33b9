"""Pictures of a slice for people: the original, the overlay and the fused map."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.image.labels import Lesion
from inference.image.slices import Slice
from inference.staging.fusion import fused_map

Rgb = NDArray[np.uint8]

LUNG_WINDOW_HU = (-1350, 150)
# Apart in brightness as well as hue, and none is red, which the app keeps for urgency.
LUNG_COLOUR = (86, 180, 233)
LESION_COLOURS = {Lesion.GGO: (240, 228, 66), Lesion.CONSOLIDATION: (190, 80, 220)}
FLUID_COLOUR, FREE_AIR_COLOUR = (0, 200, 160), (255, 150, 40)
TINT = 0.4
OVERVIEW_ROWS, OVERVIEW_TILE_PX = 4, 320


def original(plane: Slice, window_hu: tuple[int, int] = LUNG_WINDOW_HU) -> Rgb:
    """The slice in greys. `window_hu` gives the values that are black and white."""
    low, high = window_hu
    grey = cv2.convertScaleAbs(plane.hu.clip(low, high) - low, alpha=255 / (high - low))
    return np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), np.uint8)


def overlay(plane: Slice, window_hu: tuple[int, int] = LUNG_WINDOW_HU) -> Rgb:
    """`original`, with the lungs outlined, and lesions, fluid and free air tinted."""
    image = original(plane, window_hu)
    marks = {colour: plane.lesions == kind.value for kind, colour in LESION_COLOURS.items()}
    marks |= {FLUID_COLOUR: plane.fluid > 0, FREE_AIR_COLOUR: plane.free_air > 0}
    for colour, marked in marks.items():
        tint(image, marked, colour)
    lung = (plane.lungs > 0).astype(np.uint8)
    outlines, _ = cv2.findContours(lung, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(image, outlines, -1, LUNG_COLOUR, 1, cv2.LINE_AA)
    return image


def tint(image: Rgb, where: NDArray[np.bool_], colour: tuple[int, int, int]) -> None:
    """Blend an RGB colour into `image` at `where`, in place."""
    image[where] = (1 - TINT) * image[where] + TINT * np.array(colour)


VIEWS: dict[str, Callable[[Slice], Rgb]] = {
    "original": original,
    "overlay": overlay,
    "fused": fused_map,
}


def render(plane: Slice, view: str, longest_px: int | None = None) -> Rgb:
    """One of `VIEWS` of the slice, sized as by `fitted`."""
    return fitted(VIEWS[view](plane), plane, longest_px)


def fitted(image: Rgb, plane: Slice, longest_px: int | None = None) -> Rgb:
    """A picture of `plane` with square pixels, at the slice's own size unless one is given."""
    extent_mm = np.multiply(plane.hu.shape, plane.pixel_mm_yx)
    scale = (longest_px or max(plane.hu.shape)) / extent_mm.max()
    height, width = np.maximum(1, np.rint(extent_mm * scale)).astype(int).tolist()
    method = cv2.INTER_AREA if height <= len(image) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (width, height), interpolation=method), np.uint8)


def sheet(rows: list[list[Rgb]]) -> Rgb:
    """Rows of tiles as one image. Each tile gets a black square of `OVERVIEW_TILE_PX`."""
    size = OVERVIEW_TILE_PX
    image = np.zeros((len(rows) * size, len(rows[0]) * size, 3), np.uint8)
    for row, tiles in enumerate(rows):
        for column, tile in enumerate(tiles):
            image[row * size :, column * size :][: tile.shape[0], : tile.shape[1]] = tile
    return image


def png(image: NDArray[np.uint8 | np.uint16]) -> bytes:
    """An RGB image, or a grey one of 8 or 16 bits, as the bytes of a PNG file."""
    return cv2.imencode(".png", _bgr(image))[1].tobytes()


def jpeg(image: Rgb, quality: int = 92) -> bytes:
    """For the screen, with colour at full resolution so that thin outlines stay sharp."""
    settings = [cv2.IMWRITE_JPEG_QUALITY, quality]
    settings += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(".jpg", _bgr(image), settings)[1].tobytes()


def _bgr(image: NDArray[np.uint8 | np.uint16]) -> NDArray[np.uint8 | np.uint16]:
    return image[..., ::-1] if image.ndim == 3 else image
