"""What the last release of format 1 stored, opened by this one."""

import io
import json
import re
import shutil
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
import requests

from backend.pathway.migrations._format_1_sentences import EVENTS, NOTICES
from tests.region import Service
from tests.server import LUNGLINE, clean_environment, free_port

ROOT = Path(__file__).parents[2]
FORMAT_1 = "faf1c74"  # The commit of that release
LISTS = (
    *("facilities", "teams", "memberships", "users", "tokens", "notifications", "patients"),
    *("merges", "episodes", "observations", "lab-results", "home-readings", "scans", "reports"),
    *("comparisons", "referrals", "entries", "opinions", "beds", "peers", "arrivals", "pulls"),
    *("passes", "board"),
)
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
    ("scale 2", "who"),
    *(("amended", key) for key in ("result", "viewer", "overlay")),  # Painted after signing
    ("retracted", "retraction_reason"),  # Which the team may not read
    ("repeat", "comparison"),  # It was compared with itself.
    ("routine referral", "due_at"),
    ("orphaned referral", "owner"),
    ("draft referral", "oxygen_need"),
    *((name, "steps") for name in ("busy", "kept", "first twin", "second twin")),
    ("carer", "steps"),  # They name the patient.
    *((name, "viewer") for name in ("later", "undated scan")),  # Captions have no probability.
}


def with_moments(fields):
    """The same moment can be written in any time zone."""
    moments = (key for key, value in fields.items() if key.endswith("_at") and value)
    return fields | {key: datetime.fromisoformat(fields[key]) for key in moments}


class Installation:
    def __init__(self, data, code=ROOT, **variables):
        self.data, self.url = data, f"http://127.0.0.1:{free_port()}"
        variables |= {"LUNGLINE_DATA_DIR": str(data), "PYTHONPATH": str(code)}
        self.options = {"cwd": code, "env": clean_environment() | variables}

    def run(self, *command):
        done = subprocess.run(command, capture_output=True, text=True, **self.options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @contextmanager
    def serving(self, people):
        """With no worker, so that only the upgrade changes anything."""
        self.people = people
        command = [*LUNGLINE, "serve", "--no-worker", "--port", self.url.rpartition(":")[2]]
        log = self.data / "server.log"

        def is_up():
            assert server.process.poll() is None, log.read_text()
            return requests.get(f"{self.url}/health/") is not None

        server = Service(command, is_up, log, **self.options)
        try:
            server.start()
            yield self
        finally:
            server.kill()

    def request(self, who, method, path, **options):
        headers = {"Authorization": f"Bearer {self.people[who]['token']}"}
        return requests.request(method, f"{self.url}/api/v1/{path}", headers=headers, **options)

    def get(self, who, path):
        response = self.request(who, "GET", path)
        assert response.ok, (path, response.text)
        is_json = "json" in response.headers["Content-Type"]
        return response.json(object_hook=with_moments) if is_json else response.content

    def post(self, who, path, /, **fields):
        response = self.request(who, "POST", path, json=fields)
        assert response.ok, (path, response.text)
        return response.json()

    def listed(self, who, path, query=""):
        rows, page = [], {"next": "page=1"}
        while page["next"]:
            page = self.get(who, f"{path}/?{query}&{re.search('page=[0-9]+', page['next'])[0]}")
            rows += page["results"]
        return {row["id"]: row for row in rows}

    def page(self, who, path):
        cookies = {"sessionid": self.people[who]["session"]}
        response = requests.get(f"{self.url}{path}", cookies=cookies)
        assert response.ok, (who, path, response.status_code)
        assert "/accounts/" not in response.url
        return response.text

    def survey(self, made):
        """All that the API tells each person, by who asked, for what, and the record's id."""
        answers = {}
        for who in ("triage", "radiologist", "team", "outsider", "admin"):
            for path in (*LISTS, "worklist" if who in ("triage", "radiologist") else "board"):
                answers |= {(who, path, pk): row for pk, row in self.listed(who, path).items()}
        for who in ("relief", "second", "lead"):
            inbox = self.listed(who, "notifications")
            answers |= {(who, "notifications", pk): row for pk, row in inbox.items()}
        for who in made["holders"]:
            answers[who, "my", made["named"].get(who)] = self.get(who, "my/")
        for pk in map(made["named"].get, ("amended", "later", "undated scan")):
            answers["triage", "pictures", pk] = {
                key: self.get("triage", f"scans/{pk}/{path}") for key, path in PICTURES.items()
            }
        return answers


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    archive = subprocess.run(["git", "archive", FORMAT_1], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"This copy of the repository lacks commit {FORMAT_1}.")
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder / "code")
    site = Installation(folder / "data", folder / "code")
    made = json.loads(site.run(sys.executable, "-P", Path(__file__).with_name("format_1.py")))
    people = made["staff"] | made["holders"]
    with site.serving(people):
        answers = site.survey(made)
        audit = site.listed("admin", "audit", "record_number=busy")
    site.run(*LUNGLINE, "backup", backup := folder / "backup.zip")
    return SimpleNamespace(
        data=site.data, backup=backup, made=made, people=people, answers=answers, audit=audit
    )


