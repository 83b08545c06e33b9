"""`pip install` gives a demo that works outside the checkout, with no torch."""

import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
import requests
from packaging.requirements import Requirement

from tests.server import Demo, clean_environment

pytestmark = pytest.mark.lengthy

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=clean_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def lend_requirements(site_packages):
    """Link in what Lungline declares, and nothing else, which saves pip minutes of unpacking."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = list(map(Requirement, project["dependencies"]))
    for requirement in wanted:
        installed = metadata.distribution(requirement.name)
        for name in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
            if not (site_packages / name).exists():
                (site_packages / name).symlink_to(installed.locate_file(name))
        for more in map(Requirement, installed.requires or []):
            extras = ({"extra": extra} for extra in ("", *requirement.extras))
            if more not in wanted and (not more.marker or any(map(more.marker.evaluate, extras))):
                wanted.append(more)


def test_an_install_from_a_git_url_serves_the_demo(tmp_path):
    """Pip builds a wheel from the clone and installs that, so this proves the wheel as well."""
    repository, elsewhere = tmp_path / "repository", tmp_path / "elsewhere"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        run(*git, *step, cwd=repository)

    elsewhere.mkdir()
    run(sys.executable, "-m", "venv", "venv", cwd=elsewhere)
    scripts = elsewhere / "venv" / "bin"
    lend_requirements(next(elsewhere.glob("venv/lib/*/site-packages")))
    run(scripts / "pip", "install", "--no-deps", f"git+{repository.as_uri()}", cwd=elsewhere)
    run(scripts / "pip", "check", cwd=elsewhere)
    assert "torch" not in run(scripts / "pip", "list", cwd=elsewhere)

    with Demo.running(elsewhere, command=[scripts / "lungline"]) as demo:
        assert [scan["status"] for scan in demo.settled_scans()] == ["ready"] * 6
        assert requests.get(f"{demo.url}/static/js/live.js").ok
        referral = demo.get("team", "referrals/")["results"][0]["id"]
        assert demo.request("team", "GET", f"referrals/{referral}.pdf").content.startswith(b"%PDF")
        page = demo.sign_in("triage").get(demo.url, headers={"Accept-Language": "es"})
        assert "Lista de trabajo" in page.text
