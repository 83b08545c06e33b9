"""Analyse many scans, each in a process of its own, so that not even a crash stops the rest."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from inference.codes.refusals import REFUSED
from inference.writing.outputs import RESULT, clear_outputs
from inference.writing.tables import csv_bytes

SUMMARY = "summary.csv"
MOST_SECONDS = 600  # For one scan
MEASURES = (
    *("input", "whole_lungs", "stage", "severity_score"),
    *("opacity_percent", "ggo_percent", "consolidation_percent", "lung_ml"),
)
COLUMNS = ("scan", "folder", "outcome", *MEASURES, "notes")


def analyse_all(scans: list[Path], out: Path) -> int:
    """Write each scan's result in a folder under `out`. Returns how many scans have no result.

    `summary.csv` is written again after each scan, so a run that is stopped leaves its rows.
    """
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for scan, name in zip(tqdm(scans, unit="scan"), _folder_names(scans), strict=True):
        row = {"scan": str(scan), "folder": name} | _outcome(scan, out / name)
        if row["outcome"] != "analysed":
            tqdm.write(f"{scan}: {row['notes']}", file=sys.stderr)
        rows.append(row)
        (out / SUMMARY).write_bytes(csv_bytes([COLUMNS, *(map(r.get, COLUMNS) for r in rows)]))
    return sum(row["outcome"] != "analysed" for row in rows)


def _outcome(scan: Path, folder: Path) -> dict[str, Any]:
    clear_outputs(folder)
    command = [sys.executable, "-P", "-m", "inference", f"--out={folder}", "--", str(scan)]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=MOST_SECONDS)
    except subprocess.TimeoutExpired:
        return {"outcome": "failed", "notes": "The analysis ran too long and was stopped."}
    if done.returncode == REFUSED:
        return {"outcome": "refused", "notes": done.stderr.strip()}
    if done.returncode:
        return {"outcome": "failed", "notes": "The analysis crashed. Run it alone to see why."}
    result = json.loads((folder / RESULT).read_text(encoding="utf-8"))
    measures = {name: result[name] for name in MEASURES}
    return measures | {"outcome": "analysed", "notes": " ".join(result["limits"])}


def _folder_names(scans: list[Path]) -> Iterator[str]:
    """Each scan's own name, with a number if that is taken in any letter case."""
    taken = {SUMMARY}
    for scan in scans:
        name = stem = scan.resolve().name.removesuffix(".gz").removesuffix(".nii") or "scan"
        number = 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem}-{number}"
        taken.add(name.casefold())
        yield name
