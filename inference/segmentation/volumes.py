"""Find the lungs, their opacities and any fluid in a volume."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from inference.bundles.models import Model, Models
from inference.image.body import outside
from inference.image.labels import AIR_HU
from inference.image.resample import at_pixel_size, resize, roughly
from inference.image.slabs import Slabs
from inference.image.slices import Slice
from inference.parallel import parallel_map
from inference.segmentation.agreement import agree_in_3d
from inference.segmentation.enclosed import with_enclosed_lesions
from inference.segmentation.locating import LungLocation, locate
from inference.segmentation.network import (
    CONSOLIDATION,
    FLUID,
    LEFT,
    LUNG,
    NO,
    OPACITY,
    Logits,
    marked,
    predict,
)
from inference.segmentation.strays import drop_strays
from inference.segmentation.vessels import with_vessels

Progress = Callable[[float], None]

OUTLINE_PIXEL_MM = 2.5
# In lungs this solid each network loses different parts, so what either finds is lung.
WHITE_OUT_FROM_SHARE = 0.4
FAST_LEAST_MEAN_LOGIT = 1.5  # Of a piece of opacity, where the fast network has to outline it
MM_PER_SIDE_LOGIT = 15  # A lung that the network is sure of can still reach well past the midline.


def segment_slabs(slabs: Slabs, models: Models, progress: Progress | None = None) -> list[Slice]:
    """A slice for each slab, with its lungs, lesions, fluid and vessels marked.

    Nothing is marked if no lung is found. A slab in a gap is marked from its interpolated values.
    `progress` is called with the share that is done, from 0 to 1.
    """
    slices = [
        replace(Slice.unmarked(hu, slabs.pixel_mm_yx), thickness_mm=slabs.thickness_mm(z))
        for z, hu in enumerate(slabs.hu)
    ]
    where = locate(slabs, models.segmentation)
    logits = where and outline(slabs, where, models.lesions, progress)
    if not (where and logits):
        return slices
    if models.sees_fluid and _solid_share(logits) > WHITE_OUT_FROM_SHARE:
        _add_missed_lung(logits, outline(slabs, where, models.segmentation))
    agree_in_3d(logits, slabs.step_mm)
    contract = models.lesions.contract
    voxel_ml = contract["pixel_mm"] ** 2 * slabs.step_mm / 1000
    drop_strays(logits, voxel_ml, contract.get("least_mean_logit", FAST_LEAST_MEAN_LOGIT))

    def finished(z: int) -> Slice:
        return marked(slices[z], logits.pop(z), where.box) if z in logits else slices[z]

    return with_vessels(with_enclosed_lesions(list(parallel_map(finished, range(len(slices))))))


def outline(
    slabs: Slabs, where: LungLocation, model: Model, progress: Progress | None = None
) -> dict[int, Logits]:
    """The logits within `where.box` of each slab that holds lung or fluid, by slab number.

    The search starts at `where.levels`, and goes on up and down until a slab holds neither.
    """
    count, pixel_mm = len(slabs.hu), model.contract["pixel_mm"]
    reach = max(1, round(model.contract["context_mm"] / slabs.step_mm))
    box_mm = [
        (side.start * mm, side.stop * mm)
        for side, mm in zip(where.box, slabs.pixel_mm_yx, strict=True)
    ]
    rough_box = tuple(slice(*(round(mm / OUTLINE_PIXEL_MM) for mm in span)) for span in box_mm)

    @cache
    def body_only(z: int) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        rough = roughly(slabs.hu[z], slabs.pixel_mm_yx, OUTLINE_PIXEL_MM)
        plane = at_pixel_size(slabs.hu[z][where.box], slabs.pixel_mm_yx, pixel_mm)
        is_outside = resize(outside(rough, OUTLINE_PIXEL_MM)[rough_box], plane.shape) > 0.5
        plane[is_outside] = AIR_HU
        return plane, is_outside

    def look(z: int) -> Logits | None:
        trio = [body_only(min(max(z + step, 0), count - 1))[0] for step in (-reach, 0, reach)]
        logits = predict(model, trio)
        for output in (LUNG, FLUID):
            logits[output][body_only(z)[1]] = NO
        # The network can hardly tell the side inside fluid or solid lung, so position helps it.
        leftward_mm = np.linspace(*box_mm[1], logits.shape[2], dtype="f4") - where.midline_mm
        logits[LEFT] *= logits[FLUID] < 0
        logits[LEFT] += leftward_mm / MM_PER_SIDE_LOGIT
        return logits if max(logits[LUNG].max(), logits[FLUID].max()) > 0 else None

    found: dict[int, Logits | None] = {}
    levels = where.levels
    while levels:
        for z, logits in zip(levels, parallel_map(look, levels), strict=True):
            found[z] = logits
            if progress:
                progress(min(1, len(found) / len(where.levels)))
        beside = {z + step for z in levels if found[z] is not None for step in (-1, 1)}
        levels = sorted(beside.intersection(range(count)) - found.keys())
    return {z: found_here for z in sorted(found) if (found_here := found[z]) is not None}


def _solid_share(logits: dict[int, Logits]) -> float:
    found = np.stack([one[:, ::4, ::4] for one in logits.values()], 1) > 0
    solid = found[LUNG] & found[OPACITY] & found[CONSOLIDATION]
    return int(solid.sum()) / max(1, int(found[LUNG].sum()))


def _add_missed_lung(logits: dict[int, Logits], other: dict[int, Logits]) -> None:
    for z, theirs in other.items():
        ours = logits.setdefault(z, theirs)
        is_missed = (theirs[LUNG] > 0) & (ours[LUNG] <= 0) & (ours[FLUID] <= 0)
        ours[:, is_missed] = theirs[:, is_missed]
