"""Find the tables in a spreadsheet. Every cell is either read, or named as not read."""

from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from backend.core.text import without_direction_controls
from backend.operations.importing.headings import LONGEST_HEADING, TABLES, column_headed
from inference.reading import tables
from inference.reading.tables import Grid, Row

MOST_ENTRIES, MOST_CELLS, MOST_UNREAD = 5000, 250_000, 100
# A row of headings needs one of these. Other headings, such as "team", can also be a cell's value.
SURE_HEADINGS = {"phone", "type", "time_zone", "role", "name", "bed", "takes_referrals"}

# Its `kind`, `where` it is in the file, and its cells by column
Entry = dict[str, str]


def entries_in(content: bytes) -> tuple[list[Entry], list[str]]:
    """The rows to import, and the names of what was not read. Raises `ValidationError`."""
    try:
        for sheets in tables.readings(content, MOST_CELLS):
            found = _Found()
            for title, grid in sheets.items():
                found.read_sheet(_short(title), grid)
            if found.entries:
                unread = list(found.unread)
                return found.entries, unread[:MOST_UNREAD] + ["…"] * (len(unread) > MOST_UNREAD)
            if found.has_headings:
                raise ValidationError(_("There are no rows under the headings."))
    except tables.LargeTableError:
        problem = _(
            "This file holds too much. Copy its tables to a new one, "
            "up to %(count)s rows at a time."
        )
        raise ValidationError(problem % {"count": MOST_ENTRIES}) from None
    except tables.UnreadableTableError:
        problem = _(
            "This file is damaged, or has a quotation mark that is never closed. "
            "Save it again as CSV or xlsx."
        )
        raise ValidationError(problem) from None
    raise ValidationError(_("No table with these headings was found. Save it as CSV or xlsx."))


@dataclass
class _Found:
    entries: list[Entry] = field(default_factory=list)
    unread: dict[str, None] = field(default_factory=dict)  # In order, each once
    has_headings: bool = False

    def read_sheet(self, title: str, grid: Grid) -> None:
        """One table may follow another, under headings of its own."""
        named = {number: names for number, row in grid.items() if (names := _as_headings(row))}
        if not named:
            self.unread |= dict.fromkeys([title] if grid else [])
            return
        self.has_headings = True
        rows_under: dict[int | None, list[int]] = {None: []}
        below = rows_under[None]
        for number in grid:
            if number in named:
                below = rows_under[number] = []
            else:
                below.append(number)
        for top, numbers in rows_under.items():
            count = 0 if top is None else len(numbers)
            while count and _is_title(grid, numbers[count - 1]):
                count -= 1
            if top is not None:
                rows = {f"{title} {number}".strip(): grid[number] for number in numbers[:count]}
                self._read_table(f"{title} {top}".strip(), grid[top], named[top], rows)
            for number in numbers[count:]:
                where, text = f"{title} {number}".strip(), _short(", ".join(grid[number].values()))
                self.unread[_("Row %(row)s (%(text)s)") % {"row": where, "text": text}] = None

    def _read_table(self, where: str, headings: Row, names: Row, rows: dict[str, Row]) -> None:
        kind, columns = _kind_and_columns(where, headings, names)
        read = set(columns.values())
        for place, row in rows.items():
            values = {name: _plain(row.get(at, "")) for name, at in columns.items()}
            self.entries.append(values | {"kind": kind, "where": place})
            for at in sorted(row.keys() - read - headings.keys()):
                words = _("Column %(column)s, which has no heading in row %(row)s")
                self.unread[words % {"column": at, "row": where}] = None
                read.add(at)
        self.unread |= dict.fromkeys(_short(headings[at]) for at in headings if at not in read)
        if len(self.entries) > MOST_ENTRIES:
            raise tables.LargeTableError


def _as_headings(row: Row) -> Row:
    """The columns that a row names, if it is one of headings."""
    names = {at: name for at, cell in row.items() if (name := column_headed(cell))}
    known = set(names.values())
    is_mostly_known = len(known) >= 3 or (len(known) == 2 and len(row) <= 4)
    return names if is_mostly_known and known & SURE_HEADINGS else {}


def _kind_and_columns(where: str, headings: Row, names: Row) -> tuple[str, dict[str, int]]:
    """Staff and beds also name a team, so theirs are the marks that are looked for first."""
    known = set(names.values())
    marked = (one for one in ("staff", "bed", "facility", "team") if known & {*TABLES[one].marks})
    kind = next(marked, "")
    if kind == "facility" and "facility" not in known:
        names = {at: "facility" if name == "name" else name for at, name in names.items()}
    if not kind or not set(TABLES[kind].needed) <= set(names.values()):
        problem = _("Row %(row)s lacks a heading that its table needs. Use those listed below.")
        unknown = _short(", ".join(cell for at, cell in headings.items() if at not in names))
        hint = _("Not understood: %(headings)s.") % {"headings": unknown} if unknown else ""
        raise ValidationError(f"{problem % {'row': where}} {hint}".strip())
    used = [(name, at) for at, name in names.items() if name in TABLES[kind].columns]
    if len(dict(used)) < len(used):
        raise ValidationError(_("Row %(row)s has two columns for one thing.") % {"row": where})
    return kind, dict(used)


def _is_title(grid: Grid, number: int) -> bool:
    """Whether a row is a title or a note. A row that can be imported has three cells or more."""
    return len(grid[number]) <= (1 if number - 1 in grid else 2)


def _plain(cell: str) -> str:
    return " ".join(without_direction_controls(cell).split())


def _short(text: str) -> str:
    return Truncator(_plain(text[: 2 * LONGEST_HEADING])).chars(LONGEST_HEADING)
