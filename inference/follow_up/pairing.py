"""Pair the lesions of two registered scans, and name what became of each."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.sparse import coo_array, csgraph

from inference.follow_up.registration import Mapping
from inference.follow_up.subtraction import Subtraction
from inference.image.slices import Slice
from inference.measuring.lesions import LISTED_OVER_ML, Focus, find_foci

PAIRED_OVER_ML = 0.05  # Below the listed size, so that a lesion which just crosses it is not new
LEAST_OVERLAP = 0.1
MOST_POINTS = 20_000  # Sampled from each lesion
STABLE_WITHIN_ML, STABLE_WITHIN_SHARE = 0.5, 0.3
REMNANT_SHARE = 0.05  # With less than this on one scan, the lesion is not there.
# A mask can flicker at a faint lesion. The density must have moved too, over the part that changed.
LEAST_CHANGE_HU = 60


class Course(StrEnum):
    NEW = "new"
    GROWN = "grown"
    STABLE = "stable"
    SHRUNK = "shrunk"
    RESOLVED = "resolved"


@dataclass(frozen=True)
class Pair:
    """One lesion on both scans. Lesions that merge or split are followed as one."""

    course: Course
    largest: Focus
    place_zyx: tuple[int, int, int]  # In the later scan
    earlier_ml: float
    later_ml: float
    change_hu: float  # Later less earlier: the mean over where it lay on either scan


def pair_lesions(
    earlier: list[Slice], later: list[Slice], mappings: tuple[Mapping, Mapping], change: Subtraction
) -> list[Pair]:
    """Follow each lesion from one scan to the other. Largest change first, and stable ones last.

    `mappings` are from the earlier scan to the later, and back.
    """
    to_later, to_earlier = mappings
    before, after = find_foci(earlier, PAIRED_OVER_ML), find_foci(later, PAIRED_OVER_ML)
    if not before and not after:
        return []
    moved = [to_later(_sample(focus)) for focus in before]
    links = [(a, len(before) + b) for a, b in _overlaps(moved, after, later)]
    returned = [to_earlier(_sample(focus)) for focus in after]
    links += [(a, len(before) + b) for b, a in _overlaps(returned, before, earlier)]
    foci = [*before, *after]
    points: list[NDArray[np.number]] = [*moved, *map(_sample, after)]
    ends = np.array(links, int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), tuple(ends)), shape=(len(foci), len(foci)))
    count, groups = csgraph.connected_components(graph, directed=False)

    limits, pairs = np.array([len(later), *later[0].hu.shape]) - 1, []
    for members in (np.flatnonzero(groups == group) for group in range(count)):
        ml = np.array([foci[member].ml for member in members])
        earlier_ml, later_ml = ml[members < len(before)].sum(), ml[members >= len(before)].sum()
        if max(earlier_ml, later_ml) <= LISTED_OVER_ML:
            continue
        change_hu = float(np.average([change.at(points[m]).mean() for m in members], weights=ml))
        largest = members[ml.argmax()]
        place = np.array(foci[largest].place_zyx)[:, None]
        place = to_later(place) if largest < len(before) else place
        z, y, x = np.rint(place.ravel()).clip(0, limits).astype(int).tolist()
        course = name_course(earlier_ml, later_ml, change_hu)
        sizes = float(earlier_ml), float(later_ml)
        pairs.append(Pair(course, foci[largest], (z, y, x), *sizes, change_hu))
    return sorted(pairs, key=lambda p: (p.course is Course.STABLE, -abs(p.later_ml - p.earlier_ml)))


def name_course(earlier_ml: float, later_ml: float, change_hu: float) -> Course:
    """What became of a lesion, from its two volumes and the mean change of its density."""
    smaller, larger = sorted((earlier_ml, later_ml))
    grew = later_ml > earlier_ml
    if not is_borne_out(earlier_ml, later_ml, change_hu):
        return Course.STABLE
    if smaller < REMNANT_SHARE * larger:
        return Course.NEW if grew else Course.RESOLVED
    if larger - smaller <= max(STABLE_WITHIN_ML, STABLE_WITHIN_SHARE * smaller):
        return Course.STABLE
    return Course.GROWN if grew else Course.SHRUNK


def is_borne_out(earlier_ml: float, later_ml: float, change_hu: float) -> bool:
    """Whether a lesion's density moved the same way as its volume, and by enough to confirm it."""
    changed_share = (later_ml - earlier_ml) / (later_ml + earlier_ml)
    return change_hu * changed_share >= LEAST_CHANGE_HU * changed_share**2


def _sample(focus: Focus) -> NDArray[np.int32]:
    return focus.voxels_zyx[:, :: 1 + focus.voxels_zyx.shape[1] // MOST_POINTS]


def _overlaps(
    moved: list[NDArray[np.float64]], foci: list[Focus], slices: list[Slice]
) -> list[tuple[int, int]]:
    """(i, j) wherever enough of the points in `moved[i]` land in the lesion `foci[j]`."""
    ids = np.zeros((len(slices), *slices[0].hu.shape), np.min_scalar_type(len(foci)))
    for number, focus in enumerate(foci, 1):
        ids[tuple(focus.voxels_zyx)] = number
    links = []
    for index, points in enumerate(moved):
        hits = np.bincount(ndimage.map_coordinates(ids, points, order=0))[1:]
        links += [(index, int(h)) for h in np.flatnonzero(hits >= LEAST_OVERLAP * points.shape[1])]
    return links
