"""The features of each texture matrix."""

from collections.abc import Callable

import numpy as np

from inference.radiomics.intensity import entropy
from inference.radiomics.matrices import Matrix

Formulae = Callable[[Matrix], dict[str, float]]

MOST_COARSENESS = 1e6


def cooccurrence(matrix: Matrix) -> dict[str, float]:
    cells, levels = matrix.counts.tocoo(), matrix.counts.shape[0]
    p, i, j = cells.data / cells.data.sum(), cells.row + 1.0, cells.col + 1.0
    mean, apart = p @ i, np.abs(i - j)
    variance, off_diagonal = p @ (i - mean) ** 2, i + j - 2 * mean
    joint, marginal = entropy(p), entropy(np.bincount(cells.row, p))
    information = max(0.0, 2 * marginal - joint)
    return {
        "joint_max": p.max(),
        "joint_avg": mean,
        "joint_var": variance,
        "joint_entr": joint,
        "diff_avg": p @ apart,
        "diff_var": p @ (apart - p @ apart) ** 2,
        "diff_entr": entropy(np.bincount(apart.astype(int), p)),
        "sum_avg": 2 * mean,
        "sum_var": p @ off_diagonal**2,
        "sum_entr": entropy(np.bincount(cells.row + cells.col, p)),
        "energy": p @ p,
        "contrast": p @ apart**2,
        "dissimilarity": p @ apart,
        "inv_diff": p @ (1 / (1 + apart)),
        "inv_diff_norm": p @ (1 / (1 + apart / levels)),
        "inv_diff_mom": p @ (1 / (1 + apart**2)),
        "inv_diff_mom_norm": p @ (1 / (1 + (apart / levels) ** 2)),
        "inv_var": p[apart > 0] @ apart[apart > 0] ** -2,
        "corr": (p @ (i * j) - mean**2) / variance if marginal else 1.0,
        "auto_corr": p @ (i * j),
        "clust_tend": p @ off_diagonal**2,
        "clust_shade": p @ off_diagonal**3,
        "clust_prom": p @ off_diagonal**4,
        "info_corr1": marginal and -information / marginal,
        "info_corr2": np.sqrt(1 - np.exp(-2 * information)),
    }


def tone_difference(matrix: Matrix) -> dict[str, float]:
    counts, sums = matrix.counts.toarray().T
    present = np.flatnonzero(counts)
    grey, p, s = present + 1, counts[present] / counts.sum(), sums[present]
    apart, both = np.abs(grey[:, None] - grey), p[:, None] + p
    pairs, unevenness = len(grey) * (len(grey) - 1), np.abs((grey * p)[:, None] - grey * p).sum()
    return {
        "coarseness": 1 / (p @ s) if p @ s else MOST_COARSENESS,
        "contrast": pairs and p @ apart**2 @ p / pairs * s.sum() / counts.sum(),
        "busyness": unevenness and p @ s / unevenness,
        "complexity": (apart * ((p * s)[:, None] + p * s) / both).sum() / counts.sum(),
        "strength": s.sum() and (both * apart**2).sum() / s.sum(),
    }


def by_level_and_size(names: str) -> Formulae:
    """The formulae that runs, zones and dependences share. `names` name the values, in order."""

    def formulae(matrix: Matrix) -> dict[str, float]:
        cells = matrix.counts.tocoo()
        count = cells.data.sum()
        p, grey, size = cells.data / count, cells.row + 1.0, cells.col + 1.0
        by_grey, by_size = (
            np.square(np.bincount(np.unique(index, return_inverse=True)[1], p)).sum()
            for index in (cells.row, cells.col)
        )
        small, large, low, high = size**-2, size**2, grey**-2, grey**2
        emphases = (small, large, low, high, small * low, small * high, large * low, large * high)
        values = (
            *(p @ weights for weights in emphases),
            *(count * by_grey, by_grey, count * by_size, by_size, count / matrix.voxels),
            *(p @ (grey - p @ grey) ** 2, p @ (size - p @ size) ** 2, entropy(p), p @ p),
        )
        return dict(zip(names.split(), values, strict=False))  # Only dependences have the last.

    return formulae


run_length = by_level_and_size(
    "sre lre lgre hgre srlge srhge lrlge lrhge "
    "glnu glnu_norm rlnu rlnu_norm r_perc gl_var rl_var rl_entr"
)
zone_size = by_level_and_size(
    "sze lze lgze hgze szlge szhge lzlge lzhge "
    "glnu glnu_norm zsnu zsnu_norm z_perc gl_var zs_var zs_entr"
)
zone_distance = by_level_and_size(
    "sde lde lgze hgze sdlge sdhge ldlge ldhge "
    "glnu glnu_norm zdnu zdnu_norm z_perc gl_var zd_var zd_entr"
)
dependence = by_level_and_size(
    "lde hde lgce hgce ldlge ldhge hdlge hdhge "
    "glnu glnu_norm dcnu dcnu_norm dc_perc gl_var dc_var dc_entr dc_energy"
)