@pytest.fixture(scope="module", params=["folder", "backup on SQLite", "backup on PostgreSQL"])
def new(request, old, tmp_path_factory):
    data, variables = tmp_path_factory.mktemp("upgraded"), {}
    if "PostgreSQL" in request.param:
        variables = request.getfixturevalue("services").new_installation()
        variables["LUNGLINE_SECRET_KEY"] = (old.data / "secret-key").read_text()
    site = Installation(data, **variables)
    if request.param == "folder":
        shutil.copytree(old.data, data, dirs_exist_ok=True)
    else:
        if variables:  # As if the new release had been started there once
            site.run(*LUNGLINE, "migrate")
        site.run(*LUNGLINE, "restore", old.backup)
    with site.serving(old.people):
        site.named, site.answers = old.made["named"], site.survey(old.made)
        site.tasks = site.listed("triage", "tasks")
        yield site


def holds(now, then):
    """It has every key, with the same value. It may have more."""
    if isinstance(then, dict) and isinstance(now, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return now == then


def record(site, kind, name, who="triage"):
    return site.answers[who, kind, site.named[name]]


def notices(answers):
    return {key: row for key, row in answers.items() if key[1] == "notifications"}


def test_the_old_data_has_every_sentence_that_was_stored(old):
    assert set(old.made["notices"]) == NOTICES.keys()
    assert set(old.made["entries"]) == EVENTS.keys()


def test_the_api_answers_as_it_did_but_for_what_is_intended(old, new):
    names, differences = {pk: name for name, pk in new.named.items()}, set()
    assert new.answers.keys() <= old.answers.keys()
    for (who, path, pk), then in old.answers.items():
        now, kind = new.answers.get((who, path, pk)), "episodes" if path == "worklist" else path
        if now is None:
            differences.add((names.get(then.get("scan"), pk), kind.removesuffix("s")))
            continue
        assert then.keys() <= now.keys()
        for key in (key for key in then if not holds(now[key], then[key])):
            name = names.get(pk, kind) if pk else who
            differences.add((kind if (kind, key) in INTENDED else name, key))
    assert differences == INTENDED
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
        assert task["due_at"] == datetime.fromisoformat(deadline["due_at"])
        assert task["owner"] in ({deadline["owner_id"]} & staff or staff)
    scans = (
        row for (who, path, _), row in new.answers.items() if (who, path) == ("triage", "scans")
    )
    unread = [scan["id"] for scan in scans if scan["result"] and not scan["is_signed"]]
    subjects = [task["subject_id"] for task in tasks.values()]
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
    then, now = (
        {one.filename: one.CRC for one in ZipFile(path).infolist() if "files/" in one.filename}
        for path in (old.backup, tmp_path / "again.zip")
    )
    assert len(then) > 10
    assert {name: now[name] for name in then} == then
    assert {name.rpartition("/")[2][:6] for name in now.keys() - then.keys()} == {"masks-"}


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
