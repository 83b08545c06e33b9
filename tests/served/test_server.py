"""What only real processes can show: races, kills and restarts."""

import http.client
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from uuid import uuid4

from tests.faults import faulty_decoder, poison
from tests.scans import as_files, phantom_files, zipped
from tests.server import Demo, eventually


def test_the_demo_phantoms_go_through_the_pipeline_and_show_each_stage(demo):
    numbers = {
        p["id"]: p["record_number"] for p in demo.get("triage", "patients/?q=DEMO")["results"]
    }
    episodes = {
        demo.get("triage", f"patients/{pk}/")["episodes"][0]: number
        for pk, number in numbers.items()
    }
    stages = {
        episodes[scan["episode"]]: scan["result"]["stage"]
        for scan in reversed(demo.settled_scans())  # So that each patient's latest wins
        if scan["episode"] in episodes and scan["modality"] == "CT"
    }
    assert stages == {
        **{"DEMO-1001": "progression", "DEMO-1002": "peak", "DEMO-1003": "early"},
        "DEMO-1005": "progression",
    }


def test_of_many_acceptances_at_once_only_one_gets_the_last_bed(demo):
    race_for_a_last_bed(demo)


def race_for_a_last_bed(demo):
    name = f"ICU {uuid4().hex[:6]}"
    for bed in demo.get("team", "beds/")["results"]:
        if bed["kind"] == "intensive":
            demo.post("admin", f"beds/{bed['id']}/edit/", version=bed["version"], in_service=False)
    demo.post("admin", f"teams/{demo.team('COVID-19 team')}/beds/", name=name, kind="intensive")
    referrals = [demo.refer(demo.register()["episode"])["id"] for _ in range(6)]
    for referral in referrals:
        demo.post("team", f"referrals/{referral}/acknowledge/")

    def accept(referral):
        path = f"referrals/{referral}/accept/"
        return demo.request("team", "POST", path, json={"bed_kind": "intensive"}).status_code

    with ThreadPoolExecutor(len(referrals)) as pool:
        assert sorted(pool.map(accept, referrals)) == [200, *[409] * 5]
    outcomes = [demo.get("team", f"referrals/{referral}/") for referral in referrals]
    assert sorted((one["state"], one["bed"] or "") for one in outcomes) == [
        ("accepted", name),
        *[("acknowledged", "")] * 5,
    ]


def test_an_oversized_body_is_refused_before_it_is_sent(demo):
    with closing(http.client.HTTPConnection(demo.url.removeprefix("http://"))) as connection:
        connection.request("POST", "/api/v1/patients/", headers={"Content-Length": str(2**33)})
        assert connection.getresponse().status == 413


def test_a_killed_server_loses_neither_a_running_analysis_nor_a_deadline(demo_folder):
    with Demo.running(demo_folder()) as demo:
        patient = demo.register(family_name="Zorrilla", given_name="Inés", record_number="R-100")
        referral = demo.refer(patient["episode"], sent_urgency="urgent")
        scan = f"scans/{demo.upload(patient['episode'], zipped(phantom_files()))}/"
        eventually(lambda: demo.get("triage", scan)["status"] == "running")
        demo.kill()

        # The server stays down for an hour.
        with closing(sqlite3.connect(demo.folder / "lungline.sqlite3", timeout=60)) as database:
            for table, column in (
                ("patients_task", "due_at"),
                ("patients_task", "escalates_at"),
                ("pathway_standing", "look_at"),
                ("scans_analysis", "lease_until"),
            ):
                database.execute(f"UPDATE {table} SET {column} = datetime({column}, '-1 hour')")
            database.commit()
        demo.start()

        eventually(lambda: demo.get("triage", f"referrals/{referral['id']}/")["overdue"])
        inbox = demo.get("triage", "notifications/")["results"]
        assert any("Phone the team" in row["text"] and "R-100" in row["label"] for row in inbox)
        assert eventually(lambda: demo.get("triage", scan)["result"])["stage"] == "progression"
    assert "zorrilla" not in demo.log.read_text().lower()


def test_a_decoder_that_crashes_or_hangs_fails_its_own_job_and_nothing_else(empty_folder, tmp_path):
    short = {"LUNGLINE_LEASE_SECONDS": "1", "LUNGLINE_JOB_SECONDS": "3"}
    faulty = faulty_decoder(tmp_path)
    with Demo.running(empty_folder(), "--no-samples", PYTHONPATH=faulty, **short) as demo:
        episode = demo.register()["episode"]
        sent = [zipped(as_files(poison(fault))) for fault in ("crash", "hang", "freeze")]
        ids = [demo.upload(episode, content) for content in (*sent, b"Not a scan")]
        scans = {scan["id"]: scan for scan in demo.settled_scans()}
    assert [scans[pk]["status"] for pk in ids] == ["failed", "failed", "failed", "refused"]
    assert "stopped three times" in scans[ids[0]]["problem"]
