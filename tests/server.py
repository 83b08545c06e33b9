"""Run the real server on loopback, and call its API."""

import fcntl
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import count
from tempfile import gettempdir

import pytest
import requests
from dicomweb_client import DICOMwebClient
from hl7.client import MLLPClient

LUNGLINE = [sys.executable, "-m", "backend.config"]
_numbers, _ports = count(1), iter(range(20_000, 32_768))
_port_locks = os.open(f"{gettempdir()}/lungline-ports-{os.getuid()}", os.O_CREAT | os.O_WRONLY)


def clean_environment():
    own = ("DJANGO_SETTINGS_MODULE", "LUNGLINE_", "PYTHONPATH")
    return {name: value for name, value in os.environ.items() if not name.startswith(own)}


def free_port():
    """One that nobody else is given, though its server may not start for a while.

    The system hands out only higher ports. Other test processes see the lock on this one's byte.
    """
    for port in _ports:
        with suppress(OSError):
            fcntl.lockf(_port_locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
            socket.create_server(("127.0.0.1", port)).close()
            return port
    raise AssertionError("No port is left.")


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed.")


def eventually(check, seconds=300):
    """The first true answer of `check`. The limit only keeps a broken test from hanging.

    A slow check is made less often, or it would take the processor from what it waits for.
    """
    give_up_at = time.monotonic() + seconds
    while (asked_at := time.monotonic()) < give_up_at:
        with suppress(requests.ConnectionError):
            if answer := check():
                return answer
        time.sleep(min(0.05 + 5 * (time.monotonic() - asked_at), 0.5))
    raise AssertionError("It never happened.")


class Demo:
    def __init__(self, folder, *arguments, command=LUNGLINE, **variables):
        port, self.dicom_port, self.hl7_port = free_port(), free_port(), free_port()
        self.environment = clean_environment() | {
            "LUNGLINE_DICOM_LISTEN": f"127.0.0.1:{self.dicom_port}",
            "LUNGLINE_HL7_LISTEN": f"127.0.0.1:{self.hl7_port}",
            "LUNGLINE_DICOM_QUIET_SECONDS": "2",
            "PYTHONFAULTHANDLER": "1",
            **variables,
        }
        self.folder, self.url = folder, f"http://127.0.0.1:{port}"
        self.command = [*command, "demo", "--data-dir", folder, "--port", str(port), *arguments]
        self.log = folder / "server.log"

    @classmethod
    @contextmanager
    def running(cls, folder, *arguments, **options):
        demo = cls(folder, *arguments, **options)
        try:
            demo.start()
            yield demo
        finally:
            demo.kill()

    def start(self):
        self.launch()
        self.accounts = json.loads((self.folder / "demo-accounts.json").read_text())

    def launch(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, env=self.environment, stdout=log, stderr=log
            )

        def is_up():
            assert self.process.poll() is None, self.log.read_text()
            return requests.get(f"{self.url}/health/", timeout=300).ok

        try:
            eventually(is_up)
        except requests.Timeout:
            self.process.send_signal(signal.SIGABRT)  # It logs where each of its threads is.
            self.process.wait()
            pytest.fail(f"The server did not answer.\n{self.log.read_text()}")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def request(self, role, method, path, **options):
        token = self.accounts[role]["token"] if role in self.accounts else role
        headers = {"Authorization": f"Bearer {token}"}
        return requests.request(method, f"{self.url}/api/v1/{path}", headers=headers, **options)

    def get(self, role, path):
        response = self.request(role, "GET", path)
        assert response.ok, response.text
        return response.json()

    def post(self, role, path, /, **fields):
        response = self.request(role, "POST", path, json=fields)
        assert response.ok, response.text
        return response.json() if response.content else None

    def sign_in(self, username, password=None):
        """A browser's session, without the browser."""
        session, url = requests.Session(), f"{self.url}/accounts/login/"
        session.get(url)
        session.headers["X-CSRFToken"] = session.cookies["csrftoken"]
        password = password or self.accounts[username]["password"]
        assert session.post(url, {"login": username, "password": password}).url != url
        session.headers["X-CSRFToken"] = session.cookies["csrftoken"]
        return session

    def register(self, **details):
        """A new fictional patient, with `episode` for the id of their episode."""
        number = next(_numbers)
        details = {"family_name": f"Fictional{number}", "birth_date": "1970-05-17"} | details
        patient = self.post("triage", "patients/", **details)
        return patient | {"episode": patient["episodes"][0]}

    def team(self, name):
        return next(t["id"] for t in self.get("admin", "teams/")["results"] if t["name"] == name)

    def refer(self, episode, team="COVID-19 team", **sheet):
        draft = self.post("triage", f"episodes/{episode}/referrals/")
        sheet = {"version": draft["version"], "team": self.team(team), "reason": "Hypoxia"} | sheet
        return self.post("triage", f"referrals/{draft['id']}/send/", **sheet)

    def upload(self, episode, content):
        """Returns the id of the scan."""
        files = [{"name": "scan.zip", "size": len(content)}]
        upload = self.post("triage", f"episodes/{episode}/uploads/", files=files)
        while not upload["scan"]:
            at = upload["received"]
            path = f"uploads/{upload['id']}/chunks/{at}/"
            upload = self.request("triage", "PUT", path, data=content[at : at + 2**22]).json()
        return upload["scan"]

    def dicomweb(self):
        headers = {"Authorization": f"Bearer {self.accounts['triage']['token']}"}
        return DICOMwebClient(f"{self.url}/dicomweb", headers=headers)

    def add_peer(self, ae_title, **details):
        facility = self.get("triage", "me/")["facility"]
        known = {"name": ae_title, "host": "127.0.0.1", "issuer": "DEMO-GENERAL"} | details
        return self.post("admin", "peers/", facility=facility, ae_title=ae_title, **known)

    def add_system(self, application, **details):
        facility = self.get("triage", "me/")["facility"]
        known = {"name": "Laboratory", "host": "127.0.0.1", "application": application} | details
        return self.post("admin", "systems/", facility=facility, **known)

    def send_hl7(self, *messages):
        """On one connection, by python-hl7's client."""
        eventually(
            lambda: (
                "hl7_receiver_silent_seconds +Inf"
                not in self.request("admin", "GET", "metrics/").text
            )
        )
        with MLLPClient("127.0.0.1", self.hl7_port) as client:
            for message in messages:
                assert b"\rMSA|AA|" in client.send_message(message)

    def settled_scans(self):
        def scans():
            found = self.get("triage", "scans/")["results"]
            return all(scan["status"] not in ("queued", "running") for scan in found) and found

        return eventually(scans)


class NewServer(Demo):
    """`lungline serve` in an empty folder, where `createsuperuser` has made the only account."""

    def __init__(self, folder, admin_password):
        super().__init__(folder)
        self.command[self.command.index("demo")] = "serve"
        self.accounts = {"admin": {"password": admin_password}}

    def start(self):
        create = ["createsuperuser", "--data-dir", self.folder, "--noinput", "--username", "admin"]
        password = {"DJANGO_SUPERUSER_PASSWORD": self.accounts["admin"]["password"]}
        subprocess.run([*LUNGLINE, *create], env=self.environment | password, check=True)
        self.launch()
