"""Opacities as separate lesions: whatever is joined in 3D is one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inference.image.extent import extent
from inference.image.labels import Lesion, Lobe, Side
from inference.image.pieces import find_pieces
from inference.image.slices import Slice

LISTED_OVER_ML = 0.2


@dataclass(frozen=True)
class Focus:
    """One lesion."""

    voxels_zyx: NDArray[np.int32]  # (3, n): indices into the slices, in rising z
    ml: float
    mean_hu: float
    consolidation_share: float
    side: Side
    lobe: Lobe | None  # Where most of it lies

    @property
    def place_zyx(self) -> tuple[int, int, int]:
        """A voxel of the lesion itself, near the middle of its widest slice."""
        z = int(np.bincount(self.voxels_zyx[0]).argmax())
        on_slice = self.voxels_zyx[1:, self.voxels_zyx[0] == z]
        off_centre = np.square(on_slice - on_slice.mean(1, keepdims=True)).sum(0)
        y, x = on_slice[:, off_centre.argmin()].tolist()
        return z, y, x


def find_foci(slices: list[Slice], over_ml: float = LISTED_OVER_ML) -> list[Focus]:
    """The lesions of a volume that are larger than `over_ml`, largest first."""
    heights, box = extent([plane.lesions for plane in slices])
    if not heights:
        return []
    part = [slices[z] for z in heights]
    opaque = np.stack([plane.lesions[box] > 0 for plane in part])
    ids = find_pieces(list(opaque))
    voxels = np.array(np.nonzero(opaque), np.int32)
    ml = np.array([plane.per_pixel for plane in part])[voxels[0]]
    voxels += np.array([[heights[0]], [box[0].start], [box[1].start]], np.int32)
    hu, kinds, sides, lobes = (
        np.concatenate([getattr(p, name)[box][at] for p, at in zip(part, opaque, strict=True)])
        for name in ("hu", "lesions", "lungs", "lobes")
    )

    def focus(own: NDArray[np.intp]) -> Focus:
        lobe = int(np.bincount(lobes[own]).argmax())
        return Focus(
            voxels_zyx=voxels[:, own],
            ml=float(ml[own].sum()),
            mean_hu=float(hu[own].mean()),
            consolidation_share=float(np.mean(kinds[own] == Lesion.CONSOLIDATION.value)),
            side=Lobe(lobe).side if lobe else Side(int(np.bincount(sides[own]).argmax())),
            lobe=Lobe(lobe) if lobe else None,
        )

    by_id = np.split(np.argsort(ids, kind="stable"), np.cumsum(np.bincount(ids))[:-1])
    sizes_ml = np.bincount(ids, ml)
    return [focus(by_id[id_]) for id_ in np.argsort(-sizes_ml) if sizes_ml[id_] > over_ml]
