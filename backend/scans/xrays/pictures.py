"""Turn a DICOM image or a photograph into greys, with air dark and bone light."""

import gzip
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels import apply_modality_lut, apply_voi_lut

from backend.core import photographs
from backend.scans.radiograph import GREYS, LARGE, SMALL, WHITE, View
from inference.codes.refusals import Cause, Refusal, damaged
from inference.reading.dicom_headers import UNREADABLE, Header, read_pixels
from inference.reading.dicom_pixels import stored_values
from inference.reading.files import ScanFile
from inference.writing.rendering import jpeg

MOST_VIEWS = 6
MOST_SIDE_PX = 8000  # A detector has up to 4,300.
KEPT_SIDE_PX, SMALL_SIDE_PX = 3072, 900
PIXEL_MM = (0.02, 5.0)  # Outside this, the header's scale is not believed.
OUTLIERS_PERCENT = 0.5  # At each end: letters and collimator, which would flatten the rest
STEP_BIAS = 128  # With it, the high byte of nearly every step is zero.

Values = NDArray[np.float32]


@dataclass(frozen=True)
class Picture:
    greys: NDArray[np.uint16]  # From 0 to `WHITE`, in square pixels
    view: View

    def parts(self) -> dict[str, bytes]:
        black, white = self.view["window"]
        shares = (self.greys.astype(np.float32) - black) / (white - black)
        shown = np.rint(255 * shares.clip(0, 1)).astype(np.uint8)
        rows, columns = shown.shape
        scale = min(1.0, SMALL_SIDE_PX / max(rows, columns))
        small = _resized(shown, rows * scale, columns * scale)
        steps = np.diff(self.greys.ravel(), prepend=np.uint16(0)) + np.uint16(STEP_BIAS)
        low_then_high = steps.astype("<u2").view(np.uint8).reshape(-1, 2).T.tobytes()
        return {
            SMALL: jpeg(small, 85),
            LARGE: jpeg(shown, 92),
            GREYS: gzip.compress(low_then_high, 3),
        }


def from_dicom(header: Header) -> Picture:
    """As its header says to show it. Raises `Refusal`."""
    if max(header.shape) > MOST_SIDE_PX:
        raise too_large()
    try:
        dataset = read_pixels(header)
        stored = stored_values(dataset, header.frames[0], most_side_px=MOST_SIDE_PX)
        values, window = _values_and_window(apply_modality_lut(stored, dataset), dataset)
    except (*UNREADABLE, AttributeError) as error:
        raise damaged(header.file.name) from error
    # A file that says both means one inversion, and not two.
    is_white_low = header.text("PhotometricInterpretation") == "MONOCHROME1"
    if is_white_low or header.text("PresentationLUTShape") == "INVERSE":
        values, window = -values, window and (-window[1], -window[0])
    name = header.text("ViewPosition") or header.text("SeriesDescription")
    picture = _picture(header.file, values, window, _pixel_mm_yx(header))
    rightward = header.text("PatientOrientation")[:1]
    picture.view.update({"name": name, "rightward": rightward if rightward in ("L", "R") else ""})
    return picture


def from_photograph(file: ScanFile) -> Picture:
    """Raises `Refusal`."""
    if file.size > photographs.MOST_PHOTOGRAPH_BYTES:
        raise too_large()
    try:
        image = photographs.upright(file.read(), KEPT_SIDE_PX)
    except photographs.TooLarge:
        raise too_large() from None
    except photographs.Unreadable as error:
        raise damaged(file.name) from error
    return _picture(file, np.asarray(image.convert("L"), np.float32), None, None)


def too_large() -> Refusal:
    return Refusal(Cause.X_RAY_TOO_LARGE, views=MOST_VIEWS, most=photographs.MOST_MEGAPIXELS)


def _values_and_window(
    values: NDArray[np.number], dataset: Dataset
) -> tuple[Values, tuple[float, float] | None]:
    """The values to keep, and their window if the file has one.

    A curve is applied to the values. A linear window is not, so the reader can change it.
    """
    if dataset.get("VOILUTSequence"):
        looked_up = apply_voi_lut(np.rint(values).astype(np.int32), dataset)
        curved = looked_up.astype(np.float32)
        return curved, (float(curved.min()), float(curved.max()))
    plain = values.astype(np.float32)
    centres, widths = (_numbers(dataset.get(f"Window{part}")) for part in ("Center", "Width"))
    if not (centres and widths and widths[0] > 0):
        return plain, None
    centre, width = centres[0], widths[0]
    if dataset.get("VOILUTFunction") == "SIGMOID":
        return (1 + np.tanh(2 * (plain - centre) / width)) / 2, (0, 1)
    return plain, (centre - width / 2, centre + width / 2)


def _pixel_mm_yx(header: Header) -> tuple[float, float] | None:
    for keyword in ("PixelSpacing", "ImagerPixelSpacing"):
        sizes = _numbers(header.value(keyword))
        if len(sizes) == 2 and all(PIXEL_MM[0] <= mm <= PIXEL_MM[1] for mm in sizes):
            return sizes[0], sizes[1]
    return None


def _numbers(value: object) -> list[float]:
    """The value as a list of numbers. Empty unless all of them are finite."""
    try:
        numbers = np.array(value, float).ravel()
    except (TypeError, ValueError):
        return []
    return numbers.tolist() if np.isfinite(numbers).all() else []


def _picture(
    file: ScanFile,
    values: Values,
    window: tuple[float, float] | None,
    pixel_mm_yx: tuple[float, float] | None,
) -> Picture:
    least, most = float(values.min()), float(values.max())
    if not least < most:
        raise Refusal(Cause.BLANK, name=file.name)
    if window is None or window[0] >= most or window[1] <= least:
        low, high = np.percentile(values[::4, ::4], (OUTLIERS_PERCENT, 100 - OUTLIERS_PERCENT))
        window = (float(low), float(high)) if low < high else (least, most)
    width = window[1] - window[0]
    least, most = max(least, window[0] - width), min(most, window[1] + width)

    height_mm, width_mm = np.multiply(values.shape, pixel_mm_yx or 1)
    pixel_mm = float(max(min(pixel_mm_yx or (1,)), max(height_mm, width_mm) / KEPT_SIDE_PX))
    kept = _resized(values.clip(least, most), height_mm / pixel_mm, width_mm / pixel_mm)
    per_value = WHITE / (most - least)
    view = View(
        name="",
        rightward="",
        rows=kept.shape[0],
        columns=kept.shape[1],
        pixel_mm=pixel_mm if pixel_mm_yx else None,
        window=[round((end - least) * per_value, 2) for end in window],
    )
    return Picture(np.rint((kept - least) * per_value).clip(0, WHITE).astype(np.uint16), view)


def _resized(values: NDArray[Any], rows: float, columns: float) -> NDArray[Any]:
    size = (max(1, round(columns)), max(1, round(rows)))
    return cv2.resize(values, size, interpolation=cv2.INTER_AREA)
