"""`lungline analyse`: scans in, folders of results out, with no database."""

import argparse
import sys
import warnings
from pathlib import Path

from inference import Findings, Refusal, analyse, write_outputs
from inference.codes.reasons import Choice
from inference.codes.refusals import REFUSED
from inference.result import Result, SeriesResult, emphysema_method_of
from inference.writing.outputs import RESULT, clear_outputs


def analyse_command(arguments: list[str]) -> int:
    """Returns the exit status: 0, or `REFUSED` if any scan has no result."""
    parser = argparse.ArgumentParser(
        "lungline analyse", description="Find the lungs and opacities on a chest CT, and stage it."
    )
    parser.add_argument(
        "scan",
        type=Path,
        nargs="+",
        help="DICOM folder or archive, NIfTI file, or folder of pictures",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
    parser.add_argument("--series", type=int, metavar="N", help="as numbered in an earlier result")
    options = parser.parse_args(arguments)
    if options.series is not None and len(options.scan) > 1:
        parser.error("--series is for one scan at a time")
    try:
        if len(options.scan) > 1:
            return _many(options.scan, options.out)
        return _one(options.scan[0], options.out, options.series)
    except (Refusal, OSError) as error:
        print(error, file=sys.stderr)
        return REFUSED


def _many(scans: list[Path], out: Path) -> int:
    from inference.cli.batch import SUMMARY, analyse_all

    failures = analyse_all(scans, out)
    print(f"{len(scans) - failures} of {len(scans)} analysed. Written to {out / SUMMARY}")
    return REFUSED if failures else 0


def _one(scan: Path, out: Path, series: int | None) -> int:
    # pydicom warns of each invalid UID or date, with its value. None of them affects the result.
    warnings.filterwarnings("ignore", module="pydicom")
    try:
        findings = analyse(scan, series=series)
    except Refusal:
        clear_outputs(out)
        raise
    write_outputs(findings, out)
    print(*summary(findings), f"Written to {out / RESULT}", sep="\n")
    return 0


def summary(findings: Findings) -> list[str]:
    """The lines that the command prints, in English."""
    result = findings.result()
    unseen = "" if result["effusion_ml"] else ", effusion"
    return [
        *findings.headlines(),
        *_lobe_lines(result),
        *_other_lines(result),
        *_series_lines(result["series"]),
        *(limit.sentence for limit in findings.limits),
        f"A draft for a clinician. Not looked for: embolism, masses, nodules{unseen}, the heart "
        "and the bones. A pneumothorax is not ruled out.",
    ]


def _lobe_lines(result: Result) -> list[str]:
    if result["severity_score"] is None or not result["lobes"]:
        return []
    scores = ", ".join(f"{name} {lobe['score']}" for name, lobe in result["lobes"].items())
    return [f"Severity score: {result['severity_score']} of 25 (estimated lobes: {scores})"]


def _other_lines(result: Result) -> list[str]:
    lines = []
    if (fluid := result["effusion_ml"]) and any(fluid.values()):
        lines.append(f"Pleural fluid: right {fluid['right']:.0f} mL, left {fluid['left']:.0f} mL")
    if (emphysema := result["emphysema_percent"]) is not None:
        method = emphysema_method_of(result).sentence
        lines.append(f"Emphysema: {emphysema:.1f}% of the lungs is under -950 HU. {method}.")
    if (air := result.get("free_air_ml")) and any(air.values()):
        lines.append(f"Free air: right {air['right']:.0f} mL, left {air['left']:.0f} mL")
    return lines


def _series_lines(series: SeriesResult) -> list[str]:
    if not series["others"]:
        return []
    names = [f"{s['number']} {s['description']!r}" for s in (series, *series["others"])]
    reason = Choice(series["reason_code"]).sentence
    day = f" of {series['acquired_at'][:10]}" if series["acquired_at"] else ""
    return [f"Series {names[0]}{day}: {reason} For --series: {', '.join(names[1:])}"]
