"""Find where the lungs are with the fast network, so that the strong one need look only there."""

from dataclasses import dataclass

import numpy as np

from inference.bundles.models import Model
from inference.image.body import body_mask
from inference.image.extent import Box, bounding_box
from inference.image.labels import AIR_HU
from inference.image.resample import at_pixel_size
from inference.image.slabs import Slabs
from inference.parallel import parallel_map
from inference.segmentation.network import LUNG, predict_alone

SAMPLE_EVERY_MM = 24
LEAST_LUNG_MM2 = 100
# The median logit in the lung, on the surest sample. Only the fast network was trained on images
# that show no chest. The strong one would take a brain for airless lung.
LEAST_CERTAINTY = 3.5
# Room for the ribs, and behind for fluid that has lifted both lungs off them.
MARGIN_MM, BACK_MARGIN_MM = 12, 36


@dataclass(frozen=True)
class LungLocation:
    levels: list[int]  # Slabs that hold lung, or lie between two samples that do
    box: Box  # On the slabs' own grid. It is as wide on both sides, since a lung may be airless.
    midline_mm: float  # From the slabs' first column


def locate(slabs: Slabs, model: Model) -> LungLocation | None:
    """Where the lungs lie, from one slab in every `SAMPLE_EVERY_MM`. None if no lung is sure."""
    pixel_mm = model.contract["pixel_mm"]
    certainties: list[float] = []

    def look(z: int) -> list[float] | None:
        """In mm: the lungs' front, back, right and left; the body's back and midline."""
        plane = at_pixel_size(slabs.hu[z], slabs.pixel_mm_yx, pixel_mm)
        body = body_mask(plane, pixel_mm)
        plane[~body] = AIR_HU
        logits = predict_alone(model, plane)[LUNG]
        lung = logits > 0
        if np.count_nonzero(lung) * pixel_mm**2 < LEAST_LUNG_MM2:
            return None
        certainties.append(float(np.median(logits[lung])))
        (rows, columns), (body_rows, body_columns) = bounding_box(lung), bounding_box(body)
        edges = (rows.start, rows.stop, columns.start, columns.stop, body_rows.stop)
        return [pixel_mm * px for px in (*edges, (body_columns.start + body_columns.stop) / 2)]

    count, stride = len(slabs.hu), max(1, round(SAMPLE_EVERY_MM / slabs.step_mm))
    samples = range(min(stride, count) // 2, count, stride)
    hits = {z: seen for z, seen in zip(samples, parallel_map(look, samples), strict=True) if seen}
    if max(certainties, default=0) < LEAST_CERTAINTY:
        return None
    front, back, right, left, skin, midline = np.transpose(list(hits.values()))
    middle = np.median(midline)
    reach = max(middle - right.min(), left.max() - middle) + MARGIN_MM
    rows_mm = front.min() - MARGIN_MM, min(back.max() + BACK_MARGIN_MM, skin.max())
    levels = [z + step for z in hits for step in range(stride if z + stride in hits else 1)]
    (row_mm, column_mm), shape = slabs.pixel_mm_yx, slabs.hu[0].shape
    return LungLocation(
        levels,
        (
            _span(*rows_mm, row_mm, shape[0]),
            _span(middle - reach, middle + reach, column_mm, shape[1]),
        ),
        float(middle),
    )


def _span(start_mm: float, stop_mm: float, pixel_mm: float, size: int) -> slice:
    return slice(max(0, round(start_mm / pixel_mm)), min(size, round(stop_mm / pixel_mm)))
