"""A region's work, on real Celery workers over a real Redis."""

import signal
import subprocess
from contextlib import ExitStack
from itertools import islice

import psycopg
import redis
import requests

from tests.region import Service, answers
from tests.scans import as_files, new_study, zipped
from tests.server import LUNGLINE, Demo, eventually, free_port

UNWELL = {"respiration": 26, "spo2": 90, "on_oxygen": False, "pulse": 120}
# The analyser waits here, in the middle of a scan, for as long as this file exists.
HOLD_SCANS = """
import os, sys, time
if "analyser" in sys.orig_argv:
    import inference

    def held(*arguments, analyse=inference.analyse, **options):
        while os.path.exists(os.environ["HOLD"]):
            time.sleep(0.05)
        return analyse(*arguments, **options)

    inference.analyse = held
"""


class Site(Demo):
    """The demo's accounts, served with no worker, beside a Redis of its own."""

    def __init__(self, folder, services):
        port = free_port()
        self.redis = Service(
            ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
            answers(port),
            folder / "redis.log",
        )
        self.queues, self.hold = redis.Redis(port=port), folder / "hold"
        (folder / "sitecustomize.py").write_text(HOLD_SCANS)
        variables = services.new_installation() | {
            "LUNGLINE_REDIS_URL": f"redis://127.0.0.1:{port}",
            "PYTHONPATH": str(folder),
            "HOLD": str(self.hold),
        }
        super().__init__(folder, "--no-samples", **variables)

    def process_of(self, *arguments, is_up=lambda: True):
        command = [*LUNGLINE, "--data-dir", self.folder / "node", *arguments]
        return Service(command, is_up, self.log, env=self.environment).start()

    def sql(self, statement):
        with psycopg.connect(self.environment["LUNGLINE_DATABASE_URL"]) as database:
            cursor = database.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def send_scan(self, **vitals):
        patient = self.register()
        if vitals:
            self.post("triage", f"episodes/{patient['episode']}/observations/", **vitals)
        slices = new_study(part=slice(40, 43), PatientID=patient["record_number"], PatientName="")
        return self.upload(patient["episode"], zipped(as_files(slices)))

    def status(self, scan):
        return self.get("triage", f"scans/{scan}/")["status"]


def kill_with_its_analyser(worker):
    worker.send(signal.SIGSTOP)  # So that it cannot see its child die
    subprocess.run(["pkill", "-KILL", "-P", str(worker.process.pid)], check=True)
    worker.kill()


def test_workers_share_their_queues_and_nothing_is_lost_with_a_worker_or_with_redis(
    services, tmp_path
):
    site = Site(tmp_path, services)
    with ExitStack() as running:
        running.callback(site.redis.start().kill)
        site.start()
        site.kill()
        site.environment["LUNGLINE_LEASE_SECONDS"] = "4"
        port = site.url.rpartition(":")[2]
        is_up = lambda: requests.get(f"{site.url}/health/").ok  # noqa: E731
        running.callback(site.process_of("serve", "--no-worker", "--port", port, is_up=is_up).kill)
        site.queues.flushall()

        routine, urgent = site.send_scan(), site.send_scan(**UNWELL)
        assert [site.queues.llen(name) for name in ("scans", "urgent")] == [1, 1]
        running.callback((first := site.process_of("worker", "--queues", "urgent")).kill)
        eventually(lambda: site.status(urgent) == "ready")
        assert site.status(routine) == "queued"

        site.hold.touch()
        site.queues.flushall()  # With it goes the routine scan's message.
        running.callback(site.process_of("worker").kill)
        eventually(lambda: site.status(routine) == "running")
        doomed = site.send_scan(**UNWELL)
        eventually(lambda: site.status(doomed) == "running")
        assert site.sql(
            "SELECT count(DISTINCT analyser) FROM scans_analysis WHERE state = 'running'"
        ) == [(2,)]
        kill_with_its_analyser(first)
        site.hold.unlink()
        eventually(lambda: site.status(doomed) == site.status(routine) == "ready")
        counts = site.sql("SELECT attempt, failures FROM scans_analysis ORDER BY created_at")
        assert counts == [(1, 0), (1, 0), (2, 0)]

        site.hold.touch()
        midway = site.send_scan()
        eventually(lambda: site.status(midway) == "running")
        site.redis.kill()
        site.hold.unlink()
        eventually(lambda: site.status(midway) == "ready")
        referral = site.refer(site.register()["episode"], sent_urgency="urgent")["id"]
        waiting = site.send_scan()
        site.sql(f"UPDATE patients_task SET escalates_at = now() WHERE referral_id = '{referral}'")
        site.sql(f"UPDATE pathway_standing SET look_at = now() WHERE referral_id = '{referral}'")
        eventually(lambda: site.get("triage", f"referrals/{referral}/")["overdue"])
        eventually(
            lambda: not site.sql("SELECT 1 FROM inbox_notification WHERE relay_after IS NOT NULL")
        )
        site.redis.start()
        eventually(lambda: site.status(waiting) == "ready")

        site.add_peer("ABSENT", port=free_port(), gets_results=True)
        with site.queues.monitor() as commands:
            site.post("radiologist", f"scans/{waiting}/sign/", stage="early")
            assert any('"retries": 2' in sent["command"] for sent in islice(commands.listen(), 999))
