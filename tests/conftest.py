import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.server import Demo

DATA = Path(__file__).parents[2] / "shared" / "data"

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


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """`lungline demo`, running as a user would run it."""
    push = {
        "LUNGLINE_PUSH_CONTACT": "it@example.org",
        "LUNGLINE_PUSH_SERVICES": "http://127.0.0.1:*",
    }
    with Demo.running(tmp_path_factory.mktemp("demo"), **push) as running:
        yield running


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped under CI. {report.longrepr[2]}"
    return report
