"""`lungline features`: of any image under a mask, or of the lungs of one scan or many."""

import argparse
import json
import sys
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from inference import Findings, Refusal, analyse
from inference.codes.limits import Limit
from inference.codes.refusals import REFUSED, Cause
from inference.image.volume import Volume
from inference.radiomics.features import Features, all_features, core_features, with_wavelets
from inference.radiomics.region import BIN_WIDTH, Region
from inference.radiomics.whole_lung import lung_features
from inference.reading.archives import open_files
from inference.reading.files import Kind
from inference.reading.nifti import load_values
from inference.reading.opening import open_scan
from inference.writing.tables import csv_bytes

SAME_GRID_MM = 0.05


def features_command(arguments: list[str]) -> int:
    """Returns the exit status: 0, or `REFUSED` if any scan has no features."""
    parser = argparse.ArgumentParser(
        "lungline features",
        usage="%(prog)s IMAGE MASK [options]\n       %(prog)s --lungs SCAN... [--out TABLE.csv]",
        description="Print radiomic features as JSON, keyed by the IBSI's tags.",
    )
    parser.add_argument("paths", type=Path, nargs="+", help=argparse.SUPPRESS)
    parser.add_argument("--bin-width", type=_width, default=BIN_WIDTH, help="default: 25")
    parser.add_argument("--label", type=int, help="of the mask; default: all that is not 0")
    parser.add_argument("--core", action="store_true", help="only the set that --lungs gives")
    parser.add_argument("--wavelets", action="store_true", help="that set on each band as well")
    parser.add_argument("--lungs", action="store_true", help="find the lungs, and measure those")
    parser.add_argument("--out", type=Path, help="with --lungs: a table with a row for each scan")
    options = parser.parse_intermixed_args(arguments)
    warnings.filterwarnings("ignore", module="pydicom")
    if options.lungs and (options.label is not None or options.bin_width != BIN_WIDTH):
        parser.error("--lungs has its own mask and bins")
    try:
        if options.lungs and options.out:
            return _table(options.paths, options.out, options.wavelets)
        if options.lungs and len(options.paths) == 1:
            features = of_whole_lungs(analyse(options.paths[0]), options.wavelets)
        elif len(options.paths) == 2 and not (options.lungs or options.out):
            features = _under_mask(options)
        else:
            parser.error("give IMAGE and MASK, or --lungs with one scan, or --lungs with --out")
    except (Refusal, OSError) as error:
        print(error, file=sys.stderr)
        return REFUSED
    print(json.dumps(features, indent=2))
    return 0


def of_whole_lungs(findings: Findings, wavelets: bool = False) -> Features:
    """The `lung_features` of a scan. Raises `Refusal` for part of the lungs, or two voxel sizes."""
    if not findings.scan.whole_lungs:
        raise Refusal(Cause.NOT_WHOLE)
    if Limit.TWO_SPACINGS in findings.limits:
        raise Refusal(Cause.TWO_SPACINGS, name=findings.scan.series.files[0])
    return lung_features(findings.scan.slices, wavelets=wavelets)


def _table(scans: list[Path], out: Path, wavelets: bool) -> int:
    rows: list[dict[str, object]] = []
    for scan in tqdm(scans, unit="scan"):
        try:
            rows.append({"scan": str(scan), "notes": "", **of_whole_lungs(analyse(scan), wavelets)})
        except (Refusal, OSError) as error:
            tqdm.write(f"{scan}: {error}", file=sys.stderr)
            rows.append({"scan": str(scan), "notes": str(error)})
        columns = list(dict.fromkeys(name for row in rows for name in row))
        out.write_bytes(csv_bytes([columns, *(map(row.get, columns) for row in rows)]))
    return REFUSED if any(row["notes"] for row in rows) else 0


def _under_mask(options: argparse.Namespace) -> Features:
    (grid, image), (mask_grid, labels) = map(_load, options.paths)
    apart_mm = np.abs(grid.lps_from_upright_xyz - mask_grid.lps_from_upright_xyz).max()
    if image.shape != labels.shape or apart_mm > SAME_GRID_MM:
        raise Refusal(Cause.MASK_OFF_GRID)
    mask = np.nan_to_num(labels) != 0 if options.label is None else labels == options.label
    region = Region(image, mask, grid.spacing_mm_zyx, options.bin_width)
    features = core_features(region) if options.core else all_features(region)
    return with_wavelets(region, features) if options.wavelets else features


def _load(path: Path) -> tuple[Volume, NDArray[np.number]]:
    """A grid, and the values on it turned upright. A NIfTI file's may be in any unit."""
    with open_files(path) as files:
        if len(files) == 1 and files[0].kind is Kind.NIFTI:
            grid, values = load_values(files[0])
            return grid, grid.upright(values)
    with open_scan(path) as source:
        volume = source.candidates[0].load()
    if not isinstance(volume, Volume):
        raise Refusal(Cause.NOT_A_VOLUME, name=path.name)
    return volume, volume.upright(volume.hu)


def _width(text: str) -> float:
    width = float(text.replace(",", "."))
    if not 0 < width < np.inf:
        raise argparse.ArgumentTypeError("must be over 0")
    return width
