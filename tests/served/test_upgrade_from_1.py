"""What the last release of format 1 stored, opened by this one."""

from datetime import datetime

import pytest
import requests

from backend.pathway.migrations._format_1_sentences import EVENTS, NOTICES
from tests.served.releases import (
    LISTS,
    WAYS_IN,
    Installation,
    differences,
    files_in,
    holds,
    notices,
    record,
    stored_by,
    upgraded,
)
from tests.server import LUNGLINE

pytestmark = pytest.mark.lengthy

FORMAT_1 = "faf1c74"  # The commit of that release
PICTURES = {
    "viewer": "viewer/",
    "overlay": "slices/40/overlay.jpg",
    "voxels": "slices/40/voxels?machine=true",
}
# The only answers that may differ: of any record of a kind, and of the record with a name.
INTENDED = {
    *(("episodes", key) for key in ("allergies", "history", "observations_due_at")),
    *(("notifications", key) for key in ("read_at", "url", "text")),
    *((name, "urgency") for name in ("half sets", "single 3", "child", "scale 2")),
    ("half sets", "news2"),
    ("entries", "headline"),  # They say "scan" for "CT".
    *((name, "result") for name in ("busy", "followed")),  # Each says that its report holds more.
    ("scale 2", "who"),
    *(("amended", key) for key in ("result", "viewer", "overlay")),  # Painted after signing
    ("retracted", "retraction_reason"),  # Which the team may not read
    ("repeat", "comparison"),  # It was compared with itself.
    ("routine referral", "due_at"),
    *((f"{name} referral", "due_at") for name in ("sent", "acknowledged")),  # Missed, so overdue
    ("orphaned referral", "owner"),
    ("draft referral", "oxygen_need"),
    *((name, "steps") for name in ("busy", "kept", "first twin", "second twin")),
    ("carer", "steps"),  # They name the patient.
    *((name, "viewer") for name in ("later", "undated scan")),  # Captions have no probability.
}


def survey(site, made):
    """All that the API tells each person."""
    answers = site.answers_to("triage", "worklist") | site.answers_to("radiologist", "worklist")
    for who in ("triage", "radiologist", "team", "outsider", "admin"):
        answers |= site.answers_to(who, *LISTS)
    for who in ("relief", "second", "lead"):
        answers |= site.answers_to(who, "notifications")
    for who in made["holders"]:
        answers[who, "my", made["named"].get(who)] = site.get(who, "my/")
    for pk in map(made["named"].get, ("amended", "later", "undated scan")):
        answers["triage", "pictures", pk] = {
            key: site.get("triage", f"scans/{pk}/{path}") for key, path in PICTURES.items()
        }
    return answers


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return stored_by(FORMAT_1, "format_1.py", survey, tmp_path_factory.mktemp("format-1"))


@pytest.fixture(scope="module", params=WAYS_IN)
def new(request, old, tmp_path_factory):
    with upgraded(old, survey, request, tmp_path_factory.mktemp("upgraded")) as site:
        yield site


def test_the_old_data_has_every_sentence_that_was_stored(old):
    assert set(old.made["notices"]) == NOTICES.keys()
    assert set(old.made["entries"]) == EVENTS.keys()


def test_the_api_answers_as_it_did_but_for_what_is_intended(old, new):
    added = (new.answers[key] for key in new.answers.keys() - old.answers.keys())
    assert {(row["code"], row["referral"]) for row in added} == {
        ("referral_hand_on", new.named["orphaned referral"])
    }
    assert differences(old, new, INTENDED) == INTENDED
    assert holds(new.listed("admin", "audit", "record_number=busy"), old.audit)


def test_urgency_is_worked_out_afresh_from_the_old_sets(new):
    rules = {
        "half sets": "emergency",
        "single 3": "urgent",
        "child": "emergency",
        "scale 2": "routine",
    }
    assert {name: record(new, "episodes", name)["urgency"] for name in rules} == rules
    assert record(new, "episodes", "half sets")["news2"]["total"] == 8


def test_scans_are_dated_and_what_was_painted_after_signing_is_a_draft(old, new):
    dated, amended = record(new, "scans", "earlier"), record(new, "scans", "amended")
    assert dated["acquired_at"] == datetime.fromisoformat("2021-03-01T10:00-06:00")
    assert [record(new, "scans", n)["acquired_at"] for n in ("undated scan", "future")] == [
        None
    ] * 2
    assert holds(amended["draft_result"], old.answers["triage", "scans", amended["id"]]["result"])
    assert record(new, "pictures", "amended")["viewer"]["version"] == 1
    assert new.get("radiologist", f"scans/{amended['id']}/viewer/")["mine"] == [True]


def test_each_deadline_goes_on_as_a_task_with_an_owner_who_still_works_here(old, new):
    staff, tasks = {one["id"] for one in old.made["staff"].values()}, dict(new.tasks)
    for deadline in old.made["deadlines"]:
        task = tasks.pop(deadline["id"])
        assert (task["closed_at"], task["is_overdue"]) == (None, deadline["times_missed"] > 0)
        # Format 1 did not keep the time at which a missed one was first due.
        moment = "escalates_at" if deadline["times_missed"] else "due_at"
        assert task[moment] == datetime.fromisoformat(deadline["due_at"])
        assert task["owner"] in ({deadline["owner_id"]} & staff or staff)
    scans = (
        row for (who, path, _), row in new.answers.items() if (who, path) == ("triage", "scans")
    )
    unread = [scan["id"] for scan in scans if scan["result"] and not scan["is_signed"]]
    subjects = [task["subject_id"] for task in tasks.values() if task["kind"] != "tell_result"]
    assert sorted(subjects) == sorted([new.named["routine referral"], *unread])


