"""Store data with an earlier release's own code, and open it with this one's."""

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

from tests.region import Service
from tests.server import LUNGLINE, clean_environment, free_port

ROOT = Path(__file__).parents[2]
WAYS_IN = ["folder", "backup on SQLite", "backup on PostgreSQL"]
LISTS = (
    *("facilities", "teams", "memberships", "users", "tokens", "notifications", "patients"),
    *("merges", "episodes", "observations", "lab-results", "home-readings", "scans", "reports"),
    *("comparisons", "referrals", "entries", "opinions", "beds", "peers", "arrivals", "pulls"),
    *("passes", "board"),
)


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

    def schema(self):
        script = Path(__file__).with_name("describe_schema.py").read_text()
        return set(self.run(*LUNGLINE, "shell", "--no-imports", "-c", script).splitlines())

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

    def answers_to(self, who, *lists):
        """By who asked, for what, and the record's id."""
        return {
            (who, path, pk): row for path in lists for pk, row in self.listed(who, path).items()
        }


def stored_by(commit, script, survey, folder):
    """What `script` makes on that commit's code, what `survey` then learns of it, and a backup."""
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"This copy of the repository lacks commit {commit}.")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder / "code")
    site = Installation(folder / "data", folder / "code")
    site.run(*LUNGLINE, "migrate")
    made = json.loads(site.run(sys.executable, Path(__file__).with_name(script)))
    people = made["staff"] | made["holders"]
    with site.serving(people):
        answers = survey(site, made)
        audit = site.listed("admin", "audit", "record_number=busy")
    site.run(*LUNGLINE, "backup", backup := folder / "backup.zip")
    return SimpleNamespace(
        data=site.data, backup=backup, made=made, people=people, answers=answers, audit=audit
    )


@contextmanager
def upgraded(old, survey, request, data):
    """This release's server on the old data, by the way in that is the fixture's parameter."""
    variables = {}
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
        site.named, site.answers = old.made["named"], survey(site, old.made)
        site.tasks = site.listed("triage", "tasks")
        yield site


def files_in(backup):
    with ZipFile(backup) as archive:
        return {one.filename: one.CRC for one in archive.infolist() if "files/" in one.filename}


def holds(now, then):
    """It has every key, with the same value. It may have more."""
    if isinstance(then, dict) and isinstance(now, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return now == then


def record(site, kind, name, who="triage"):
    return site.answers[who, kind, site.named[name]]


def notices(answers):
    return {key: row for key, row in answers.items() if key[1] == "notifications"}


def differences(old, new, intended):
    """Each is a record's name, or its kind if it has none or that is `intended`, and a key."""
    names, found = {pk: name for name, pk in new.named.items()}, set()
    for (who, path, pk), then in old.answers.items():
        now = new.answers.get((who, path, pk))
        kind = "episodes" if path in ("worklist", "ward", "at-home") else path
        if now is None:
            found.add((names.get(then.get("scan", pk), kind), path.removesuffix("s")))
            continue
        assert then.keys() <= now.keys()
        for key in (key for key in then if not holds(now[key], then[key])):
            name = names.get(pk, kind) if pk else who
            found.add((kind if (kind, key) in intended else name, key))
    return found
