"""Read a table as a spreadsheet really saves it."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator
from itertools import islice

from charset_normalizer import from_bytes

MOST_BYTES, MOST_ROWS, MOST_COLUMNS, MOST_SHEETS = 20 * 1024**2, 20_000, 200, 50
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # What spreadsheets write, for Western languages

Grid = list[list[str]]


class UnreadableTableError(Exception):
    """It is neither CSV nor xlsx."""


class LargeTableError(Exception):
    """It is past one of the limits above."""


def readings(content: bytes) -> Iterator[dict[str, Grid]]:
    """Each way to read it: a workbook's sheets, or the text cut at one of the usual separators."""
    if len(content) > MOST_BYTES:
        raise LargeTableError
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            yield _sheets(io.BytesIO(content))
            return
        text = str(from_bytes(content, cp_isolation=ENCODINGS, threshold=1).best() or "")
        for separator in ",;\t|":
            lines = io.StringIO(text, newline="")
            yield {"": _grid(csv.reader(lines, delimiter=separator, skipinitialspace=True))}
    except (csv.Error, zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise UnreadableTableError from error


def key(text: str) -> str:
    """Without case, accents or spacing. A sign at the end counts: PCR+ is not PCR-."""
    letters = unicodedata.normalize("NFKD", text.strip().casefold())
    letters = re.sub(r"^(\d+)[.,]0+$", r"\1", letters)
    return "".join(re.findall(r"[^\W_]|\+|^-|-$", letters))


def _sheets(content: io.BytesIO) -> dict[str, Grid]:
    import openpyxl  # It would add a tenth to the start of every server and worker.

    if sum(member.file_size for member in zipfile.ZipFile(content).infolist()) > 5 * MOST_BYTES:
        raise LargeTableError
    sheets = openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets
    if len(sheets) > MOST_SHEETS:
        raise LargeTableError
    return {
        sheet.title: _grid(sheet.iter_rows(min_row=1, max_col=MOST_COLUMNS, values_only=True))
        for sheet in sheets
    }


def _grid(rows: Iterable[Iterable[object]]) -> Grid:
    grid = [["" if cell is None else str(cell) for cell in r] for r in islice(rows, MOST_ROWS + 1)]
    if len(grid) > MOST_ROWS and any(grid[-1]):
        raise LargeTableError
    return grid
