"""Elastic registration of two scans' lungs, in both directions.

Each scan's lungs are stretched to fill one common box. From coarse to fine, Gauss-Newton steps
then match the lungs' outlines and their vessel patterns under a smoothness penalty. Only the lungs
take part, so they are free to slide along the chest wall.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from inference.follow_up.grids import Grid, Shape, blur, resize_3d, warp
from inference.image.extent import extent
from inference.parallel import parallel_map

LEVELS = ((14.0, 8), (9.0, 8), (6.0, 8), (4.0, 6), (2.6, 4))  # Voxel size in mm, and steps
NODE_MM = 7.5  # The displacement is known this far apart, and is linear between.
MOST_CELLS = 170  # A side, which keeps the work bounded whatever the spacing claims to be
MARGIN = 0.06  # Of the lungs' extent, on each side
PATTERN_HU = (-1000, -200)
PATTERN_VOXELS = 2.0  # Density is compared with its surroundings this near, so breath is ignored.
NOISE_HU = 15.0
OUTLINE_WEIGHT = 2.0
STIFFNESS = 0.6
SOLVER_STEPS = 20
LEAST_JACOBIAN = 0.1


@dataclass(frozen=True)
class Lungs:
    """Upright voxels of one scan."""

    hu: NDArray[np.int16]
    mask: NDArray[np.bool_]
    spacing_mm_zyx: tuple[float, float, float]


@dataclass(frozen=True)
class Frame:
    """The box around one scan's lungs, in that scan's indices. It may reach past the scan."""

    start: NDArray[np.int_]  # (3, 1)
    size: NDArray[np.int_]

    @classmethod
    def around(cls, lungs: Lungs) -> "Frame":
        heights, box = extent(list(lungs.mask.view(np.uint8)))
        start, stop = np.array([(part.start, part.stop) for part in (heights, *box)]).T[..., None]
        margin = np.ceil(MARGIN * (stop - start)).astype(int)
        return cls(start - margin, stop - start + 2 * margin)

    def crop(self, voxels: NDArray[np.generic]) -> NDArray[np.generic]:
        start, stop = self.start.ravel(), (self.start + self.size).ravel()
        inside = voxels[tuple(map(slice, start.clip(0), stop))]
        return np.pad(inside, np.stack([-start, stop - voxels.shape], 1).clip(0))


@dataclass(frozen=True)
class Mapping:
    """Takes places in one scan to the same anatomy in the other."""

    source: Frame
    target: Frame
    shift: Grid  # (zyx, *nodes), as a share of the box

    def __call__(self, indices_zyx: NDArray[np.number]) -> NDArray[np.float64]:
        """(3, n) indices of the source, to fractional indices of the target."""
        in_box = (indices_zyx + 0.5 - self.source.start) / self.source.size
        at_nodes = in_box * np.array(self.shift.shape[1:])[:, None] - 0.5
        shift = [ndimage.map_coordinates(s, at_nodes, order=1, mode="nearest") for s in self.shift]
        return np.asarray((in_box + shift) * self.target.size + self.target.start - 0.5)

    def least_jacobian(self) -> float:
        """The least local ratio of volumes. At 0 or below, the mapping folds somewhere."""
        return float(_jacobians(self.shift).min())


def register(first: Lungs, second: Lungs) -> tuple[Mapping, Mapping]:
    """The mapping from the first scan's indices to the second's, and its inverse. Neither folds."""
    pair = (first, second)
    frames = [Frame.around(lungs) for lungs in pair]
    extents_mm = [f.size.ravel() * s.spacing_mm_zyx for f, s in zip(frames, pair, strict=True)]

    def cells(voxel_mm: float) -> Shape:
        counts = np.rint(np.mean(extents_mm, axis=0) / voxel_mm).clip(4, MOST_CELLS)
        return tuple(counts.astype(int).tolist())

    def pyramid(which: int) -> list[Grid]:
        mask = frames[which].crop(pair[which].mask)
        inside = (frames[which].crop(pair[which].hu).clip(*PATTERN_HU) - PATTERN_HU[0]) * mask
        finest = [resize_3d(voxels, cells(LEVELS[-1][0])) for voxels in (inside, mask)]
        return [_features(*(resize_3d(v, cells(mm)) for v in finest)) for mm, _ in LEVELS]

    pyramids = list(parallel_map(pyramid, (0, 1)))

    def one_way(fixed: int) -> Grid:
        shift = np.zeros((3, *cells(LEVELS[0][0])), np.float32)
        for (mm, steps), *images in zip(LEVELS, pyramids[fixed], pyramids[1 - fixed], strict=True):
            shift = _resized(shift, cells(max(mm, NODE_MM)))
            for _ in range(steps):
                shift = _improved(shift, *images)
        return shift

    there, back = parallel_map(one_way, (0, 1))
    there = (there + _inverse(back)) / 2
    while min(_jacobians(shift).min() for shift in (there, _inverse(there))) < LEAST_JACOBIAN:
        there = np.stack([blur(part, 1.0) for part in there])
    return Mapping(frames[0], frames[1], there), Mapping(frames[1], frames[0], _inverse(there))


def _features(density: Grid, lung: Grid) -> Grid:
    """(2, z, y, x): the vessel pattern at unit contrast, and the outline."""
    nearby = blur(lung, PATTERN_VOXELS) + 1e-3
    detail = density - lung * blur(density, PATTERN_VOXELS) / nearby
    detail = blur(detail * lung**2, 0.6)  # The rim is half chest wall.
    spread = np.sqrt(blur(detail**2, PATTERN_VOXELS) + NOISE_HU**2)
    return np.stack([detail / spread, OUTLINE_WEIGHT * blur(lung, 0.8)])


def _improved(shift: Grid, fixed: Grid, moving: Grid) -> Grid:
    """One Gauss-Newton step. Its equations are in voxels of this level."""
    nodes, voxels = shift.shape[1:], _counts(fixed)
    moved = warp(moving, _resized(shift * voxels, fixed.shape[1:]))
    residual = fixed - moved
    slopes = np.gradient((fixed + moved) / 2, axis=(1, 2, 3))
    trust = 1 / (1 + residual**2)  # A lesion that came or went must not drag the lung with it.
    trusted = [slope * trust for slope in slopes]

    def at_nodes(first: Grid, second: Grid) -> Grid:
        return resize_3d(np.einsum("czyx,czyx->zyx", first, second), nodes)

    tensor = np.empty((3, 3, *nodes), np.float32)
    for i, j in combinations_with_replacement(range(3), 2):
        tensor[i, j] = tensor[j, i] = at_nodes(trusted[i], slopes[j])
    pull = np.stack([at_nodes(slope, residual) for slope in trusted])
    stiffness = STIFFNESS * float(np.mean(_counts(shift) / voxels)) ** 2
    step = _solve(tensor, stiffness, pull - stiffness * _roughness(shift * voxels))
    return np.asarray(shift + step.clip(-1, 1) / voxels, np.float32)


def _solve(tensor: Grid, stiffness: float, wanted: Grid) -> Grid:
    """Preconditioned conjugate gradients on (tensor + stiffness * roughness) x = wanted."""
    scale = 1 / (np.einsum("iizyx->izyx", tensor) + 6 * stiffness)
    found, left = np.zeros_like(wanted), wanted.copy()
    direction = scale * left
    size = _dot(left, direction)
    for _ in range(SOLVER_STEPS):
        if size < 1e-12:
            break
        effect = np.einsum("ijzyx,jzyx->izyx", tensor, direction) + stiffness * _roughness(
            direction
        )
        length = size / _dot(direction, effect)
        found += length * direction
        left -= length * effect
        last_size, size = size, _dot(left, scale * left)
        direction = scale * left + size / last_size * direction
    return found


def _dot(first: Grid, second: Grid) -> float:
    return float(np.einsum("izyx,izyx->", first, second))  # BLAS would start threads of its own.


def _roughness(field: Grid) -> Grid:
    """The negative Laplacian, with free edges."""
    total = np.zeros_like(field)
    for axis in (1, 2, 3):
        rise, view = np.diff(field, axis=axis).swapaxes(0, axis), total.swapaxes(0, axis)
        view[:-1] -= rise
        view[1:] += rise
    return total


def _inverse(shift: Grid) -> Grid:
    inverse = -shift
    for _ in range(15):
        inverse = (inverse - warp(shift, inverse * _counts(shift))) / 2
    return inverse


def _jacobians(shift: Grid) -> Grid:
    slopes = np.stack(np.gradient(shift * _counts(shift), axis=(1, 2, 3)))
    return np.asarray(np.linalg.det(slopes.T + np.eye(3, dtype=np.float32)).T)


def _resized(field: Grid, shape: Shape) -> Grid:
    return np.stack([resize_3d(part, shape) for part in field])


def _counts(channels: Grid) -> Grid:
    return np.array(channels.shape[1:], np.float32).reshape(3, 1, 1, 1)
