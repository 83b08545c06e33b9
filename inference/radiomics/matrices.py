"""Count the texture matrices of a slice or a volume. Row i is of grey level i + 1."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from skimage.measure import label

Indices = NDArray[np.integer]


@dataclass(frozen=True)
class Matrix:
    """Sparse, since a single zone can hold millions of voxels."""

    counts: sparse.csr_array
    voxels: int  # How many it was counted over


def merged(matrices: Iterable[Matrix]) -> Matrix:
    """The sum of the matrices, as wide as the widest."""
    parts = list(matrices)
    shape = max(part.counts.shape for part in parts)
    widened = (
        sparse.csr_array((c.data, c.indices, c.indptr), shape) for c in (p.counts for p in parts)
    )
    return Matrix(reduce(operator.add, widened), sum(part.voxels for part in parts))


class Texture:
    """Counts texture matrices: one for each direction, or just one if direction does not apply.

    The levels are laid flat inside a border of zeros, so a neighbour is a fixed step away.
    """

    def __init__(self, levels: NDArray[np.uint16], level_count: int) -> None:
        self.padded, self.level_count = np.ascontiguousarray(np.pad(levels, 1)), level_count
        self.flat = self.padded.ravel()
        self.at = np.flatnonzero(self.flat)
        self.grey = self.flat[self.at]
        strides = np.array(self.padded.strides) // self.padded.itemsize
        steps = (int(strides @ way) for way in product((-1, 0, 1), repeat=levels.ndim))
        self.steps = [step for step in steps if step > 0]

    def cooccurrences(self) -> list[Matrix]:
        side = self.level_count + 1
        rows = self.grey.astype(np.intp) * side
        cells = (np.bincount(rows + self._beside(step), minlength=side**2) for step in self.steps)
        each = (one.reshape(side, side)[1:, 1:] for one in cells)
        return [self._matrix(one + one.T) for one in each]

    def run_lengths(self) -> list[Matrix]:
        return [self._runs(step) for step in self.steps]

    def zone_sizes(self) -> list[Matrix]:
        zones, grey = self._zones
        return [self._count(grey, np.bincount(zones))]

    def zone_distances(self) -> list[Matrix]:
        zones, grey = self._zones
        depth = ndimage.distance_transform_cdt(self.padded, "taxicab").ravel()[self.at]
        least = np.full(len(grey), depth.max())
        np.minimum.at(least, zones, depth)
        return [self._count(grey, least)]

    def dependences(self) -> list[Matrix]:
        return [self._count(self.grey, self._neighbourhood[2] + 1)]

    def tone_differences(self) -> list[Matrix]:
        """Two columns: the voxels that have a neighbour, and how far they are from the mean."""
        total, count, _ = self._neighbourhood
        grey, total, count = (values[count > 0] for values in (self.grey, total, count))
        columns = [
            np.bincount(grey, w, self.level_count + 1) for w in (None, abs(grey - total / count))
        ]
        return [self._matrix(np.stack(columns, 1)[1:])]

    def _beside(self, step: int) -> NDArray[np.uint16]:
        return self.flat[step:][self.at] if step > 0 else self.flat[self.at + step]

    def _runs(self, step: int) -> Matrix:
        """Walk all runs forward together. Few are long, so the list soon empties."""
        heads = self.at[self._beside(-step) != self.grey]
        grey, columns = self.flat[heads], []
        while len(heads):
            heads += step
            goes_on = self.flat[heads] == grey
            columns.append(np.bincount(grey[~goes_on], minlength=self.level_count + 1)[1:])
            heads, grey = heads[goes_on], grey[goes_on]
        return self._matrix(np.stack(columns, 1))

    @cached_property
    def _zones(self) -> tuple[Indices, Indices]:
        """Each voxel's zone, from 0, and each zone's grey level."""
        zones = label(self.padded).ravel()[self.at] - 1
        grey = np.zeros(zones.max() + 1, np.uint16)
        grey[zones] = self.grey
        return zones, grey

    @cached_property
    def _neighbourhood(self) -> tuple[Indices, Indices, Indices]:
        """For each voxel: its neighbours' summed levels, their number, and how many equal it."""
        total, count, alike = np.zeros((3, len(self.at)), np.uint16)
        for step in (*self.steps, *(-step for step in self.steps)):
            beside = self._beside(step)
            total += beside
            count += beside > 0
            alike += beside == self.grey
        return total, count, alike

    def _count(self, grey: Indices, column: Indices) -> Matrix:
        """Columns count from 1 too."""
        shape = (self.level_count, int(column.max()))
        cells = (np.ones(len(grey)), (grey - 1, column - 1))
        return self._matrix(sparse.coo_array(cells, shape))

    def _matrix(self, counts: object) -> Matrix:
        return Matrix(sparse.csr_array(counts, dtype=float), len(self.at))
