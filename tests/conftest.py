import fcntl
import gc
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from secrets import token_hex

import pytest
from _pytest import runner
from hypothesis import HealthCheck, settings

from backend.core.stack import with_room
from tests.served.orthanc import Orthanc
from tests.server import LUNGLINE, Demo, clean_environment, eventually, needs

DATA = Path(__file__).parents[2] / "shared" / "data"

# In an activated environment, pynetdicom's storescu would hide DCMTK's.
os.environ["PATH"] = os.pathsep.join(
    sorted(os.get_exec_path(), key=lambda folder: Path(folder) == Path(sys.executable).parent)
)

gc.set_threshold(50_000)  # At the default, collecting takes a sixth of the time.

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("The public CT is not in ../shared/data.")
    return DATA


def made_once(tmp_path_factory, name, fill):
    """Gives what makes a copy of a folder, which is filled once for all test processes."""
    root = tmp_path_factory.getbasetemp()
    original = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / f"first {name}"
    with original.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not original.exists():
            shutil.copytree(fill(), original)
    return lambda: shutil.copytree(original, tmp_path_factory.mktemp(name), dirs_exist_ok=True)


@pytest.fixture(scope="session")
def empty_folder(tmp_path_factory):
    """Gives a data folder with no records, whose database has been migrated."""

    def migrate():
        folder = tmp_path_factory.mktemp("migrating")
        command = [*LUNGLINE, "--data-dir", folder, "migrate"]
        subprocess.run(command, env=clean_environment(), check=True, capture_output=True)
        return folder

    return made_once(tmp_path_factory, "empty", migrate)


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory, empty_folder):
    """Gives a data folder in which the demo has run until it had no work left to do."""

    def settle():
        with Demo.running(folder := empty_folder()) as running:
            eventually(lambda: running.get("triage", "recalls/")["results"])
            eventually(lambda: running.get("triage", "comparisons/")["results"][0]["result"])
            # Or every copy would make the signed report's DICOM objects again.
            with closing(sqlite3.connect(folder / "lungline.sqlite3")) as database:
                packed = "SELECT 1 FROM exchange_parcel WHERE state = 'done'"
                eventually(lambda: database.execute(packed).fetchall())
        return folder

    return made_once(tmp_path_factory, "demo", settle)


@pytest.fixture(scope="session")
def demo(demo_folder):
    """`lungline demo`, running as a user would run it."""
    push = {
        "LUNGLINE_PUSH_CONTACT": "it@example.org",
        "LUNGLINE_PUSH_SERVICES": "http://127.0.0.1:*",
    }
    with Demo.running(demo_folder(), **push) as running:
        yield running


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    return with_room(runner.pytest_runtest_protocol, item, nextitem)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped under CI. {report.longrepr[2]}"
    return report


@pytest.fixture
def orthanc(demo, tmp_path):
    needs("Orthanc", "dciodvfy")
    pacs = Orthanc(tmp_path, demo.dicom_port)
    pacs.peer = demo.add_peer("ORTHANC", port=pacs.port, gets_results=True)["id"]
    yield pacs
    demo.post(
        "admin", f"peers/{pacs.peer}/edit/", version=1, is_active=False, ae_title=f"GONE{pacs.port}"
    )


@pytest.fixture
def hire(demo):
    """Adds a colleague in a role, for this test only. Returns their username."""
    hired = []

    def add(role):
        username, password = f"colleague-{token_hex(4)}", token_hex()
        details = {"name": "Dr Second", "role": role, "username": username, "password": password}
        user = demo.post(
            "admin", "users/", facility=demo.get("triage", "me/")["facility"], **details
        )
        hired.append(user["id"])
        if role == "team":
            demo.post("admin", f"teams/{demo.team('COVID-19 team')}/members/", user=user["id"])
        demo.accounts[username] = {"password": password}
        return username

    yield add
    for user in hired:
        demo.post("admin", f"users/{user}/remove/")
