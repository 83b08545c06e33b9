"""What only PostgreSQL and S3 can show: the order of locks, and a node's copies of files."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import permutations
from uuid import uuid4

import psycopg
import pytest
import requests

from tests.region import Service
from tests.scans import as_files, new_study, zipped
from tests.server import LUNGLINE, Demo, eventually, free_port

ROUNDS = 5
UNWELL = {"respiration": 26, "spo2": 90, "on_oxygen": False, "pulse": 120}
# It waits for no lock, so that it cannot itself be part of a deadlock.
MISS_DEADLINES = """
UPDATE patients_task SET escalates_at = now() WHERE id IN
(SELECT id FROM patients_task WHERE closed_at IS NULL FOR UPDATE SKIP LOCKED);
UPDATE pathway_standing SET look_at = now() WHERE episode_id IN
(SELECT episode_id FROM pathway_standing WHERE look_at IS NOT NULL FOR UPDATE SKIP LOCKED)
"""


@pytest.fixture(scope="module")
def site(services, tmp_path_factory):
    folder = tmp_path_factory.mktemp("region")
    with Demo.running(folder, "--no-samples", **services.new_installation()) as running:
        yield running


def bearer(site, role):
    return {"Authorization": f"Bearer {site.accounts[role]['token']}"}


def admit(site):
    """A patient with a scan that is ready to read."""
    patient = site.register()
    slices = new_study(part=slice(40, 43), PatientID=patient["record_number"], PatientName="")
    scan = site.upload(patient["episode"], zipped(as_files(slices)))
    eventually(lambda: site.get("triage", f"scans/{scan}/")["status"] == "ready")
    return patient | {"scan": scan}


class Round:
    """Two patients, and all that may be done to them. Done in the order given, it all succeeds."""

    def __init__(self, site):
        self.site, self.answers, self.key = site, [], uuid4().hex
        self.patients = [admit(site), admit(site)]
        facility, team = site.get("team", "me/")["facility"], site.team("COVID-19 team")
        post = {"name": "Locum", "role": "team", "facility": facility, "password": uuid4().hex}
        self.locum = site.post("admin", "users/", username=self.key, **post)["id"]
        site.post("admin", f"teams/{team}/members/", user=self.locum, on_call=True)
        for patient in self.patients:
            patient["referral"] = site.refer(patient["episode"], sent_urgency="urgent")["id"]

    def moves(self):
        yield from (self.miss_deadlines, self.send_twin, self.send_twin, self.remove_locum)
        for move in (self.observe, self.sign, self.accept):
            yield from (partial(move, patient) for patient in self.patients)
        for move in (self.move_scan, self.merge_and_undo):
            yield from (partial(move, *pair) for pair in permutations(self.patients))
        yield partial(self.close, self.patients[0])

    def post(self, role, path, key=None, /, **fields):
        headers = bearer(self.site, role) | {"Idempotency-Key": key or uuid4().hex}
        answer = requests.post(f"{self.site.url}/api/v1/{path}", json=fields, headers=headers)
        self.answers.append(answer)
        return answer

    def miss_deadlines(self):
        with psycopg.connect(self.site.environment["LUNGLINE_DATABASE_URL"]) as database:
            database.execute(MISS_DEADLINES)

    def send_twin(self):
        path = f"episodes/{self.patients[1]['episode']}/lab-results/"
        self.post("triage", path, self.key, test=self.key, result="1")

    def remove_locum(self):
        self.post("admin", f"users/{self.locum}/remove/")

    def observe(self, patient):
        self.post("triage", f"episodes/{patient['episode']}/observations/", **UNWELL)

    def sign(self, patient):
        report = {"stage": "early", "critical_finding": "Embolus", "release": True}
        self.post("radiologist", f"scans/{patient['scan']}/sign/", **report)

    def accept(self, patient):
        for role, move in (("team", "acknowledge"), ("team", "accept"), ("triage", "depart")):
            self.post(role, f"referrals/{patient['referral']}/{move}/")

    def move_scan(self, patient, other):
        self.post("triage", f"scans/{patient['scan']}/retract/", **to_chart_of(other))

    def merge_and_undo(self, patient, other):
        merge = self.post("triage", f"patients/{patient['id']}/merge/", **to_chart_of(other))
        if merge.ok:
            self.post("triage", f"merges/{merge.json()['id']}/undo/")

    def close(self, patient):
        self.post("triage", f"episodes/{patient['episode']}/close/", outcome="home")

    def twins(self):
        """How many were answered, and how many stored."""
        sent = [one for one in self.answers if one.url.endswith("/lab-results/")]
        stored = self.site.get("triage", "lab-results/")["results"]
        return sum(one.ok for one in sent), sum(lab["test"] == self.key for lab in stored)


def to_chart_of(patient):
    return {"record_number": patient["record_number"], "is_right_chart": True, "reason": "Mix-up"}


def at_once(moves):
    start = threading.Barrier(len(moves))

    def make(move):
        start.wait()
        move()

    with ThreadPoolExecutor(len(moves)) as pool:
        list(pool.map(make, moves))


def test_conflicting_changes_never_deadlock_and_twin_posts_store_one_row(site, services):
    rehearsal = Round(site)
    for move in rehearsal.moves():
        move()
    assert [(one.url, one.text) for one in rehearsal.answers if not one.ok] == []
    assert rehearsal.twins() == (2, 1)

    for _ in range(ROUNDS):
        race = Round(site)
        at_once(list(race.moves()))
        assert "deadlock detected" not in services.postgresql.log.read_text()
        assert [one.url for one in race.answers if one.status_code >= 500] == []
        answered, stored = race.twins()
        assert stored == min(answered, 1)  # A merge may have ended the episode first.
    site.settled_scans()
    assert "Traceback" not in site.log.read_text()


def test_an_erased_patients_files_leave_the_cache_of_a_node_that_only_serves_pages(site, tmp_path):
    erased, other = admit(site), admit(site)
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    node = Service(
        [*LUNGLINE, "--data-dir", tmp_path, "serve", "--no-worker", "--port", port],
        lambda: requests.get(f"{url}/health/").ok,
        tmp_path / "log",
        env=site.environment,
    ).start()

    def copies_after_viewing(patient):
        picture = f"{url}/api/v1/scans/{patient['scan']}/slices/1/overlay.jpg"
        assert requests.get(picture, headers=bearer(site, "triage")).ok
        return set((tmp_path / "scratch").iterdir())

    try:
        (kept,) = copies_after_viewing(other)
        (doomed,) = copies_after_viewing(erased) - {kept}
        site.post("triage", f"episodes/{erased['episode']}/close/", outcome="home")
        site.post("admin", f"patients/{erased['id']}/erase/", record_number=erased["record_number"])
        eventually(lambda: not doomed.exists())
        assert kept.exists()
    finally:
        node.kill()
