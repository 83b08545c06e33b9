"""The OpenAPI schema is valid, and nothing that it describes can make the server fail."""

import os
import subprocess
import sys

import pytest
from django.core.management import call_command

from tests.server import Demo, clean_environment

COLLECTIONS = [
    "facilities",
    "teams",
    "memberships",
    "users",
    "patients",
    "episodes",
    "observations",
    "lab-results",
    "scans",
    "referrals",
    "entries",
    "beds",
    "notifications",
    "passes",
    "comparisons",
    "tasks",
    "ct-requests",
    "recalls",
    "notes",
    "cases",
    "monitoring-plans",
    "messages",
    "reading-groups",
]


def test_the_schema_is_valid_and_needs_no_guesses(tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=str(tmp_path / "api.yml"))
    assert "/api/v1/referrals/{id}/accept/" in (tmp_path / "api.yml").read_text()


@pytest.fixture(scope="module")
def target(demo_folder):
    """A demo of its own, since fuzzing leaves a mess."""
    with Demo.running(demo_folder(), LUNGLINE_REQUESTS_PER_MINUTE="99999") as demo:
        yield demo


def real_ids(demo, role):
    """Settings that aim each operation at a record which exists, so that it gets past the 404."""
    for name in COLLECTIONS:
        if rows := demo.get(role, f"{name}/")["results"]:
            yield f'[[operations]]\ninclude-path-regex = "^/api/v1/{name}/"'
            yield f'parameters = {{ "path.id" = "{rows[-1]["id"]}" }}'


@pytest.mark.parametrize("role", ["patient", "radiologist", "team", "triage", "admin"])
def test_schemathesis_finds_no_server_error(target, role, tmp_path):
    (tmp_path / "schemathesis.toml").write_text("\n".join(real_ids(target, role)))
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{target.url}/api/schema/"]
    command += ["--header", f"Authorization: Bearer {target.accounts[role]['token']}"]
    command += ["--checks", "not_a_server_error", "--phases", "fuzzing"]
    command += ["--max-examples", str(2 * int(os.environ.get("FUZZ", "1")))]
    command += ["--seed", "1", "--generation-database", "none", "--suppress-health-check", "all"]
    # These would end the test's own access.
    command += ["--exclude-path-regex", "/(revoke|remove|reset|slip)/$", "--no-color"]
    run = subprocess.run(command, cwd=tmp_path, env=clean_environment(), capture_output=True)
    assert run.returncode == 0, run.stdout.decode()[-6000:] + target.log.read_text()[-3000:]
    assert "traceback" not in target.log.read_text()