def test_the_upgrade_alerts_nobody_and_quietens_only_what_has_been_dealt_with(old, new):
    assert notices(new.answers).keys() == notices(old.answers).keys()
    lines = [
        (row["label"].partition("(")[2].rstrip(")"), row["text"], row["read_at"] is None)
        for row in notices(new.answers).values()
    ]
    critical = "The scan has a critical finding. Read it and acknowledge it now."
    assert sorted(unread for _, text, unread in lines if text == critical) == [0, 0, 1, 1]
    assert {
        ("at home", "A reading from home needs a call today.", False),
        ("at home", "A dangerous reading from home. Phone the patient now.", True),
        ("sent", "A new referral.", True),
        ("advise", "A new referral.", False),
        ("cancel", "The referral was cancelled. Reason: Because", True),
    } <= set(lines)


@pytest.mark.parametrize("new", ["folder"], indirect=True)  # A backup holds no sessions.
def test_every_page_link_and_pdf_opens_with_the_old_sessions(old, new):
    pages = {(who, row["url"]) for (who, *_), row in notices(new.answers).items() if row["url"]}
    pages |= {(who, path) for who in old.made["staff"] for path in ("/", "/inbox/")}
    pages |= {(who, "/my/") for who in old.made["holders"]}
    for (who, kind, pk), row in new.answers.items():
        if who == "triage" and kind in ("episodes", "referrals", "scans", "comparisons"):
            pages.add((who, f"/{kind}/{pk}/"))
        if who == "triage" and (kind == "reports" or (kind == "referrals" and row["sent_at"])):
            assert new.get(who, f"{kind}/{pk}.pdf").startswith(b"%PDF")
    for who, path in pages:
        new.page(who, path)
    assert "Embolus" in new.page("lead", f"/referrals/{new.named['busy referral']}/")


def test_an_old_slip_still_opens_the_patients_page(old, new):
    slip = {"code": old.made["holders"]["followed"]["code"], "birth_date": "1970-05-17"}
    new.people["slip"] = {
        "token": requests.post(f"{new.url}/api/v1/open/", json=slip).json()["secret"]
    }
    assert new.get("slip", "my/")["result"]["doctor"] == "radiologist (fictional)"


def test_the_stored_files_are_the_same(old, new, tmp_path):
    new.run(*LUNGLINE, "backup", tmp_path / "again.zip")
    assert len(files_in(old.backup)) > 10
    assert files_in(old.backup).items() <= files_in(tmp_path / "again.zip").items()


def test_allergies_are_united_and_part_again_as_old_merges_are_undone(new):
    def chart(name):
        episode = new.get("triage", f"episodes/{new.named[name]}/")
        return episode["allergies"].splitlines(), episode["history"].splitlines()

    assert chart("returning") == (["penicillin", "Latex"], ["Gout", "Asthma", "Diabetes"])
    assert chart("namesake") == (["Nuts"], [])
    assert chart("kept")[0] == ["Eggs", "Iodine", "Aspirin"]
    new.post("triage", f"merges/{new.named['second twin merge']}/undo/")
    assert (chart("kept")[0], chart("second twin")[0]) == (["Iodine", "Aspirin"], ["Eggs"])
    new.post("triage", f"merges/{new.named['first twin merge']}/undo/")
    assert chart("kept") == (["Aspirin"], ["Told of Aspirin"])
    assert chart("first twin") == (["Iodine"], ["Told of Iodine"])


def test_an_old_draft_can_be_sent_and_a_declined_sheet_sent_elsewhere(new):
    draft = record(new, "referrals", "draft referral")
    sent = new.post("triage", f"referrals/{draft['id']}/send/", version=draft["version"])
    sheet = [sent[key] for key in ("state", "allergies", "oxygen_need", "treatments", "isolation")]
    assert sheet == ["sent", "Sulfa", "4 L/min", "Typed on the sheet", "droplet"]

    again = new.post("triage", f"referrals/{new.named['decline referral']}/redirect/")
    sheet = [again[key] for key in ("state", "reason", "isolation", "ceiling")]
    assert sheet == ["draft", "Hypoxia", "airborne", "ward"]
    assert record(new, "episodes", "decline")["ceiling"] == "ward"


def test_doing_an_old_task_closes_it_and_quietens_its_notices(new):
    (task,) = (one for one in new.tasks.values() if one["kind"] == "critical_finding")
    new.post("triage", f"reports/{task['subject_id']}/acknowledge/")
    assert new.get("triage", f"tasks/{task['id']}/")["closed_at"]
    inbox = new.listed("relief", "notifications").values()
    assert [bool(row["read_at"]) for row in inbox if "critical" in row["text"]] == [True]


def test_a_patient_who_was_ill_before_is_not_taken_to_have_just_got_worse(new):
    episode = new.named["half sets"]
    new.post("triage", f"episodes/{episode}/lab-results/", test="CRP", result="80")
    assert new.listed("triage", "tasks", f"episode={episode}") == {}


def test_the_migrations_end_at_the_tables_that_a_new_database_is_given(new, request, tmp_path):
    is_on_postgresql = "LUNGLINE_DATABASE_URL" in new.options["env"]
    variables = request.getfixturevalue("services").new_installation() if is_on_postgresql else {}
    fresh = Installation(tmp_path, **variables)
    fresh.run(*LUNGLINE, "migrate")
    migrated, created = (site.schema() for site in (new, fresh))
    assert migrated == created
    assert any("trigger" in line for line in created)
