"""Connected pieces in 3D, from OpenCV's in 2D.

SciPy has this too, but importing it takes longer than finding all of a scan's pieces here.
"""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.parallel import parallel_map

Ids = NDArray[np.intp]


def find_pieces(masks: Sequence[NDArray[np.bool_]], *, diagonal: bool = False) -> Ids:
    """The piece of each marked voxel, numbered from 0, in the order of `np.nonzero(masks)`.

    Voxels join by their faces or, with `diagonal`, by their edges and corners as well.
    """
    width = masks[0].shape[1] + 2
    reach = (-1, 0, 1) if diagonal else (0,)
    steps = [width * down + across for down, across in product(reach, repeat=2)]

    def on_slice(mask: NDArray[np.bool_]) -> tuple[int, NDArray[np.integer], Ids]:
        padded = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        count, labels = cv2.connectedComponents(padded, connectivity=8 if diagonal else 4)
        return count - 1, np.ravel(labels), np.flatnonzero(padded.view(bool))

    parents: list[int] = []

    def root(piece: int) -> int:
        while parents[piece] != piece:
            parents[piece] = parents[parents[piece]]
            piece = parents[piece]
        return piece

    ids: list[Ids] = []
    below: NDArray[np.integer] = np.empty(0, np.intp)
    first_below = 0
    for count, labels, at in parallel_map(on_slice, masks):
        first, own = len(parents), labels[at].astype(np.intp) - 1
        parents += range(first, first + count)
        for step in steps if ids else []:
            under = below[at + step].astype(np.intp)
            links = (under * count + own)[under > 0]
            for link in set(links[np.diff(links, prepend=-1) != 0].tolist()):
                parents[root(first + link % count)] = root(first_below + link // count - 1)
        ids.append(first + own)
        below, first_below = labels, first
    numbers = np.unique([root(piece) for piece in range(len(parents))], return_inverse=True)[1]
    return np.asarray(numbers[np.concatenate(ids)], np.intp)


def by_slice(values: NDArray[np.generic], masks: Sequence[NDArray[np.bool_]]) -> list[NDArray]:
    """One value for each marked voxel, cut into a part for each mask."""
    return np.split(values, np.cumsum([np.count_nonzero(mask) for mask in masks])[:-1])
