"""Staff who chart, upload, refer and sign steadily, and keep a ledger of what was acknowledged."""

import io
import threading
import time
import zipfile
from collections import Counter
from dataclasses import dataclass
from itertools import count
from uuid import uuid4

import requests
from pydicom.uid import generate_uid

from tests.faults import poison
from tests.scans import as_files, datasets, zipped

CHUNK_BYTES = 200_000
PATIENCE_SECONDS = 180
PAUSE_SECONDS = 4
GRAVE = {"respiration": 30, "spo2": 88, "on_oxygen": False, "blood_pressure": "88/50"}
FINDING = "Tension pneumothorax"


def unmet(subject, holds, seen):
    """A line for each claim in `holds` that is not so."""
    return [f"{subject}: not {claim} ({seen})" for claim, is_so in holds.items() if not is_so]


def comes_true(check, seconds=45):
    give_up_at = time.monotonic() + seconds
    while not check():
        if time.monotonic() > give_up_at:
            return False
        time.sleep(0.5)
    return True


@dataclass
class Visit:
    number: str
    content: bytes
    is_poisoned: bool
    episode: str = ""
    scan: str = ""
    referral: str = ""
    report: str = ""

    @property
    def is_grave(self):
        return int(self.number[1:]) % 2 == 1

    @property
    def is_to_be_read(self):
        return int(self.number[1:]) % 3 > 0 and not self.is_poisoned


