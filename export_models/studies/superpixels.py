"""The telemedicine paper's lesions: mean shift, SLIC and watershed, then a random forest."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import filters, segmentation
from sklearn.ensemble import RandomForestClassifier

from export_models.cases import is_opacity
from export_models.metrics import dice
from export_models.studies import figures
from export_models.studies.subjects import SHIPPED, DrawnSlice, Mask, by_kind, drawn_slices
from export_models.tables import Table
from inference.image.extent import bounding_box
from inference.parallel import parallel_map

REGION_PX = 60
SHIFT_PX, SHIFT_GREY = 4, 12
GRADIENT_BINS = 12
TRAIN_EVERY = 3  # Neighbouring slices of a volume say much the same.


def run(data: Path, out: Path) -> list[Table]:
    """The forest is given the drawn lung. The shipped model has to find its own."""
    train = drawn_slices(data, "train")
    forest = fit([s for n, s in enumerate(train) if s.is_picture or n % TRAIN_EVERY == 0])
    test = drawn_slices(data, "test")
    drawn = [is_opacity(one.marks) for one in test]
    found = {
        "Superpixels and forest": [lesions(forest, one.ours.hu, one.lung) for one in test],
        SHIPPED: [one.ours.lesions > 0 for one in test],
    }
    rows = []
    for kind, ns in by_kind(test).items():
        for method, masks in found.items():
            both = sum(np.count_nonzero(masks[n] & drawn[n]) for n in ns)
            shares = (both / sum(one[n].sum() for n in ns) for one in (masks, drawn))
            rows.append((kind, method, *shares, dice((masks[n], drawn[n]) for n in ns)))
    shown = [ns[len(ns) // 2] for ns in by_kind(test).values()]
    examples = [(test[n].ours.hu, drawn[n], {m: found[m][n] for m in found}) for n in shown]
    figures.outlines(out / "outlines.png", examples)
    return [Table(("Opacity on test", "Method", "Precision", "Recall", "Dice"), rows)]


def fit(slices: list[DrawnSlice]) -> RandomForestClassifier:
    def rows(one: DrawnSlice) -> NDArray[np.floating]:
        regions, described = describe(one.ours.hu, one.lung)
        opaque = ndimage.mean(is_opacity(one.marks), regions, np.arange(1, len(described) + 1))
        return np.column_stack([described, opaque > 0.5])

    table = np.concatenate(list(parallel_map(rows, slices)))
    forest = RandomForestClassifier(100, min_samples_leaf=3, random_state=0)
    return forest.fit(table[:, :-1], table[:, -1])


def lesions(forest: RandomForestClassifier, hu: NDArray[np.number], lung: Mask) -> Mask:
    regions, described = describe(hu, lung)
    return np.asarray(np.concatenate([[0], forest.predict(described)])[regions] > 0)


def describe(
    hu: NDArray[np.number], lung: Mask
) -> tuple[NDArray[np.integer], NDArray[np.floating]]:
    """The regions, numbered from 1, and a row of features for each."""
    box = bounding_box(lung)
    inside, grey = lung[box], ((hu[box].clip(-1000, 200) + 1000) / 5).astype(np.uint8)
    flat = cv2.pyrMeanShiftFiltering(cv2.merge([grey] * 3), SHIFT_PX, SHIFT_GREY, maxLevel=0)[
        ..., 0
    ]
    patches = (
        segmentation.slic(flat, max(1, flat.size // REGION_PX), 0.1, channel_axis=None) * inside
    )
    seeds = np.where(segmentation.find_boundaries(patches, mode="inner"), 0, patches)
    flooded = segmentation.watershed(filters.sobel(flat), seeds, mask=inside)
    regions = segmentation.relabel_sequential(flooded)[0]
    ids, grey = np.arange(1, regions.max() + 1), grey.astype(float)

    gradient, usual = filters.sobel(grey), np.median(grey[inside])
    steps = np.abs(np.diff(grey, axis=1, append=grey[:, -1:]))
    nearby = ndimage.gaussian_filter(grey * inside, 6) / (
        ndimage.gaussian_filter(1.0 * inside, 6) + 1e-6
    )
    maps = [
        *(np.indices(grey.shape) / np.reshape(grey.shape, (2, 1, 1))),  # Position
        *(grey, nearby, gradient),
        *(steps**2, 1 / (1 + steps)),  # Second-order contrast and homogeneity
        ndimage.distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1],
        flat - usual,  # Global saliency
    ]
    counts = np.zeros((len(ids) + 1, GRADIENT_BINS))
    np.add.at(counts, (regions, np.minimum(gradient / 3, GRADIENT_BINS - 1).astype(int)), 1)
    shares = counts[1:] / counts[1:].sum(1, keepdims=True)
    means = [ndimage.mean(values, regions, ids) for values in (*maps, grey**2)]
    gradient_entropy = -(shares * np.log2(shares + 1e-9)).sum(1)
    variance = means.pop() - means[2] ** 2
    whole = np.zeros(lung.shape, int)
    whole[box] = regions
    return whole, np.column_stack([*means, variance, gradient_entropy])
