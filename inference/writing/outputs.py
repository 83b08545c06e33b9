"""Write findings to a folder."""

import json
from functools import partial
from operator import call
from pathlib import Path

from inference.findings import MASKS, Examined, Findings
from inference.parallel import parallel_map
from inference.writing.mask_files import write_mask
from inference.writing.overview import overview_png
from inference.writing.rendering import png

RESULT = "result.json"
OVERVIEW = "overview.png"


def write_outputs(findings: Findings, folder: Path) -> None:
    """Write the masks, an overview and, last of all, `result.json`, in place of an earlier result.

    A volume's masks are NIfTI files on its own grid, and pictures' masks are PNG files.
    """
    folder.mkdir(parents=True, exist_ok=True)
    clear_outputs(folder)
    jobs = [partial(_write_mask, findings.scan, name, folder) for name in findings.mask_names]
    list(parallel_map(call, [partial(_write_overview, findings, folder), *jobs]))
    (folder / RESULT).write_text(json.dumps(findings.as_json(), indent=2), encoding="utf-8")


def clear_outputs(folder: Path) -> None:
    """Remove an earlier result, so that none of it can pass for this scan's.

    Nothing is removed from a folder that has no `result.json` of Lungline's.
    """
    if not _is_our_result(folder / RESULT):
        return
    for mask in MASKS:
        for pattern in (f"{mask}.nii.gz", f"{mask}.png", f"{mask}-[0-9][0-9][0-9][0-9].png"):
            for stale in folder.glob(pattern):
                stale.unlink()
    (folder / OVERVIEW).unlink(missing_ok=True)
    (folder / RESULT).unlink()


def _is_our_result(path: Path) -> bool:
    try:
        return {"format", "whole_lungs", "series"} <= json.loads(path.read_bytes()).keys()
    except (OSError, ValueError, AttributeError):
        return False


def _write_overview(findings: Findings, folder: Path) -> None:
    (folder / OVERVIEW).write_bytes(overview_png(findings))


def _write_mask(scan: Examined, name: str, folder: Path) -> None:
    masks = scan.masks(name)
    if scan.volume is None:
        for number, mask in enumerate(masks, 1):
            suffix = f"-{number:04}" if len(masks) > 1 else ""
            (folder / f"{name}{suffix}.png").write_bytes(png(scan.picture_turn.undo(mask)))
        return
    with (folder / f"{name}.nii.gz").open("wb") as file:
        write_mask(scan, masks, file)