class Traffic:
    def __init__(self, site):
        self.site, self.people = site, site.facilities[0]
        self.visits, self.errors, self.numbers = [], [], count(1)
        self.stopping, self.threads = threading.Event(), []

    def start(self, *other_steps):
        """Each step is repeated in a thread of its own."""
        self.threads = [
            threading.Thread(target=self._work, args=[step], daemon=True)
            for step in (self.visit, self.read, *other_steps)
        ]
        for thread in self.threads:
            thread.start()

    def stop(self):
        self.stopping.set()
        for thread in self.threads:
            thread.join()

    def ask(self, role, method, path, **options):
        """Try until the server gives an answer of its own. Every try of a POST has the same key."""
        person = self.people["admin"] if role == "admin" else self.people[role][0]
        options["key"] = uuid4().hex if method == "POST" else None
        give_up_at = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < give_up_at:
            try:
                response = self.site.call(person, method, path, **options)
                if response.status_code < 500 and response.status_code != 429:
                    return response
            except requests.RequestException:
                pass
            time.sleep(0.3)
        raise TimeoutError(f"{method} {path}")

    def get(self, path, role="triage"):
        response = self.ask(role, "GET", path)
        assert response.ok, (path, response.text)
        return response.json()

    def listed(self, path, role):
        for number in count(1):
            yield from (page := self.get(f"{path}&page={number}", role))["results"]
            if not page["next"]:
                return

    def post(self, path, role="triage", /, **fields):
        response = self.ask(role, "POST", path, json=fields)
        assert response.ok, (path, response.text)
        return response.json()

    def register(self, number=None):
        """Returns the episode's id."""
        number = number or f"T{uuid4().hex[:8]}"
        details = {"family_name": number, "record_number": number, "birth_date": "1970-05-17"}
        (episode,) = self.post("patients/", **details)["episodes"]
        return episode

    def refer(self, episode, urgency):
        draft = self.post(f"episodes/{episode}/referrals/")
        sheet = {"version": draft["version"], "team": self.people["team_id"], "reason": "Hypoxia"}
        sheet |= {"sent_urgency": urgency, "callback": "555 0100"}
        return self.post(f"referrals/{draft['id']}/send/", **sheet)["id"]

    def visit(self, is_poisoned=False, midway=lambda upload: None, uploaded=lambda scan: None):
        number = f"D{next(self.numbers):05}"
        whose = {"PatientID": number, "PatientName": "", "SeriesInstanceUID": generate_uid()}
        slices = poison("crash", **whose) if is_poisoned else datasets(part=slice(39, 45), **whose)
        visit = Visit(number, zipped(as_files(slices)), is_poisoned)
        self.visits.append(visit)
        visit.episode = self.register(number)
        self.post(f"episodes/{visit.episode}/lab-results/", test="CRP", result="80 mg/L")
        if visit.is_grave:
            self.post(f"episodes/{visit.episode}/observations/", **GRAVE)

        files = [{"name": "scan.zip", "size": len(visit.content), "modified": 1}]
        upload = self.post(f"episodes/{visit.episode}/uploads/", files=files)
        midway(upload)
        while not upload["scan"]:
            at, path = upload["received"], f"uploads/{upload['id']}/"
            self.ask(
                "triage", "PUT", f"{path}chunks/{at}/", data=visit.content[at : at + CHUNK_BYTES]
            )
            upload = self.get(path)
        visit.scan = upload["scan"]
        uploaded(visit.scan)

        referral = self.refer(visit.episode, "urgent")
        visit.referral = self.post(f"referrals/{referral}/acknowledge/", "team")["id"]

    def read(self):
        """Sign what is ready, with a critical finding."""
        for visit in [v for v in self.visits if v.scan and v.is_to_be_read and not v.report][:3]:
            if self.get(f"scans/{visit.scan}/", "radiologist")["status"] == "ready":
                words = {"diagnoses": ["pneumothorax"], "critical_finding": FINDING}
                visit.report = self.post(f"scans/{visit.scan}/sign/", "radiologist", **words)["id"]

    def status_of(self, scan):
        return self.get(f"scans/{scan}/")["status"]

    def outcomes(self):
        """How many scans have each status, once the workers have had time to finish."""
        scans = [visit.scan for visit in self.visits if visit.scan]
        unfinished = set(scans)

        def all_have_ended():
            ended = {one for one in unfinished if self.status_of(one) not in ("queued", "running")}
            unfinished.difference_update(ended)
            return not unfinished

        comes_true(all_have_ended, PATIENCE_SECONDS)
        return Counter(map(self.status_of, scans))

    def problems_of(self, visit):
        """What was lost or done twice."""
        scans = self.get(f"scans/?episode={visit.episode}")["results"]
        referrals = self.get(f"referrals/?episode={visit.episode}")["results"]
        events = self.listed(f"audit/?record_number={visit.number}", "admin")
        # Each page that is read adds a row, and so repeats one.
        done = Counter({event["id"]: event["action"] for event in events}.values())
        once = ("patient_register", "lab_record", "scan_file")
        once += ("referral_sent", "referral_acknowledged")
        stored = self.ask("triage", "GET", f"scans/{visit.scan}/originals.zip").content
        is_failure = scans[0]["status"] == "failed" and scans[0]["problem"]
        picture = self.ask("triage", "GET", f"scans/{visit.scan}/slices/1/overlay.jpg")
        episode = self.get(f"episodes/{visit.episode}/")
        tasks = self.get(f"tasks/?open=true&episode={visit.episode}")["results"]
        stays = self.get(f"stays/?episode={visit.episode}")["results"]
        results = self.get(f"lab-results/?episode={visit.episode}")["results"]
        waits = Counter(task["kind"] for task in tasks)
        is_signed, is_unread = bool(visit.report), not (visit.report or visit.is_poisoned)
        holds = {
            "one scan": [scan["id"] for scan in scans] == [visit.scan],
            "one referral": [(r["id"], r["state"]) for r in referrals]
            == [(visit.referral, "acknowledged")],
            "one current stay": [s["id"] for s in stays if not s["ended_at"]] == [episode["stay"]],
            "one result": [result["value"] for result in results] == [80],
            "each step once": all(done[action] == 1 for action in once),
            "one outcome": sum(n for action, n in done.items() if action.startswith("analysis_"))
            == 1,
            "a result, unless deadly": is_failure if visit.is_poisoned else picture.ok,
            "the same bytes": zipfile.ZipFile(io.BytesIO(stored)).read("scan.zip") == visit.content,
            "one set of observations": done["observation_record"] == visit.is_grave,
            "an emergency, if grave": (episode["urgency"] == "emergency") == visit.is_grave,
            "as urgent a referral": (referrals[0]["urgency"] == "emergency") == visit.is_grave,
            "signed once": done["report_sign"] == is_signed,
            "the signed report": (episode["ct"]["report"] or "") == visit.report,
            "a finding that rings": episode["ct"]["has_critical_finding"] == is_signed,
            "a task for the finding": waits["critical_finding"] == is_signed,
            "a task to tell the patient": waits["tell_result"] == is_signed,
            "a task to read": waits["read_scan"] == is_unread or visit.is_poisoned,
            "a task to decide": waits["decide_referral"] == 1,
            "an owner for each task": all(task["owner"] for task in tasks),
        }
        seen = f"{scans[0]['problem_code'] or scans[0]['status']}; {dict(done)}"
        return unmet(visit.number, holds, seen)

    def _work(self, step):
        while not self.stopping.wait(PAUSE_SECONDS):
            try:
                step()
            except Exception as error:
                self.errors.append(repr(error))
