"""Reading a spreadsheet: what its cells show, with no row lost, and with a bound on the work."""

import re
import subprocess
import sys
from datetime import date

import openpyxl
import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from backend.operations.importing.sheets import entries_in
from inference.reading import workbooks
from inference.reading.workbooks import shown
from tests.spreadsheets import SHEET, TABLES, as_text, part_of, saved, with_parts, workbook_of

TEAMS = saved(workbook_of({"Teams": TABLES["Teams"]}))
PHONE = r"[<=9999999]###\-####;\(###\)\ ###\-####"  # Excel's own


def refusal(content):
    with pytest.raises(ValidationError) as raised:
        entries_in(content)
    return raised.value.messages[0]


def edited(old, new):
    sheet, changes = re.subn(old, new, part_of(TEAMS))
    assert changes
    return with_parts(TEAMS, {SHEET: sheet})


def test_a_number_is_read_as_its_format_shows_it():
    for value, number_format, text in (
        (0, "000", "000"),
        (255501234, "0000000000", "0255501234"),
        (255501234, r"\(00\)\ 0000\ 0000", "(02) 5550 1234"),
        (199001234, '0#" "##" "##" "##" "##', "01 99 00 12 34"),
        (34555020000, '"+"0', "+34555020000"),
        (5550100, PHONE, "555-0100"),
        (2025550100, PHONE, "(202) 555-0100"),
        (7, '"Bed "General', "Bed 7"),
        (112.0, "General", "112"),
        (112, "@", "112"),
        (1.1, "0.00", "1.10"),
        (1.05, "0.0#", "1.05"),
        (2.5, "0_);[Red](0)", "3"),
        (1234, "#,##0", "1,234"),
        (0, '0;-0;"none"', "none"),
        (0.5, "0%", "#NUM! 0.5"),
    ):
        assert shown(value, number_format) == text, number_format


@given(st.integers(0, 10**14), st.text("0# -", min_size=1, max_size=16))
def test_a_mask_adds_only_leading_zeros_to_a_whole_number(number, mask):
    assert int(re.sub(r"\D", "", shown(number, mask + "0"))) == number


def test_a_workbooks_formats_dates_and_merged_cells_are_read():
    book = workbook_of({name: TABLES[name] for name in ("Centres", "Beds")})
    for place, value, number_format in (("C2", 255501234, "0" * 10), ("D2", 0, "000")):
        cell = book["Centres"][place]
        cell.value, cell.number_format = value, number_format
    book["Beds"].merge_cells("A2:A3")
    book["Beds"]["C2"] = date(2026, 12, 1)
    first, second, facility = entries_in(saved(book))[0]
    assert (facility["phone"], facility["emergency_number"]) == ("0255501234", "000")
    assert (first["bed"], second["facility"]) == ("2026-12-01 00:00:00", "Río Sur")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (rb'<dimension ref="[^"]*"', b'<dimension ref="A1:B2"'),
        (rb'r="([A-D]?)3"', rb'r="\g<1>1000000"'),
        (rb'(<row r="2".*?</row>)(<row r="3".*?</row>)', rb"\2\1"),
    ],
    ids=["size declared wrongly", "far down", "out of order"],
)
def test_every_row_of_a_sheet_is_read(old, new):
    assert [entry["team"] for entry in entries_in(edited(old, new))[0]] == ["Lungs", "Desk"]


def test_what_is_not_read_is_named():
    rows = [
        ["Who", "Post", "Where"],
        ["Ana", "Nurse", "North"],
        [],
        [*TABLES["Teams"][0], "E-mail"],
        [*TABLES["Teams"][1], "a@north.example", "stray"],
        ["Our beds"],
        *TABLES["Beds"],
        *[[]] * 30_000,
        ["Río Sur", "Lungs", "far", "ward"],
        [],
        ["Updated", "March"],
    ]
    entries, unread = entries_in(as_text({"": rows}))
    assert [entry["where"] for entry in entries] == ["5", "8", "9", "30010"]
    assert unread == [
        *("Row 1 (Who, Post, Where)", "Row 2 (Ana, Nurse, North)"),
        *("Column 6, which has no heading in row 4", "E-mail"),
        *("Row 6 (Our beds)", "Row 30012 (Updated, March)"),
    ]


def test_a_table_that_lacks_a_heading_is_refused_wherever_it_is():
    for title, (headings, *rows) in TABLES.items():
        needed = range(3) if title in ("Staff", "Teams") else range(title == "Beds", 4)
        for at in needed:
            changed = [*headings[:at], "Mystery", *headings[at + 1 :]]
            assert "understood: Mystery" in refusal(as_text(TABLES | {title: [changed, *rows]}))


def test_a_damaged_file_is_refused():
    for content in (
        edited(rb"</sheetData>.*", b""),
        edited(rb'<c r="A2"', b'<c s="99" r="A2"'),
        with_parts(TEAMS, {SHEET: None}),
        with_parts(TEAMS, {"xl/workbook.xml": b"<a/>"})[:900],
        b'Facility,Team,Phone,Notes\nNorth,A,1,"open\nNorth,B,2,\n',
    ):
        assert "damaged" in refusal(content)


CAPPED = """
import resource, sys, time
import django
django.setup()
from django.core.exceptions import ValidationError
from backend.operations.importing.sheets import entries_in

used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (max(used + 150 * 2**20, int(sys.argv[1])),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 20,) * 2)
for path in sys.argv[2:]:
    try:
        entries_in(open(path, "rb").read())
    except ValidationError as error:
        print(error.messages[0])
"""


@pytest.mark.any_database
@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_a_small_file_that_unfolds_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    sparse, repeated = openpyxl.Workbook(), workbook_of({"One": [["x" * 30_000]]})
    for _ in range(49):
        sparse.create_sheet().cell(20_000, 200, "x")
    repeated.active.merge_cells("A1:A2000")
    for number in range(1, 2001):
        repeated.active.cell(number, 2, "x")
    files = {
        saved(sparse): "No table",
        (b"(" * 100_000 + b"\n") * 10: "No table",
        b"ab," * 2_500_000: "too much",
        b"\n" * 8_000_000: "too much",
        as_text({"": TABLES["Teams"] + TABLES["Teams"][1:] * 2500}): "too much",
        saved(repeated): "too much",
        with_parts(TEAMS, {"padding": bytes(101 * 2**20)}): "too much",
        edited(rb'<row r="3">', b'<row r="3">' + b'<c r="A3"/>' * 3_000_000): "too much",
    }
    paths = [tmp_path / str(number) for number in range(len(files))]
    for path, content in zip(paths, files, strict=True):
        path.write_bytes(content)
    command = [sys.executable, "-c", CAPPED, str(workbooks.MOST_MEMORY_BYTES), *paths]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for cause, said in zip(files.values(), done.stdout.splitlines(), strict=True):
        assert cause in said
