"""Time the comparison of two analysed scans against one analysis, in a process of its own."""

import argparse
import re
import subprocess
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

from export_models.follow_up.simulate import rescanned
from inference import analyse
from inference.follow_up import Study, compare
from inference.reading.opening import open_scan
from tests.benchmarks.analyse_speed import write_series
from tests.scans import as_nifti


def measure(*paths):
    warnings.filterwarnings("ignore", module="pydicom")
    studies, analysing = [], []
    for path in paths:
        began = time.perf_counter()
        findings = analyse(path)
        analysing.append(time.perf_counter() - began)
        studies.append(Study(findings.scan.slices, findings.result()))
    began = time.perf_counter()
    assert compare(*studies).pairs
    comparing = time.perf_counter() - began
    # Linux's own high-water mark, since getrusage would count the parent's memory too.
    megabytes = (
        int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6
    )
    print(
        f"compare: {comparing:.1f} s, {comparing / analysing[0]:.1f} times one analysis (target: 3)"
    )
    print(f"  peak memory, with both analyses: {megabytes:.0f} MB (target: under 2,000)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path, help="a folder that holds one DICOM series")
    parser.add_argument(
        "later", nargs="?", help="default: 250 slices of the scan, and a warped copy"
    )
    options = parser.parse_args()
    if options.later:
        return measure(options.scan, options.later)
    with TemporaryDirectory() as series, TemporaryDirectory() as folder:
        write_series(options.scan, Path(series))
        with open_scan(Path(series)) as source:
            warped = rescanned(source.candidates[0].load(), seed=0, bend_mm=5)
        as_nifti(warped).to_filename(later := Path(folder, "later.nii"))
        del warped
        return subprocess.check_call([sys.executable, "-m", __spec__.name, series, later])


if __name__ == "__main__":
    main()
