"""Read a table as a spreadsheet really saves it."""

import csv
import io
import json
import re
import subprocess
import sys
import unicodedata
from collections.abc import Iterator

from charset_normalizer import from_bytes

from inference.reading import workbooks

MOST_BYTES, MOST_ROWS, MOST_CELLS = 20 * 1024**2, 20_000, 1_000_000
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # What spreadsheets write, for Western languages
SEPARATORS = ",;\t|"

Row = dict[int, str]  # The cells that show something, by column
Grid = dict[int, Row]  # The rows that have any, in order. Both count from 1.


class UnreadableTableError(Exception):
    """It is neither CSV nor xlsx, or it is damaged."""


class LargeTableError(Exception):
    """It is past one of the limits, here or in `workbooks`."""


def readings(content: bytes, most_cells: int = MOST_CELLS) -> Iterator[dict[str, Grid]]:
    """Each way to read a file, as grids by sheet name: a workbook once, and text once a separator.

    No reading leaves out a row, and `most_cells` bounds their time and memory. Raises
    `LargeTableError` or `UnreadableTableError`.
    """
    if len(content) > MOST_BYTES:
        raise LargeTableError
    is_workbook = content.startswith(b"PK\x03\x04")
    for sheets in [_sheets(content, most_cells)] if is_workbook else _texts(content, most_cells):
        if any(len(grid) > MOST_ROWS for grid in sheets.values()):
            raise LargeTableError
        yield sheets


def key(text: str) -> str:
    """Text for matching, without case, accents or spacing. A sign counts: PCR+ is not PCR-."""
    letters = unicodedata.normalize("NFKD", text.strip().casefold())
    letters = re.sub(r"^(\d+)[.,]0+$", r"\1", letters)
    return "".join(re.findall(r"[^\W_]|\+|^-|-$", letters))


def _sheets(content: bytes, most_cells: int) -> dict[str, Grid]:
    command = [sys.executable, "-P", workbooks.__file__, str(most_cells)]
    done = subprocess.run(command, input=content, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    if done.returncode == workbooks.TOO_LARGE or done.returncode < 0:  # Killed at its cap
        raise LargeTableError
    if done.returncode:
        raise UnreadableTableError
    return {
        title: {
            int(number): {int(column): text for column, text in rows[number].items()}
            for number in sorted(rows, key=int)
        }
        for title, rows in json.loads(done.stdout).items()
    }


def _texts(content: bytes, most_cells: int) -> Iterator[dict[str, Grid]]:
    text = str(from_bytes(content, cp_isolation=ENCODINGS, threshold=1).best() or "")
    if max(map(text.count, SEPARATORS + "\r\n")) > most_cells:
        raise LargeTableError
    is_damaged = False
    for separator in SEPARATORS:
        try:
            yield {"": _cut(text, separator)}
        except csv.Error:
            is_damaged = True
    if is_damaged:
        raise UnreadableTableError


def _cut(text: str, separator: str) -> Grid:
    lines, grid = io.StringIO(text + "\r\n\r\n", newline=""), Grid()
    cells: list[str] = []
    for number, cells in enumerate(
        csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    ):
        if row := {column: cell for column, cell in enumerate(cells, 1) if cell.strip()}:
            grid[number] = row
        if len(grid) > MOST_ROWS:
            raise LargeTableError
    if cells:  # The last row is the empty one added above, unless an open quotation swallowed it.
        raise csv.Error("A quotation mark is never closed.")
    return grid
