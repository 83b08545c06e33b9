"""A program that reads what a workbook's cells show: `workbooks.py MOST_CELLS < XLSX > JSON`.

A few kilobytes of xlsx can unfold into gigabytes, so it caps its own memory and processor time.
It imports nothing of ours, which keeps its start quick.
"""

import io
import json
import operator
import re
import resource
import sys
import zipfile
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

MOST_SHEETS, MOST_UNPACKED_BYTES, MOST_MEMORY_BYTES = 50, 100 * 1024**2, 400 * 1024**2
CHARACTERS_PER_CELL = 20  # On average. One long text can stand in any number of cells.
CELLS_PER_SECOND = 25_000  # A few times slower than an honest file is read
TOO_LARGE = 3  # The exit status

# The parts of a number format: quoted text, an escape, a bracket, or any one character.
FORMAT_PART = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|General|.', re.DOTALL | re.IGNORECASE)
CONDITION = re.compile(r"\[(<=|>=|<|>|=)(\d+)\]")
COMPARISONS = {
    "<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt, "=": operator.eq,
}  # fmt: skip
DIGITS = ("0", "#", "?")


def sheets_in(content: bytes, most_cells: int) -> dict[str, dict[int, dict[int, str]]]:
    """The cells that show something, by sheet, row and column. These count from 1.

    Raises `MemoryError` past a limit, and whatever openpyxl does for a damaged file.
    """
    from openpyxl.reader.excel import ExcelReader  # It would slow the start of every server.

    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    if sum(member.file_size for member in members) > MOST_UNPACKED_BYTES:
        raise MemoryError
    reader: Any = ExcelReader(io.BytesIO(content), read_only=True, keep_links=False)
    reader.read()
    if len(reader.parser.sheets) > MOST_SHEETS:
        raise MemoryError
    if len(reader.parser.sheets) != len(set(reader.wb.sheetnames)):
        raise ValueError("A sheet is missing, or two have one name.")
    allowance = _Allowance(most_cells)
    return {sheet.title: _rows_of(sheet, allowance) for sheet in reader.wb.worksheets}


class _Allowance:
    """What is left of the limits, over all the sheets."""

    def __init__(self, cells: int) -> None:
        self.cells, self.characters = cells, cells * CHARACTERS_PER_CELL

    def counted(self, text: str) -> str:
        """Count one cell, and give back its text. Raises `MemoryError` past a limit."""
        self.cells, self.characters = self.cells - 1, self.characters - len(text)
        if min(self.cells, self.characters) < 0:
            raise MemoryError
        return text


def _rows_of(sheet: Any, allowance: _Allowance) -> dict[int, dict[int, str]]:
    """One sheet's cells, read with openpyxl's parser.

    `iter_rows` trusts the size that a sheet declares, makes up every empty cell, and skips rows
    that are stored out of order.
    """
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import WorkSheetParser

    book, rows = sheet.parent, dict[int, dict[int, str]]()
    with sheet._get_source() as source:
        parser: Any = WorkSheetParser(
            source, sheet._shared_strings, True, book.epoch, book._date_formats
        )
        for _number, cells in parser.parse():
            for cell in (one for one in cells if one["value"] is not None):
                text = shown(cell["value"], ReadOnlyCell(sheet, **cell).number_format)
                if text.strip():
                    rows.setdefault(cell["row"], {})[cell["column"]] = allowance.counted(text)
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
        if text := rows.get(merged.min_row, {}).get(merged.min_col, ""):
            for number in range(merged.min_row + 1, merged.max_row + 1):
                if number in rows:  # A cell that is merged downwards is copied to each of its rows.
                    rows[number][merged.min_col] = allowance.counted(text)
    return rows


def shown(value: object, number_format: str) -> str:
    """A number as its format shows it, so 0 under `000` is "000". A date is in ISO form.

    A percentage, fraction or exponent is given as "#NUM!" and the bare number, not guessed at.
    """
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value).replace("_x000D_", "")  # How a carriage return is stored
    general = f"{value:.15g}".upper()
    parts = [part for part in _section(number_format, value) if _literal(part)]
    if value < 0 or not parts:
        return general
    places = [at for at, part in enumerate(parts) if part in DIGITS]
    if not places:
        return "".join(general if p.lower() in ("general", "@") else _literal(p) for p in parts)
    if {"%", "/", "E", "e"} & set(parts) or "," in parts[places[-1] :] or "E" in general:
        return f"#NUM! {general}"
    point = parts.index(".") if "." in parts else len(parts)
    decimals = [at for at in places if at > point]
    rounded = Decimal(general).scaleb(len(decimals)).to_integral_value(ROUND_HALF_UP)
    digits = str(int(rounded)).zfill(len(decimals) + 1)
    whole, fraction = digits[: len(digits) - len(decimals)], digits[len(digits) - len(decimals) :]
    whole = f"{int(whole):,}" if "," in parts else whole
    return _filled(parts[:point], whole.lstrip("0")) + _filled(
        parts[point:][::-1], fraction.rstrip("0")[::-1], is_mirrored=True
    )


def _section(number_format: str, value: float) -> list[str]:
    """The parts of the one section of a format that applies to this number."""
    sections: list[list[str]] = [[]]
    for part in FORMAT_PART.findall(number_format[:255]):
        if part == ";":
            sections.append([])
        else:
            sections[-1].append(part)
    if not CONDITION.search(number_format):
        return sections[2] if value == 0 and len(sections) > 2 else sections[0]
    for parts in sections:
        conditions = filter(None, map(CONDITION.fullmatch, parts))
        if all(COMPARISONS[one[1]](value, int(one[2])) for one in conditions):
            return parts
    return []


def _filled(parts: list[str], digits: str, *, is_mirrored: bool = False) -> str:
    """Put digits in their places, from the last. The first place takes all that are left."""
    places, written = sum(part in DIGITS for part in parts), list[str]()
    for part in reversed(parts):
        if part in DIGITS:
            places -= 1
            digits, taken = (digits[:-1], digits[-1:]) if places else ("", digits)
            written.append(taken or ("0" if part == "0" else ""))
        elif part != ",":
            written.append(_literal(part))
    return "".join(written if is_mirrored else reversed(written))


def _literal(part: str) -> str:
    """Padding, colours and conditions show nothing."""
    if part[0] in "_*[":
        return ""
    return part[1:] if part[0] == "\\" else part.strip('"')


def main(most_cells: int) -> None:
    seconds = max(1, most_cells // CELLS_PER_SECOND)
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY_BYTES, MOST_MEMORY_BYTES))
    sys.modules["numpy"] = None  # type: ignore[assignment]  # Stops openpyxl from loading it.
    try:
        sys.stdout.write(json.dumps(sheets_in(sys.stdin.buffer.read(), most_cells)))
    except MemoryError:
        sys.exit(TOO_LARGE)


if __name__ == "__main__":
    main(int(sys.argv[1]))
