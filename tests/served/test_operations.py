"""The operator's commands, on real installations."""

import fcntl
import socket
import sqlite3
import subprocess
import threading
import zipfile
from contextlib import closing

import psycopg
import requests

from tests.region import Service
from tests.scans import as_files, datasets, zipped
from tests.served import test_server, test_sockets
from tests.server import LUNGLINE, Demo, clean_environment, eventually, free_port, needs

NOTE_CALLS = """
import sys
def note(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo") and "127.0.0.1" not in str(arguments):
        print("OUTBOUND", arguments, file=sys.stderr)
sys.addaudithook(note)
"""


def lungline(folder, *arguments, **variables):
    command = [*LUNGLINE, "--data-dir", folder, *arguments]
    environment = clean_environment() | variables
    return subprocess.run(command, env=environment, input="", capture_output=True, text=True)


def test_a_new_installation_is_safe_and_the_doctor_says_what_it_lacks(tmp_path):
    data, port = tmp_path / "data", free_port()
    assert lungline(data, "check", "--deploy", "--fail-level", "WARNING").returncode == 0
    (tmp_path / "sitecustomize.py").write_text(NOTE_CALLS)
    url = f"http://127.0.0.1:{port}"
    server = Service(
        [*LUNGLINE, "--data-dir", data, "serve", "--port", port],
        lambda: requests.get(f"{url}/health/").json()["checks"]["worker"],
        tmp_path / "log",
        env=clean_environment() | {"PYTHONPATH": str(tmp_path)},
    ).start()
    try:
        verdict = lungline(data, "doctor")
        wrong = [
            line for line in verdict.stdout.splitlines() if "WRONG" in line and "disk" not in line
        ]
        assert wrong == ["WRONG administrator: There is none. Run `lungline createsuperuser`."]
        assert verdict.returncode == 1
        page = requests.get(url)
        assert page.url.startswith(f"{url}/accounts/login/")
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]
        assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
        assert requests.get(f"{url}/demo/").status_code == 404
    finally:
        server.kill()
    assert "OUTBOUND" not in server.log.read_text()


def test_with_no_terminal_createsuperuser_fails_and_says_what_to_do(tmp_path):
    refused = lungline(tmp_path, "createsuperuser")
    assert (refused.returncode, "--noinput --username NAME" in refused.stderr) == (1, True)


