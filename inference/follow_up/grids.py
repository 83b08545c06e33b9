"""Resize, smooth and warp 3D arrays with OpenCV's 2D kernels, at many times SciPy's speed."""

import cv2
import numpy as np
from numpy.typing import NDArray

from inference.image.resample import resize

Grid = NDArray[np.float32]
Shape = tuple[int, ...]


def resize_3d(voxels: NDArray[np.generic], shape_zyx: Shape) -> Grid:
    """Cover the same extent with `shape_zyx` voxels."""
    if voxels.shape == shape_zyx:
        return np.asarray(voxels, np.float32)
    planes = np.stack([resize(plane, shape_zyx[1:]).ravel() for plane in voxels])
    return resize(planes, (shape_zyx[0], planes.shape[1])).reshape(shape_zyx)


def blur(voxels: Grid, sigma: float) -> Grid:
    """A Gaussian blur along all three axes. `sigma` is in voxels."""
    kernel, edge = cv2.getGaussianKernel(2 * round(2.5 * sigma) + 1, sigma), cv2.BORDER_REPLICATE
    planes = np.stack([cv2.sepFilter2D(p, -1, kernel, kernel, borderType=edge) for p in voxels])
    along_z = cv2.filter2D(planes.reshape(len(planes), -1), -1, kernel, borderType=edge)
    return np.asarray(along_z, np.float32).reshape(voxels.shape)


def warp(channels: Grid, shift_zyx: Grid) -> Grid:
    """Sample (channel, z, y, x) at each voxel plus its shift in voxels. Edge values repeat."""
    depth, rows, columns = shape = channels.shape[1:]
    axes: tuple[Grid, ...] = np.indices(shape, np.float32, sparse=True)
    z, y, x = ((shift_zyx[n] + axes[n]).clip(0, shape[n] - 1) for n in range(3))
    # With the planes laid end to end as one tall image, a sample is two bilinear ones.
    below = np.minimum(np.floor(z), depth - 2)
    tall_y, tall_x = (below * rows + y).reshape(-1, columns), x.reshape(-1, columns)
    upward = (z - below).reshape(-1, columns)
    warped = np.empty_like(channels)
    for source, target in zip(channels.reshape(len(channels), -1, columns), warped, strict=True):
        low, high = (
            cv2.remap(part, tall_x, tall_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for part in (source, source[rows:])
        )
        target[...] = (low + upward * (high - low)).reshape(shape)
    return warped
