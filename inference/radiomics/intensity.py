"""First-order features: of the values, their histogram, and their peaks."""

import numpy as np
import scipy  # Its submodules load on first use, and `signal` would cost the web process 50 MB.
from numpy.typing import NDArray

from inference.radiomics.region import Region

PEAK_RADIUS_MM = (3000 / (4 * np.pi)) ** (1 / 3)  # Of a sphere of 1 cm³


def statistics(region: Region) -> dict[str, float]:
    """The IBSI's statistics of the region's values, which are in the image's own unit."""
    energy = float(np.square(region.values).sum())
    return _spread(region.values) | {"energy": energy, "rms": np.sqrt(energy / len(region.values))}


def histogram(region: Region) -> dict[str, float]:
    """The IBSI's histogram features, of the grey levels and not of the values."""
    counts = np.bincount(region.grey)[1:]
    shares = counts[counts > 0] / counts.sum()
    gradient = np.asarray(np.gradient(counts) if len(counts) > 1 else [0])
    return _spread(region.grey.astype(float)) | {
        "mode": float(counts.argmax() + 1),
        "entropy": entropy(shares),
        "uniformity": np.square(shares).sum(),
        "max_grad": gradient.max(),
        "max_grad_g": float(gradient.argmax() + 1),
        "min_grad": gradient.min(),
        "min_grad_g": float(gradient.argmin() + 1),
    }


def volume_histogram(region: Region) -> dict[str, float]:
    """The IBSI's intensity-volume histogram. The values must be whole numbers, such as HU."""
    values = region.values
    v10, v90 = (np.mean(values >= values.min() + share * np.ptp(values)) for share in (0.1, 0.9))
    i10, i90 = np.floor(np.quantile(values, (0.9, 0.1), method="inverted_cdf")) + 1
    spans = {"diff_v10_v90": v10 - v90, "diff_i10_i90": i10 - i90}
    return {"v10": v10, "v90": v90, "i10": i10, "i90": i90} | spans


def peaks(region: Region) -> dict[str, float]:
    """The mean over 1 cm³ around the brightest voxel, and around the voxel where it is highest."""
    reach = [int(PEAK_RADIUS_MM / mm) for mm in region.spacing_mm]
    sphere = (distances_mm(reach, region.spacing_mm) <= PEAK_RADIUS_MM).astype(float)
    near = tuple(
        slice(max(0, s.start - r), s.stop + r) for s, r in zip(region.box, reach, strict=True)
    )
    image, mask = np.nan_to_num(region.image[near].astype(float)), region.mask[near]
    sums, counts = (
        scipy.signal.fftconvolve(a, sphere, "same")[mask] for a in (image, np.ones_like(image))
    )
    means = sums / counts
    return {"peak_loc": means[region.values == region.values.max()].max(), "peak_glob": means.max()}


def distances_mm(reach: list[int], spacing_mm: tuple[float, ...]) -> NDArray[np.float64]:
    """Each voxel's distance from the middle of a box that reaches this many voxels each way."""
    axes = np.ix_(*(np.arange(-r, r + 1) * mm for r, mm in zip(reach, spacing_mm, strict=True)))
    return np.asarray(np.sqrt(sum(axis**2 for axis in axes)))


def entropy(shares: NDArray[np.number]) -> float:
    """In bits, of shares that sum to 1."""
    return float(-(shares[shares > 0] * np.log2(shares[shares > 0])).sum())


def _spread(values: NDArray[np.float64]) -> dict[str, float]:
    mean, variance = values.mean(), values.var()
    low, p10, p25, median, p75, p90, high = np.percentile(values, (0, 10, 25, 50, 75, 90, 100))
    off, middle = values - mean, values[(values >= p10) & (values <= p90)]
    squares = off * off
    return {
        "mean": mean,
        "var": variance,
        "skew": variance and (squares * off).mean() / variance**1.5,
        "kurt": variance and (squares * squares).mean() / variance**2 - 3,
        "median": median,
        "min": low,
        "p10": p10,
        "p90": p90,
        "max": high,
        "iqr": p75 - p25,
        "range": high - low,
        "mad": np.abs(off).mean(),
        "rmad": np.abs(middle - middle.mean()).mean() if middle.size else np.nan,
        "medad": np.abs(values - median).mean(),
        "cov": np.sqrt(variance) / mean,
        "qcod": (p75 - p25) / (p75 + p25),
    }
