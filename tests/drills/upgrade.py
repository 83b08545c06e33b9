"""Kill an upgrade again and again, and check that it ends as one that was left alone does."""

import argparse
import json
import random
import shutil
import signal
import subprocess
import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from tests.drills.doomed import AFTER_MIGRATIONS, MARK
from tests.drills.site import MODES
from tests.region import region
from tests.served import test_upgrade_from_1, test_upgrade_from_2
from tests.served.releases import Installation, differences, files_in, stored_by
from tests.server import LUNGLINE, free_port

# Each release's commit, and the tests that know what to ask of its data.
FORMATS = {
    1: (test_upgrade_from_1.FORMAT_1, test_upgrade_from_1),
    2: (test_upgrade_from_2.FORMAT_2, test_upgrade_from_2),
}
DOOMED = [sys.executable, "-m", "tests.drills.doomed"]
UPGRADE = "from backend.config.processes import migrate; migrate()"
# `lungline restore` would go on to upgrade it.
ONLY_RESTORE = """
from pathlib import Path
from backend.operations.restore import restore, verified
with verified(Path({!r}), None) as backup:
    restore(backup)
"""


def not_yet_upgraded(old, data, services):
    if not services:
        return Installation(shutil.copytree(old.data, data))
    key = {"LUNGLINE_SECRET_KEY": (old.data / "secret-key").read_text()}
    site = Installation(data, **services.new_installation() | key)
    site.run(*LUNGLINE, "shell", "-c", ONLY_RESTORE.format(str(old.backup)))
    return site


def writes_of_an_upgrade(site):
    """Upgrade it, and count each step's writes. The steps are in their order."""
    lines = site.run(*DOOMED, "", "0", "shell", "-c", UPGRADE).splitlines()
    return Counter(json.loads(line.removeprefix(MARK)) for line in lines if line.startswith(MARK))


def moments_among(writes, count, chance):
    """In `count` migrations, the largest among them, and in each step after them.

    Every other migration is killed before its last write, which records that it has been applied.
    """
    migrations = [step for step in writes if step not in AFTER_MIGRATIONS and writes[step] > 1]
    largest, *others = sorted(migrations, key=writes.get, reverse=True)
    chosen = [largest, *chance.sample(others, min(count - 1, len(others)))]
    return [
        (step, writes[step] if step in chosen[::2] else writes[step] // 2 + 1)
        for step in writes
        if step in (*chosen, *AFTER_MIGRATIONS)
    ]


def failure_to_reach(site, step, number):
    """Start the server, to be killed at that write. Says what happened if it never got there."""
    command = [*DOOMED, step, str(number), "serve", "--no-worker", "--port", str(free_port())]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **site.options)
    return None if done.returncode == -signal.SIGKILL else done.stderr.strip()[-400:]


def outcome(site, old, tests):
    """What two upgrades of the same data have in common, whatever ids and times they gave."""
    with site.serving(old.people):
        site.named, site.answers = old.made["named"], tests.survey(site, old.made)
        tasks = site.listed("triage", "tasks").values()
    site.run(*LUNGLINE, "backup", backup := site.data / "after.zip")
    with ZipFile(backup) as archive:
        manifest = json.loads(archive.read("manifest.json"))
    return {
        "changes to the API's answers": Counter(differences(old, site, tests.INTENDED)),
        "records shown to each person": Counter(key[:2] for key in site.answers),
        "tasks": Counter((t["episode"], t["kind"], t["owner"], t["outcome"]) for t in tasks),
        "migrations": Counter(map(tuple, manifest["migrations"])),
        "rows in each table": Counter(manifest["rows"]),
        "old files": Counter(files_in(backup).items() & files_in(old.backup).items()),
        "files": Counter(stored=len(files_in(backup)), missing=len(manifest["missing"])),
    }


def drill(old, tests, folder, services, count, chance):
    """Returns what went wrong."""
    calm, killed = (not_yet_upgraded(old, folder / name, services) for name in ("calm", "killed"))
    moments, last = moments_among(writes_of_an_upgrade(calm), count, chance), "no kill"
    for step, number in moments:
        if failure := failure_to_reach(killed, step, number):
            return [f"After {last}, the server did not start: {failure}"]
        last = f"a kill before write {number} of {step}"
    print(f"  {len(moments)} kills: {', '.join(step for step, _ in moments)}")
    expected, found = outcome(calm, old, tests), outcome(killed, old, tests)
    return [
        f"Other {what}: it lacks {dict(wanted - found[what])}, and has {dict(found[what] - wanted)}"
        for what, wanted in expected.items()
        if found[what] != wanted
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=MODES, nargs="+", default=MODES)
    parser.add_argument("--format", choices=FORMATS, type=int, nargs="+", default=list(FORMATS))
    parser.add_argument("--kills", type=int, default=12, help="in migrations, for each format")
    parser.add_argument("--seed", type=int, default=0)
    options, has_failed = parser.parse_args(), False
    chance = random.Random(options.seed)
    with (
        TemporaryDirectory() as scratch,
        region() if "region" in options.mode else nullcontext() as services,
    ):
        for number in options.format:
            (commit, tests), folder = FORMATS[number], Path(scratch, str(number))
            old = stored_by(commit, f"format_{number}.py", tests.survey, folder)
            for mode in options.mode:
                print(f"{mode}, from format {number}", flush=True)
                used = services if mode == "region" else None
                problems = drill(old, tests, folder / mode, used, options.kills, chance)
                print(*problems or ["  It ended as the upgrade that was left alone."], sep="\n")
                has_failed |= bool(problems)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
