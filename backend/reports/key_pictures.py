"""Draw a report's key image: a part of one slice, with what was measured on it."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from inference.writing.rendering import Rgb, jpeg

LONGEST_PX, GAP_PX, LINE_PX = 640, 8, 26
RULER_COLOUR, WHITE, BLACK = (255, 216, 61), (255, 255, 255), (0, 0, 0)
FONT, FONT_SCALE, FONT_WEIGHT = cv2.FONT_HERSHEY_SIMPLEX, 0.7, 2
# Lines and words are on black, since soft tissue is white in a lung window.
PENS = ((BLACK, 4), (RULER_COLOUR, 2))


class Words(NamedTuple):
    text: str
    colour: tuple[int, int, int]
    x: int
    base: int
    width: int

    def covers(self, other: "Words") -> bool:
        is_beside = (
            self.x > other.x + other.width + GAP_PX or other.x > self.x + self.width + GAP_PX
        )
        return not is_beside and abs(self.base - other.base) < LINE_PX


class KeyPicture:
    """Places are in mm from the slice's top left corner. Words must be ASCII."""

    def __init__(
        self, whole: Rgb, pixel_mm_yx: tuple[float, float], zoom: float, centre: list[float]
    ) -> None:
        """`centre` is in shares of the slice, across and down."""
        pixel_mm = np.array(pixel_mm_yx[::-1])
        extent_mm = pixel_mm * whole.shape[1::-1]
        size = np.maximum(1, np.rint(extent_mm * LONGEST_PX / extent_mm.max())).astype(int)
        method = cv2.INTER_AREA if size[1] <= len(whole) else cv2.INTER_LINEAR
        self.pixels = np.asarray(cv2.resize(whole, size.tolist(), interpolation=method), np.uint8)
        self._words: list[Words] = []
        self._corner_mm = (np.clip(centre, 0.5 / zoom, 1 - 0.5 / zoom) - 0.5 / zoom) * extent_mm
        self._px_per_mm = zoom * size / extent_mm
        if zoom > 1:
            first_pixel = (pixel_mm / 2 - self._corner_mm) * self._px_per_mm - 0.5
            matrix = np.column_stack([np.diag(pixel_mm * self._px_per_mm), first_pixel])
            part = cv2.warpAffine(whole, matrix, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
            self.pixels = np.asarray(part, np.uint8)

    def lines(self, lines_mm: list[list[list[float]]], words: str) -> None:
        lines = self._in_px(lines_mm)
        for colour, width in PENS:
            cv2.polylines(self.pixels, list(lines), False, colour, width, cv2.LINE_AA)
        self._label(words, lines.reshape(-1, 2))

    def circle(self, centre_mm: list[float], radius_mm: float, words: str) -> None:
        (x, y), radius = self._in_px(centre_mm).tolist(), round(radius_mm * self._px_per_mm[0])
        for colour, width in PENS:
            cv2.circle(self.pixels, (x, y), radius, colour, width, cv2.LINE_AA)
        self._label(words, np.array([[x + radius, y], [x - radius, y], [x, y - radius]]))

    def number(self, words: str) -> None:
        self._write(words, self.pixels.shape[1], 0, WHITE)

    def sides(self, start: str, end: str) -> None:
        """A letter at the left edge, and one at the right."""
        rows, columns = self.pixels.shape[:2]
        self._write(start, 0, rows // 2, WHITE)
        self._write(end, columns, rows // 2, WHITE)

    def as_jpeg(self) -> bytes:
        """The words go on last, so that no line crosses them."""
        for text, colour, x, y, width in self._words:
            corners = (x - 3, y + 4), (x + width + 3, y - LINE_PX + 7)
            cv2.rectangle(self.pixels, *corners, BLACK, cv2.FILLED)
            cv2.putText(
                self.pixels, text, (x, y), FONT, FONT_SCALE, colour, FONT_WEIGHT, cv2.LINE_AA
            )
        return jpeg(self.pixels)

    def _in_px(self, places_mm: Any) -> Any:
        return np.rint((places_mm - self._corner_mm) * self._px_per_mm - 0.5).astype(np.int32)

    def _label(self, words: str, points: Any) -> None:
        """Beside the points if there is room, and else above. Not if they are out of view."""
        size = self.pixels.shape[1::-1]
        if (points.max(0) < 0).any() or (points.min(0) > size).any():
            return
        x, y = points[points[:, 0].argmax()].tolist()
        width = cv2.getTextSize(words, FONT, FONT_SCALE, FONT_WEIGHT)[0][0]
        has_room = x + 2 * GAP_PX + width <= size[0]
        base = y + GAP_PX if has_room else int(points[:, 1].min()) - GAP_PX
        # If that place is taken, try the mark's other end before moving up or down.
        left, level = points[points[:, 0].argmin()].tolist()
        at_end = Words(words, RULER_COLOUR, x + GAP_PX, base, width)
        at_start = at_end._replace(x=left - GAP_PX - width, base=level + GAP_PX)
        free = (one for one in (at_end, at_start) if one.x >= GAP_PX and self._is_free(one))
        place = next(free, at_end)
        self._write(words, place.x, place.base, RULER_COLOUR)

    def _is_free(self, place: Words) -> bool:
        return not any(map(place.covers, self._words))

    def _write(self, words: str, x: int, y: int, colour: tuple[int, int, int]) -> None:
        """Add the words at the nearest place where they fit and cover no others."""
        (width, height), _baseline = cv2.getTextSize(words, FONT, FONT_SCALE, FONT_WEIGHT)
        x = max(GAP_PX, min(x, self.pixels.shape[1] - width - GAP_PX))
        bases = sorted(range(height + GAP_PX, len(self.pixels) - GAP_PX), key=lambda n: abs(n - y))
        places = [Words(words, colour, x, base, width) for base in bases or [y]]
        self._words.append(next(filter(self._is_free, places), places[0]))
