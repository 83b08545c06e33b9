"""`lungline compare`: two scans, with no database."""

import argparse
import json
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from inference import Findings, Refusal, analyse
from inference.codes.refusals import REFUSED, Cause
from inference.follow_up.change import Change, Study, compare
from inference.reading.identity import only_patient
from inference.writing.rendering import (
    OVERVIEW_ROWS,
    OVERVIEW_TILE_PX,
    Rgb,
    fitted,
    original,
    png,
    sheet,
)

CHANGE, HEAT_MAP = "change.json", "heat-map.png"


def compare_command(arguments: list[str]) -> int:
    """Returns the exit status: 0 for any verdict, or `REFUSED` if there is none."""
    parser = argparse.ArgumentParser(
        "lungline compare", description="Say what changed between two chest CTs of one patient."
    )
    parser.add_argument("earlier", type=Path, help="DICOM folder or archive, or NIfTI file")
    parser.add_argument("later", type=Path)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
    options = parser.parse_args(arguments)
    warnings.filterwarnings("ignore", module="pydicom")
    try:
        if (options.out / CHANGE).exists():  # An earlier result must not pass for this one.
            (options.out / HEAT_MAP).unlink(missing_ok=True)
            (options.out / CHANGE).unlink()
        earlier, later = _studies(options.earlier, options.later)
        change = compare(earlier, later)
        options.out.mkdir(parents=True, exist_ok=True)
        if change.subtraction:
            (options.out / HEAT_MAP).write_bytes(png(_overview(earlier, later, change)))
        (options.out / CHANGE).write_text(json.dumps(change.as_json(), indent=2), encoding="utf-8")
    except (Refusal, OSError) as error:
        print(error, file=sys.stderr)
        return REFUSED
    print(*_summary(change), f"Written to {options.out / CHANGE}", sep="\n")
    return 0


def _studies(*paths: Path) -> list[Study]:
    studies, people, times = [], [], []
    for path in paths:
        findings: Findings = analyse(path)
        studies.append(Study(findings.scan.slices, findings.result()))
        people.append(findings.identity)
        times.append(findings.scan.series.acquired_at)
    only_patient([replace(person, name="") for person in people])  # Names change between visits.
    if not all(time and time.tzinfo for time in times):  # Then compare the clock times alone.
        times = [time and time.replace(tzinfo=None) for time in times]
    if times[0] and times[1] and times[0] > times[1]:
        raise Refusal(Cause.WRONG_ORDER)
    return studies


def _overview(earlier: Study, later: Study, change: Change) -> Rgb:
    """From the top down, the slices that changed most: earlier, later and the heat map."""
    assert change.subtraction is not None
    amounts = np.abs(change.subtraction.hu).sum((1, 2))
    with_lung = [z for z, plane in enumerate(later.slices) if plane.lungs.any()][::-1]
    rows = []
    for band in np.array_split(with_lung, min(OVERVIEW_ROWS, len(with_lung))):
        z = int(band[amounts[band].argmax()])
        then, now = earlier.slices[change.earlier_slices[z]], later.slices[z]
        tiles = [(original(then), then), (original(now), now)]
        tiles.append((change.subtraction.heat_map(z, now), now))
        rows.append([fitted(image, plane, OVERVIEW_TILE_PX) for image, plane in tiles])
    return sheet(rows)


def _summary(change: Change) -> list[str]:
    lines = [f"Verdict: {change.verdict}"]
    if change.change_ml:
        lines.append(
            f"Opacity: {change.change_ml['opacity']:+.0f} mL, of which consolidation "
            f"{change.change_ml['consolidation']:+.0f} mL (no clear change: ±{change.band_ml:.0f})"
        )
    return [*lines, *(limit.sentence for limit in change.limits), "A draft for a clinician."]
