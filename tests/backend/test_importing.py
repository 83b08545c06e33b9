"""A network from a spreadsheet, and the invitations by which its staff come in."""

import html
import io
import re
from datetime import timedelta

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from backend.accounts.models import Facility, Membership, User
from backend.ward.models import Bed
from tests.backend.test_access import sign_in
from tests.backend.world import PASSWORD

TABLES = {
    "Centres": [
        ["Facility", "Time zone", "Phone", "Emergency number"],
        ["Río Sur", "europe/madrid", "555 0200", "112"],
    ],
    "Teams": [
        ["Facility", "Team", "Phone", "Takes referrals"],
        ["rio sur", "Lungs", "555 0201", ""],
        ["Río Sur", "Desk", "555 0202", "No"],
    ],
    "Beds": [
        ["Centro", "Equipo", "Cama", "Tipo"],
        ["Río Sur", "Lungs", "1-12", "Intensive care"],
        ["Río Sur", "Lungs", "11-2", "planta"],
    ],
    "Staff": [
        ["Username", "Name", "Role", "Facility", "Team", "Lead", "Grade"],
        ["nunez", "Dr Núñez, Ana (fictional)", "Care team", "Río Sur", "Lungs; Covid", "Sí", "5"],
        ["lead", "lead (fictional)", "team", "North", "Lungs", "", ""],
    ],
}


def as_text(tables=TABLES, separator=",", encoding="utf-8", above=""):
    rows = (row for table in tables.values() for row in (*table, []))
    lines = (separator.join(f'"{cell}"' for cell in row) for row in rows)
    return (above + "\r\n".join(lines)).encode(encoding)


def as_workbook():
    book = openpyxl.Workbook()
    for title, rows in reversed(TABLES.items()):
        sheet = book.create_sheet(title)
        for row in (["Our network"], [], *rows):
            sheet.append([int(cell) if cell.isdecimal() else cell for cell in row])
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def preview(world, content):
    return world.admin.api.post(
        "/api/v1/import/preview/", {"file": SimpleUploadedFile("a", content)}
    )


@pytest.mark.parametrize(
    "content",
    [
        as_text(),
        as_text(TABLES, ";", "cp1252", "Our network\n\n"),
        as_text(TABLES, "\t", "utf-16"),
        as_workbook(),
    ],
    ids=["plain", "Spanish Excel", "Unicode text", "workbook"],
)
def test_the_preview_changes_nothing_and_the_import_adds_each_thing_once(world, content):
    shown = preview(world, content).json()
    assert (shown["unread"], [line["is_new"] for line in shown["lines"]]) == (["Grade"], [True] * 7)
    assert Facility.objects.count() == 2

    (invited,) = world.admin.post("import/apply/", entries=shown["entries"])["invited"]
    assert (invited["name"], invited["role"]) == ("Dr Núñez, Ana (fictional)", "team")
    south = Facility.objects.get(name="Río Sur", time_zone="Europe/Madrid", emergency_number="112")
    assert set(south.team_set.values_list("name", "takes_referrals")) == {
        ("Lungs", True),
        ("Desk", False),
    }
    beds = Bed.objects.filter(team__facility=south).values_list("name", "kind")
    assert set(beds) == {("1-12", "intensive"), ("11-2", "ward")}
    members = Membership.objects.filter(user__username__in=("nunez", "lead"))
    assert set(members.values_list("user__username", "team__name", "is_lead")) == {
        *(("nunez", "Lungs", True), ("nunez", "Covid", True)),
        *(("lead", "Lungs", False), ("lead", "Covid", True)),
    }
    assert not any(
        line["is_new"] or line["problem"] for line in preview(world, content).json()["lines"]
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (["lead", "Someone else", "team", "North"], "lead is there already, with Name"),
        (["new", "New", "Surgeon", "North"], "“Surgeon” is not one of: Triage,"),
        (["new", "New", "patient", "North"], "“patient” is not one of"),
        (["new", "New", "triage", "Nowhere"], "none called “Nowhere”"),
        (["new", "New", "triage", ""], "Choose where they work."),
        (["new", "New", "team", "North", "Desk"], "or more than one"),
        (["new", "New", "admin", "", "Covid"], "Their role cannot join Covid."),
        (["new", "New", "team", "North", "Covid", "perhaps"], "neither yes nor no"),
        (["new one", "New", "team", "North"], "Username: Enter a valid username"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_imported(world, row, cause):
    shown = preview(world, as_text(TABLES | {"Staff": [*TABLES["Staff"], row]})).json()
    ((where, problem),) = (
        (one["where"], one["problem"]) for one in shown["lines"] if one["problem"]
    )
    assert (where, cause in problem) == ("15", True), problem
    assert (
        cause in world.admin.attempt("import/apply/", entries=shown["entries"]).json()["__all__"][0]
    )
    assert Facility.objects.count() == 2


def test_what_is_no_table_is_refused(world):
    for content in (b"%PDF-1.4", as_workbook()[:-30], bytes(range(256)), b"Name,Age\nAna,5"):
        assert "CSV or xlsx" in preview(world, content).json()["file"][0]
    for entries in ("x", [1], [{"kind": "team", "where": "1"}]):
        assert world.admin.attempt("import/apply/", entries=entries).status_code == 400


def test_the_pages_import_and_a_newcomer_takes_a_task_that_had_nobody(world):
    world.refer(sent_urgency="urgent")
    for person in (world.team, world.lead):
        world.admin.post(f"users/{person.user.pk}/remove/")
    rows = as_text(TABLES | {"Staff": TABLES["Staff"][:2]})
    shown = world.admin.submit("/import/preview/", file=SimpleUploadedFile("a.csv", rows)).text
    entries = html.unescape(re.search(r'name="entries" value="(.*?)"', shown)[1])
    assert "/accounts/invitation/" in world.admin.submit("/import/apply/", entries=entries).text
    assert world.tasks() == [("acknowledge_referral", "nunez")]


def choose_password(link):
    browser = Client()
    chosen = dict.fromkeys(("new_password1", "new_password2"), PASSWORD)
    page = browser.get(link, follow=True)
    return browser.post(page.request["PATH_INFO"], chosen).status_code == 302


def test_an_invitation_works_once_for_a_week_and_a_reset_voids_it(world):
    hired = world.admin.post("users/", username="new", name="New", role="admin")
    reset = f"users/{hired['id']}/reset/"
    assert world.admin.get(f"users/{hired['id']}/")["invitation"] == ""
    second = world.admin.post(reset)["invitation"]
    assert not choose_password(hired["invitation"])
    world.clock.shift(timedelta(days=8))
    assert not choose_password(second)

    third = world.admin.post(reset)["invitation"]
    assert [choose_password(third), choose_password(third)] == [True, False]
    assert "Network" in sign_in(Client(), username="new").text
    world.admin.post(reset)
    assert not User.objects.get(username="new").has_usable_password()


def test_a_large_staff_is_paged_and_can_be_searched(world):
    User.objects.bulk_create(
        User(username=f"u{n}", name=f"Fictional {n:03}", role="triage", facility=world.home)
        for n in range(120)
    )
    pages = [world.admin.page(f"/network/?page={number}") for number in (1, 2, 3)]
    assert [page.count("Fictional ") <= 50 for page in pages] == [True] * 3
    assert all(sum(f"@u{n} " in page for page in pages) == 1 for n in range(120))
    found = world.admin.page("/network/?q=119+fictional")
    assert "@u119 " in found
    assert "@u11 " not in found
