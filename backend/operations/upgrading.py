"""A step after migrations: store the masks of corrections that an earlier release kept as strokes.

That release drew the strokes afresh at each reading, with the brush below. It took a side from the
one slice, which can be wrong, but its masks are what was measured and signed. Do not mend it.
"""

from contextlib import suppress

import numpy as np
from django.db.models import Q
from scipy import ndimage

from backend.core.storage import Lost
from backend.reports.models import Report
from backend.scans.corrections import store_masks
from backend.scans.images import slices_of
from backend.scans.mask_archive import packed_masks
from backend.scans.models import Correction, Scan
from inference.image.slices import FLUID_BIT, LESION_BIT, Slice
from inference.segmentation.corrections import ERASER, FLUID_BRUSH, PLACE_BITS, Stroke, covered_by


def store_masks_after_upgrade() -> None:
    """Store the masks of each correction in use that has none. It is safe to run again."""
    in_use = (
        Q(pk__in=Report.objects.values("correction"))
        | Q(pk__in=Scan.objects.values("correction"))
        | Q(pk__in=Scan.objects.values("draft"))
    )
    for pk in list(Correction.objects.filter(in_use, masks="").values_list("pk", flat=True)):
        correction = Correction.objects.get(pk=pk)
        with suppress(Lost):  # It is tried again at each start. `doctor` names the file.
            masks = packed_masks(_as_first_painted(correction))
            correction.update(masks=store_masks(correction.scan, masks))


def _as_first_painted(correction: Correction) -> dict[int, Slice]:
    strokes, changed = correction.as_strokes(), {}
    for z in {stroke.slice for stroke in strokes}:
        (plane,) = slices_of(correction.scan, None, [z])
        after = _first_brush(plane, [stroke for stroke in strokes if stroke.slice == z])
        if not np.array_equal(after.labels, plane.labels):
            changed[z] = after
    return changed


def _first_brush(plane: Slice, strokes: list[Stroke]) -> Slice:
    labels = plane.labels
    if not labels.any():
        return plane
    places = labels & PLACE_BITS if (labels & PLACE_BITS).any() else plane.fluid.astype(np.uint16)
    at = ndimage.distance_transform_edt(places == 0, return_distances=False, return_indices=True)
    nearest = places[tuple(at)]
    for stroke in strokes:
        covered = covered_by(stroke, plane)
        if stroke.lesion == FLUID_BRUSH:
            labels[covered] = (nearest[covered] & 3) << FLUID_BIT
            continue
        redrawn = covered if stroke.moves_outline else covered & (labels >> FLUID_BIT > 0)
        labels[redrawn] = 0 if stroke.lesion == ERASER else nearest[redrawn]
        covered &= labels > 0
        labels[covered] = labels[covered] & PLACE_BITS | stroke.lesion << LESION_BIT
    return Slice.from_labels(plane.hu, labels, plane.pixel_mm_yx, plane.thickness_mm)
