"""Read a site's table of scans and diagnoses."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from inference.reading.tables import (
    MOST_BYTES,
    MOST_CELLS,
    MOST_ROWS,
    Grid,
    LargeTableError,
    Row,
    UnreadableTableError,
    key,
    readings,
)

HEADINGS = {
    "scan": ("scan", "path", "file", "folder", "ct", "archivo", "carpeta", "ruta", "tc"),
    "diagnosis": ("diagnosis", "label", "class", "diagnostico", "etiqueta", "clase"),
    "patient": ("patient", "paciente"),
}
AFFIRMATIVE = ("1", "yes", "true", "positive", "si", "verdadero", "positivo", "covid", "covid19")


class BadTable(SystemExit):
    """Ends the command, with a message that says what is wrong with the cohort's table."""


@dataclass(frozen=True)
class Entry:
    scan: Path
    patient: str  # Empty if the table does not say
    is_positive: bool


def read_cohort(path: Path, positive: str | None = None) -> tuple[str, list[Entry]]:
    """The diagnosis to predict, and the scans. Their paths start from the table's own folder."""
    rows = _records(path)
    spellings = {key(row["diagnosis"]): row["diagnosis"] for row in reversed(rows.values())}
    wanted = [one for one in spellings if one in ([key(positive)] if positive else AFFIRMATIVE)]
    if len(wanted) != 1 or len(spellings) < 2 or (positive is None and len(spellings) > 2):
        found = ", ".join(sorted(spellings.values())[:20])
        raise BadTable(f"Name one diagnosis with --positive, and have others too. Found: {found}")
    entries, counts = [], Counter[Path]()
    for number, row in rows.items():
        scan = (path.parent / row["scan"].replace("\\", "/")).resolve()
        counts[scan] += 1
        if counts[scan] > 1 or not scan.exists():
            fault = "is listed twice" if scan.exists() else "does not exist"
            raise BadTable(f"Row {number}: {row['scan']} {fault}.")
        patient = row.get("patient", "").casefold()
        entries.append(Entry(scan, patient, key(row["diagnosis"]) in wanted))
    return spellings[wanted[0]], entries


def _records(path: Path) -> dict[int, dict[str, str]]:
    """The rows under the first header that can be found, by their numbers in the spreadsheet."""
    for grid in _grids(path):
        for at, cells in grid.items():
            columns = _columns(cells)
            if not {"scan", "diagnosis"} <= columns.keys():
                continue
            rows = {
                number: {name: row.get(c, "").strip() for name, c in columns.items()}
                for number, row in grid.items()
                if number > at
            }
            for number, row in rows.items():
                if missing := [name for name in ("scan", "diagnosis") if not row[name]]:
                    raise BadTable(f"Row {number} has no {missing[0]}.")
            return rows
    raise BadTable(f"{path} has no row with the headings scan and diagnosis.")


def _columns(cells: Row) -> dict[str, int]:
    """By a heading's first word, so "Scan folder" and "Patient ID" are understood."""
    firsts = {n: key(re.split(r"[\s_]", cell.strip())[0]) for n, cell in cells.items()}
    found = {
        name: [n for n, first in firsts.items() if first in words]
        for name, words in HEADINGS.items()
    }
    if found["scan"] and found["diagnosis"]:
        for name, ns in found.items():
            found[name] = [n for n in ns if key(cells[n]) == name] or ns
            if len(found[name]) > 1:
                raise BadTable(
                    f"Both {cells[ns[0]]} and {cells[ns[1]]} could be the {name}. Name it so."
                )
    return {name: ns[0] for name, ns in found.items() if ns}


def _grids(path: Path) -> Iterator[Grid]:
    try:
        with path.open("rb") as file:
            for sheets in readings(file.read(MOST_BYTES + 1)):
                yield from sheets.values()
    except LargeTableError:
        limits = f"{MOST_ROWS:,} rows, {MOST_CELLS:,} cells and {MOST_BYTES // 1024**2} MB"
        raise BadTable(f"A table may have {limits}.") from None
    except (UnreadableTableError, OSError) as error:
        raise BadTable(f"{path} cannot be read. Save it as CSV or xlsx.") from error
