"""A network from a spreadsheet, and the invitations by which its staff come in."""

import html
import io
import re
from datetime import timedelta
from importlib import import_module

import openpyxl
import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client

from backend.accounts.models import Facility, Membership, User
from backend.audit.models import AuditEntry
from backend.core import names
from backend.operations.importing.plan import Plan
from backend.ward.models import Bed
from tests.backend.factories import PASSWORD, BedFactory, FacilityFactory
from tests.backend.test_access import sign_in
from tests.spreadsheets import TABLES, as_text, saved, workbook_of

TEMPLATE = "/import/template.xlsx"
STAFF = ["Username", "Name", "Role", "Facility", "E-mail", "Team", "Lead", "On call"]
NEW, LEAD = ["new", "New", "team", "North"], ["lead", "lead (fictional)", "team", "North"]


def preview(world, content):
    return world.admin.api.post(
        "/api/v1/import/preview/", {"file": SimpleUploadedFile("a", content)}
    )


@pytest.mark.parametrize(
    "content",
    [
        as_text(),
        as_text(TABLES, ";", "cp1252", "\n\n"),
        as_text(TABLES, "\t", "utf-16"),
        saved(workbook_of()),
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
        (["new", "New", "team", "North", "Nowhere"], "Team: there is none called"),
        (["new", "New", "team", "North", "Other"], "write “Other (Home)”"),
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


def problems(world, *rows):
    shown = preview(world, as_text({"": rows})).json()
    return " ".join(line["problem"] for line in shown["lines"])


def test_a_row_that_says_what_would_not_be_saved_is_a_problem(world):
    facility, team = TABLES["Centres"][0], TABLES["Teams"][0]
    for cause, *rows in (
        ("there already, with On call: No", STAFF, [*LEAD, "", "Covid", "", "yes"]),
        ("there already, with Team lead: Yes", STAFF, [*LEAD, "", "Covid", "no"]),
        ("there already, with E-mail", STAFF, [*LEAD, "lead@north.example"]),
        ("in row 2, with E-mail", STAFF, [*NEW, "a.b@north.example"], [*NEW, "ab@north.example"]),
        ("in row 2, with Team lead", STAFF, [*NEW, "", "Covid"], [*NEW, "", "Covid", "✓"]),
        ("Name the team", STAFF, [*NEW, "", "", "yes"]),
        ("neither yes nor no", STAFF, [*NEW, "", "Covid", "?"]),
        ("Emergency number: 112", facility, ["North", "Europe/Oslo", "555 0100", "113"]),
        ("Phone number: 555 0102", team, ["North", "Covid", "555 0199"]),
        ("North has no team", TABLES["Beds"][0], ["North", "Other", "1", "ward"]),
    ):
        assert cause in problems(world, *rows)
    beds = as_text({"": [TABLES["Beds"][0], ["", "Other", "1", "ward"]]})
    assert [line["problem"] for line in preview(world, beds).json()["lines"]] == [""]
    (line,) = preview(world, as_text({"": [STAFF, [*LEAD, "", "Covid"]]})).json()["lines"]
    assert line["what"].endswith("Covid (Team lead)")


def test_what_a_spreadsheet_has_spoiled_is_not_stored(world):
    for phone in ("4.47701E+11", "4,47701E+11", "#NAME?", "#¿NOMBRE?", "#N/A", "########", "-555"):
        assert "as text" in problems(world, TABLES["Teams"][0], ["North", "New", phone]), phone
    assert "as text" in problems(world, TABLES["Centres"][0], ["South", "UTC", "555 0100", "0"])
    bed = ["North", "Covid", "2026-12-01 00:00:00", "ward"]
    assert "as text" in problems(world, TABLES["Beds"][0], bed)


def test_the_template_is_filled_in_and_imported_in_either_language(world):
    for language, title in (("en", "Facilities"), ("es", "Centros")):
        world.admin.browser.cookies["django_language"] = language
        world.admin.user.update(language=language)
        book = openpyxl.load_workbook(io.BytesIO(world.admin.browser.get(TEMPLATE).content))
        rows = (
            [language, "UTC", "0255501234", "000", "ISSUER"],
            [language, "Lungs", "+61 2 5550 1234", "No"],
            ["Lungs", "1-12", "ward", language],
            [language, "New", "team", language, "new@south.example", "Lungs", "Sí", "No", "No"],
        )
        for sheet, row in zip(book, rows, strict=True):
            assert {column.number_format for column in sheet.column_dimensions.values()} == {"@"}
            sheet.append(row)
        shown = preview(world, saved(book)).json()
        assert (book.sheetnames[0], shown["unread"]) == (title, [])
        world.admin.post("import/apply/", entries=shown["entries"])
        member = Membership.objects.get(user__username=language, is_lead=True, on_call=False)
        assert (member.team.facility.emergency_number, member.team.beds.get().name) == (
            "000",
            "1-12",
        )


def test_a_link_that_goes_by_e_mail_is_never_listed(world, settings):
    settings.EMAIL_HOST, settings.PUBLIC_URL = "mail.example", "https://lungline.example"
    world.admin.post("users/", username="mailed", name="A", role="admin", email="a@north.example")
    world.admin.post("users/", username="handed", name="B", role="admin")
    page = world.admin.page("/invitations/")
    assert len(set(re.findall(r"/accounts/invitation/[^/]+/", page))) == 1
    assert "@handed" in page


@pytest.mark.parametrize("is_race", [False, True])
def test_no_second_bed_or_facility_gets_a_name(world, monkeypatch, is_race):
    if is_race:  # The check sees no rival, as when the rival has yet to commit.
        monkeypatch.setattr(names, "name_key", lambda _name: object())
    other = BedFactory(team=world.covid, name="W2", kind="ward")
    facility = {"name": "NORTH", "time_zone": "UTC", "phone": "1", "emergency_number": "112"}
    bed = {"name": "w1", "kind": "ward"}
    for path, fields, cause in (
        ("facilities/", facility, "Another facility has this name"),
        (f"facilities/{world.home.pk}/edit/", facility | {"version": 1}, "Another facility"),
        (f"teams/{world.covid.pk}/beds/", bed, "already has a bed"),
        (f"beds/{other.pk}/edit/", bed | {"version": 1}, "already has a bed"),
    ):
        assert cause in world.admin.attempt(path, **fields).json()["name"][0]


def test_an_import_that_loses_a_race_for_a_name_adds_nothing(world, monkeypatch):
    beds = [*TABLES["Beds"], ["North", "Covid", "w9", "ward"]]
    entries = preview(world, as_text(TABLES | {"Beds": beds})).json()["entries"]
    make_plan = Plan.__post_init__

    def overtaken(plan):
        make_plan(plan)
        BedFactory(team=world.covid, name="W9", kind="ward")

    monkeypatch.setattr(Plan, "__post_init__", overtaken)
    answer = world.admin.attempt("import/apply/", entries=entries)
    assert (answer.status_code, "Preview the file again" in answer.text) == (409, True)
    assert Facility.objects.count() == 2


def test_the_upgrade_keeps_namesakes_and_numbers_them(world):
    with connection.cursor() as cursor:  # Until the test's transaction is rolled back
        connection.check_constraints()
        cursor.execute("DROP INDEX facility_name_in_any_case")
        cursor.execute("DROP INDEX bed_name_in_any_case")
    for name in ("north", "North (2)", "North", "Ñ" * 120, "ñ" * 120):
        world.clock.shift(timedelta(seconds=1))
        FacilityFactory(name=name, issuer="")
    for team in (world.covid, world.other):
        BedFactory(team=team, name="w1", kind="ward")
    import_module("backend.accounts.migrations.0007_facility_names").tell_apart(apps, None)
    import_module("backend.ward.migrations.0005_bed_names").tell_apart(apps, None)
    assert set(Facility.objects.values_list("name", flat=True)) == {
        *("Home", "North", "north (3)", "North (2)", "North (4)", "Ñ" * 120, "ñ" * 116 + " (2)")
    }
    assert set(Bed.objects.values_list("team__name", "name")) == {
        *(("Covid", "W1"), ("Covid", "w1 (2)"), ("Other", "w1"))
    }


def test_what_is_no_table_is_refused(world):
    for content in (b"%PDF-1.4", saved(workbook_of())[:-30], bytes(range(256)), b"Name,Age\nAna,5"):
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
    done = world.admin.submit("/import/apply/", entries=entries).url
    links = [
        re.search(r"/accounts/invitation/[^<]+", world.admin.page(done))[0] for _reload in range(2)
    ]
    assert AuditEntry.objects.filter(action="invitation_show").count() == 2
    assert [choose_password(link) for link in links] == [True, False]
    assert "/accounts/invitation/" not in world.admin.page(done)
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


def test_a_row_that_needs_a_faulty_one_points_to_it(world):
    facility = {"name": "South", "time_zone": "Nowhere", "phone": "1", "emergency_number": "112"}
    plan = Plan(
        [
            {"kind": "facility", "where": "2", **facility},
            {"kind": "team", "where": "5", "facility": "south", "team": "Lungs", "phone": "2"},
            {"kind": "bed", "where": "8", "team": "Lungs", "bed": "L1", "type": "ward"},
        ]
    )
    assert [line.problem for line in plan.problems[1:]] == [
        "This needs “south”. Correct row 2 first.",
        "This needs “Lungs”. Correct row 5 first.",
    ]
