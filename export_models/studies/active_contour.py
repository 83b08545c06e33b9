"""The telemedicine paper's lungs: a snake on Canny edges, begun by Poisson inverse gradient."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage
from scipy.signal import fftconvolve
from skimage import feature, measure

from export_models.metrics import dice
from export_models.studies import figures
from export_models.studies.subjects import SHIPPED, Mask, by_kind, drawn_slices
from export_models.tables import Table

Field = NDArray[np.floating]

ELASTICITY, RIGIDITY, ITERATIONS = 0.5, 0.1, 40  # The paper's
SMOOTHING_PX, FIELD_RADIUS_PX, FIELD_DECAY = 3.0, 32, 2.2
EDGE_HU = (250, 600)  # Canny's two thresholds, on Sobel's scale
ISOLINES, POINTS = 12, 200
LEAST_AREA_SHARE, LEAST_DARK_SHARE, DARK_HU = 0.005, 0.6, -300


def run(data: Path, out: Path) -> list[Table]:
    slices = drawn_slices(data, "test")
    found = {
        "Active contour": [parenchyma(one.ours.hu) for one in slices],
        SHIPPED: [one.ours.lungs > 0 for one in slices],
    }
    rows = [
        (method, *(dice((masks[n], slices[n].lung) for n in ns) for ns in by_kind(slices).values()))
        for method, masks in found.items()
    ]
    shown = [ns[len(ns) // 2] for ns in by_kind(slices).values()]
    examples = [(slices[n].ours.hu, slices[n].lung, {m: found[m][n] for m in found}) for n in shown]
    figures.outlines(out / "outlines.png", examples)
    return [Table(("Lung Dice on test", *by_kind(slices)), rows)]


def parenchyma(hu: NDArray[np.number]) -> Mask:
    """The lungs of one slice, by the paper's method."""
    margin = 8  # A picture cropped to the lungs needs a wall around them.
    padded = np.pad(hu.astype(float).clip(-1000, 100), margin)
    force = vector_field(feature.canny(padded, SMOOTHING_PX, *np.divide(EDGE_HU, SMOOTHING_PX)))
    air = ndimage.gaussian_filter(padded, 1) < DARK_HU
    lung = np.zeros(padded.shape, bool)
    for start in _starts(energy(force), air & ~_around_the_patient(air, margin)):
        lung |= _inside(snake(start, force), padded.shape)
    return lung[margin:-margin, margin:-margin]


def vector_field(edges: Mask) -> Field:
    """Each edge pulls on every pixel within reach, less with distance: (y, x) components."""
    offsets = np.mgrid[(slice(-FIELD_RADIUS_PX, FIELD_RADIUS_PX + 1),) * 2]
    distance = np.maximum(np.hypot(*offsets), 1)
    kernels = -offsets / distance ** (1 + FIELD_DECAY) * (distance <= FIELD_RADIUS_PX)
    return np.stack([fftconvolve(edges.astype(float), kernel, "same") for kernel in kernels])


def energy(force: Field) -> Field:
    """The field whose downhill slope is nearest to `force`: Poisson's equation, by cosines."""
    divergence = np.gradient(force[0], axis=0) + np.gradient(force[1], axis=1)
    rows, columns = (2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in divergence.shape)
    eigenvalues = rows[:, None] + columns
    eigenvalues[0, 0] = np.inf
    return np.asarray(fft.idctn(fft.dctn(divergence) / eigenvalues))


def snake(points: Field, force: Field) -> Field:
    """Semi-implicit steps. A closed curve's stiffness is diagonal in Fourier space."""
    bend = 2 - 2 * np.cos(2 * np.pi * np.fft.fftfreq(POINTS))
    damping = 1 / (1 + ELASTICITY * bend + RIGIDITY * bend**2)
    pull = force / (np.hypot(*force) + 1e-3)
    for _ in range(ITERATIONS):
        closed = np.vstack([points, points[:1]])
        along = np.concatenate([[0], np.hypot(*np.diff(closed, axis=0).T).cumsum()])
        even = np.linspace(0, along[-1], POINTS, endpoint=False)
        points = np.stack([np.interp(even, along, axis) for axis in closed.T], 1)
        step = np.stack([ndimage.map_coordinates(p, points.T, order=1) for p in pull], 1)
        points = np.fft.ifft(np.fft.fft(points + step / 2, axis=0) * damping[:, None], axis=0).real
    return points


def _starts(field: Field, air: Mask) -> list[Field]:
    """Closed isolines around air, from the lowest energy up, none inside another."""
    starts, taken = [], np.zeros(air.shape, bool)
    for level in np.quantile(field, np.linspace(0.05, 0.9, ISOLINES)):
        for line in measure.find_contours(field, level):
            if len(line) > 40 and np.array_equal(line[0], line[-1]):
                inside = _inside(line, air.shape)
                is_large = inside.mean() > LEAST_AREA_SHARE
                if is_large and air[inside].mean() > LEAST_DARK_SHARE and not taken[inside].any():
                    starts.append(line)
                    taken |= inside
    return starts


def _around_the_patient(air: Mask, margin: int) -> Mask:
    """Air that fills a corner of the slice."""
    pieces = measure.label(air)
    near, far = margin + 2, -margin - 3
    return np.isin(pieces, pieces[[near, near, far, far], [near, far, near, far]]) & air


def _inside(points_yx: Field, shape: tuple[int, ...]) -> Mask:
    outline = points_yx[:, ::-1].round().astype(np.int32)
    return np.asarray(cv2.fillPoly(np.zeros(shape, np.uint8), [outline], 1) > 0)