def test_a_backup_of_a_busy_sqlite_site_is_restored_onto_postgresql_redis_and_s3(
    demo, services, tmp_path
):
    patient = demo.register()
    slices = datasets(part=slice(40, 44), PatientID=patient["record_number"], PatientName="")
    scan = demo.upload(patient["episode"], zipped(as_files(slices)))
    demo.settled_scans()
    demo.post("radiologist", f"scans/{scan}/sign/", stage="early", findings="Ñ 李")
    paths = [f"scans/{scan}/", f"reports/?scan={scan}", f"patients/{patient['id']}/"]
    paths += [f"scans/{scan}/slices/1/overlay.jpg"]

    def seen(site):
        answers = (site.request("triage", "GET", path) for path in paths)
        return [
            one.json() if "json" in one.headers["Content-Type"] else one.content for one in answers
        ]

    done = threading.Event()

    def keep_writing():
        while not done.wait(0.2):
            demo.post(
                "triage", f"episodes/{patient['episode']}/lab-results/", test="CRP", result="1"
            )

    threading.Thread(target=keep_writing).start()
    made = lungline(demo.folder, "backup", tmp_path / "backup.zip")
    done.set()
    assert made.returncode == 0, made.stderr
    assert "is running" in lungline(demo.folder, "restore", tmp_path / "backup.zip").stderr

    key = zipfile.ZipFile(tmp_path / "backup.zip").read("local/secret-key").decode()
    variables = services.new_installation() | {"LUNGLINE_SECRET_KEY": key}
    moved = tmp_path / "moved"
    with psycopg.connect(variables["LUNGLINE_DATABASE_URL"], application_name="lungline elsewhere"):
        refused = lungline(moved, "restore", tmp_path / "backup.zip", **variables)
    assert "Another process is using this database" in refused.stderr
    restored = lungline(moved, "restore", tmp_path / "backup.zip", **variables)
    assert restored.returncode == 0, restored.stderr
    with Demo.running(moved, **variables) as there:
        assert seen(there) == seen(demo)
        assert not (moved / "files").exists()
        slip = there.accounts["patient"]
        assert there.post("triage", "open/", code=slip["code"], birth_date=slip["birth_date"])
        test_sockets.test_only_those_who_may_see_a_patient_hear_of_them(there)
        test_server.race_for_a_last_bed(there)
        again = lungline(moved, "backup", tmp_path / "again.zip", **variables)
        assert again.returncode == 0, again.stderr

    damaged = bytearray((tmp_path / "again.zip").read_bytes())
    damaged[len(damaged) // 2] ^= 1
    (tmp_path / "again.zip").write_bytes(damaged)
    assert "damaged" in lungline(tmp_path / "new", "restore", tmp_path / "again.zip").stderr


def test_a_lost_file_or_key_and_a_taken_port_are_each_seen_and_none_spreads(demo_folder, tmp_path):
    folder, backup = demo_folder(), tmp_path / "backup.zip"
    backup.write_bytes(b"Last night's, which has the file")
    lost = next(folder.glob("files/jobs/*/*.zip"))
    lost.unlink()
    name = str(lost.relative_to(folder / "files"))

    made = lungline(folder, "backup", backup)
    assert (made.returncode, name in made.stderr) == (1, True)
    assert (tmp_path / "backup.zip.before-damage").read_bytes().startswith(b"Last night's")
    assert (
        "without 1 that were missing"
        in lungline(tmp_path / "new", "restore", "--check", backup).stdout
    )

    key = (folder / "secret-key").read_bytes()
    (folder / "secret-key").unlink()
    for command in (["serve"], ["backup", backup]):
        assert "secret key is missing" in lungline(folder, *command).stderr
    (folder / "secret-key").write_bytes(zipfile.ZipFile(backup).read("local/secret-key"))
    assert (folder / "secret-key").read_bytes() == key

    with closing(sqlite3.connect(folder / "lungline.sqlite3")) as database, database:
        database.execute("DELETE FROM operations_heartbeat")
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        taken = {"LUNGLINE_DICOM_LISTEN": f"127.0.0.1:{squatter.getsockname()[1]}"}
        with Demo.running(folder, **taken) as demo:

            def checks():
                return requests.get(f"{demo.url}/health/").json()["checks"]

            eventually(lambda: checks()["deadline_timer"])
            verdict = lungline(folder, "doctor", **taken).stdout
            assert (name in verdict, "WRONG dicom_receiver" in verdict) == (True, True)
            assert (checks()["lost_files"], checks()["dicom_receiver"]) == (False, False)
            squatter.close()
            eventually(lambda: checks()["dicom_receiver"])


def test_a_backup_has_one_writer_and_is_encrypted_as_age_itself_does(demo_folder, tmp_path):
    needs("age", "age-keygen")
    folder, backup = demo_folder(), tmp_path / "backup.zip.age"
    ours, wrong = tmp_path / "ours", tmp_path / "wrong"
    for key in (ours, wrong):
        subprocess.run(["age-keygen", "-o", key], check=True)
    public = subprocess.check_output(["age-keygen", "-y", ours], text=True)
    backup.write_bytes(b"Last night's")

    with (draft := tmp_path / "backup.zip.age.partial").open("wb", buffering=0) as first:
        fcntl.flock(first, fcntl.LOCK_EX)
        first.write(b"Half")
        assert "another backup" in lungline(folder, "backup", backup, "--encrypt-to", public).stderr
    assert (backup.read_bytes(), draft.read_bytes()) == (b"Last night's", b"Half")

    assert "would not be encrypted" in lungline(folder, "backup", backup).stderr
    assert "no data folder" in lungline(tmp_path / "mistyped", "backup", "a.zip").stderr
    assert not (tmp_path / "mistyped").exists()
    assert lungline(folder, "backup", backup, "--encrypt-to", public).returncode == 0
    assert not draft.exists()
    subprocess.run(["age", "-d", "-i", ours, "-o", tmp_path / "plain.zip", backup], check=True)
    secret = zipfile.ZipFile(tmp_path / "plain.zip").read("local/secret-key")
    assert secret not in backup.read_bytes()
    assert "not encrypted to this key" in lungline(folder, "restore", backup, "--key", wrong).stderr
    assert "has data" in lungline(folder, "restore", backup, "--key", ours).stderr
