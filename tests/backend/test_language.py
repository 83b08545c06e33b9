import ast
import re
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import polib
import pytest

from tests.server import LUNGLINE, clean_environment, needs

ROOT = Path(__file__).parents[2]
CATALOGUE = Path("frontend/locale/es/LC_MESSAGES/django.po")


@pytest.mark.any_database
def test_every_message_in_the_code_has_a_compiled_spanish_translation(tmp_path):
    needs("xgettext")
    for package in ("backend", "frontend", "inference"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("*.pyc"))
    extract = [*LUNGLINE, "makemessages", "--locale", "es", "--no-obsolete"]
    subprocess.run(extract, cwd=tmp_path, env=clean_environment(), check=True)

    needed = polib.pofile(tmp_path / CATALOGUE)
    assert [entry.msgid for entry in needed if not entry.translated()] == []
    compiled = polib.mofile(str(ROOT / CATALOGUE.with_suffix(".mo")))
    assert {(e.msgid, e.msgstr) for e in compiled} == {(e.msgid, e.msgstr) for e in needed}
    for entry in needed:
        names = [set(re.findall(r"%\(\w+\)s", text)) for text in (entry.msgid, entry.msgstr)]
        assert names[0] == names[1], entry.msgid


@pytest.mark.any_database
def test_no_message_hides_from_the_catalogue_in_an_f_string():
    known = {entry.msgid for entry in polib.pofile(ROOT / CATALOGUE)}
    trees = (ast.parse(path.read_text()) for path in (ROOT / "backend").rglob("*.py"))
    calls = (one for tree in trees for one in ast.walk(tree) if isinstance(one, ast.Call))
    texts = (call.args[0] for call in calls if getattr(call.func, "id", "") == "_")
    assert {text.value for text in texts if isinstance(text, ast.Constant)} - known == set()


def test_stored_messages_are_read_in_each_readers_own_language(world):
    referral = world.refer()
    world.team.browser.post("/language/", {"language": "es"})
    assert "Una derivación nueva." in world.team.page("/inbox/")
    assert "Se envió la derivación." in world.team.page(referral.get_absolute_url())
    assert "The referral was sent." in world.triage.page(referral.get_absolute_url())


def test_times_are_in_the_zone_of_the_readers_facility(world):
    referral = world.refer()
    referral.update(sent_at=datetime(2021, 1, 15, 3, 30, tzinfo=UTC))
    assert "14 Jan 2021, 21:30" in world.triage.page(referral.get_absolute_url())
    assert "15 Jan 2021, 04:30" in world.team.page(referral.get_absolute_url())
