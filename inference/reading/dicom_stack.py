"""Stack frames into a volume, from each frame's own position."""

import math

import numpy as np
from numpy.typing import NDArray

from inference.image.volume import Volume
from inference.reading import bounds
from inference.reading.continuity import check_continuity
from inference.reading.dicom_headers import Frame
from inference.reading.dicom_pixels import decode

JITTER_STEPS = 0.2  # Positions are rounded in headers. This near the grid, a slice is on it.
GAP_FROM_MM = 10.5  # Slices up to 10 mm apart still sample the lung.


def heights_mm(frames: list[Frame]) -> NDArray[np.float64]:
    """Each frame's distance along the slice normal: the only order that can be trusted."""
    return np.array([frame.position_lps for frame in frames]) @ frames[0].normal


def stack(frames: list[Frame]) -> Volume:
    """Decode frames, given in rising order, into an evenly spaced volume in HU.

    Uneven steps are interpolated, and planes in a gap are listed in `missing_k`. Gantry tilt stays
    in the affine. Raises `Refusal` for damaged or shuffled slices.
    """
    first, heights = frames[0], heights_mm(frames)
    usual_step_mm = float(np.median(np.diff(heights))) if len(frames) > 1 else 1.0
    count = round((heights[-1] - heights[0]) / usual_step_mm) + 1
    if np.abs(heights - np.linspace(heights[0], heights[-1], len(frames))).max() < (
        JITTER_STEPS * usual_step_mm
    ):
        count = len(frames)
    bounds.check_grid(max(count, len(frames)), *first.header.shape)
    grid = np.linspace(heights[0], heights[-1], count)

    # Where each plane of the grid falls among the frames: 2.5 is midway from the third to the 4th.
    places = np.interp(grid, heights, np.arange(len(frames)))
    nearest = places.round().astype(int)
    is_on_grid = np.abs(heights[nearest] - grid) < JITTER_STEPS * usual_step_mm
    places = np.where(is_on_grid, nearest, places)
    hu = np.empty((count, *first.header.shape), np.int16)
    own_planes = {int(places[k]): hu[k] for k in np.flatnonzero(is_on_grid)[::-1]}
    planes = [own_planes.get(n, np.empty_like(hu[0])) for n in range(len(frames))]
    decode(frames, into=planes)
    check_continuity(planes, lambda index: frames[index].header.file.name)
    for plane, place in zip(hu, places.tolist(), strict=True):
        below, share = planes[int(place)], np.float32(place % 1)
        if not np.shares_memory(plane, below):
            plane[:] = np.rint((1 - share) * below + share * planes[math.ceil(place)])

    is_gap = np.diff(heights, append=heights[-1]) > max(1.5 * usual_step_mm, GAP_FROM_MM)
    missing = is_gap[places.astype(int)] & (places % 1 > 0)
    return Volume(hu.T, _lps_from_ijk(frames, count), frozenset(np.flatnonzero(missing).tolist()))


def _lps_from_ijk(frames: list[Frame], count: int) -> NDArray[np.float64]:
    first = frames[0]
    affine = np.eye(4)
    affine[:3, 0] = np.multiply(first.orientation[:3], first.pixel_mm_yx[1])
    affine[:3, 1] = np.multiply(first.orientation[3:], first.pixel_mm_yx[0])
    if count > 1:
        affine[:3, 2] = np.subtract(frames[-1].position_lps, first.position_lps) / (count - 1)
    else:
        affine[:3, 2] = first.normal * (first.thickness_mm or 1.0)
    affine[:3, 3] = first.position_lps
    return affine
