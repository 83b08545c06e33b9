"""A clock that jumps ahead and is put right, in the drill's own Lungline processes only.

The machine keeps the true time, as do PostgreSQL, Redis, S3 and the HL7 sender.
"""

import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from backend.patients.task_kinds import KINDS
from tests.drills.traffic import GRAVE, comes_true, unmet

# S3 refuses a request that is signed more than 15 minutes off, so one jump is within that.
SHORT_JUMP, LONG_JUMP = timedelta(minutes=10), timedelta(hours=6)
NORMAL = {"respiration": 16, "spo2": 98, "on_oxygen": False, "blood_pressure": "120/80"}
URGENCIES = ("emergency", "urgent")  # In the order of a kind's `minutes`. Any other comes last.
# For a `sitecustomize`. It moves the time of day, and leaves the monotonic clock as it is.
FOLLOW_THE_FILE = """
import os, pathlib, threading, time
import time_machine

true_time, file = time_machine.escape_hatch.time.time, pathlib.Path(os.environ["SECONDS_AHEAD"])
clock = time_machine.travel(time.time() + float(file.read_text())).start()

def follow():
    while True:
        ahead = float(file.read_text())
        if abs(time.time() - true_time() - ahead) > 0.5:
            clock.move_to(true_time() + ahead)
        time.sleep(0.1)

threading.Thread(target=follow, daemon=True).start()
"""


class Clock:
    def __init__(self, sitecustomize):
        self.file = sitecustomize.with_name("seconds-ahead")
        self.variables = {"SECONDS_AHEAD": str(self.file)}
        self._write(timedelta(0))
        with sitecustomize.open("a") as script:
            script.write(FOLLOW_THE_FILE)

    @contextmanager
    def ahead_by(self, jump):
        self._write(jump)
        try:
            yield
        finally:
            self._write(timedelta(0))

    def _write(self, jump):
        (draft := self.file.with_suffix(".new")).write_text(str(jump.total_seconds()))
        draft.replace(self.file)
        time.sleep(0.5)  # Until every process has read it


def problems_with_a_jump(traffic, clock, jump, meanwhile):
    """Chart before, during and after it, and check the rules of time in docs/clinical.md."""
    get, post = traffic.get, traffic.post
    referred, quiet = traffic.register(), traffic.register()
    referral = traffic.refer(referred, "emergency")
    typed_at = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=1)

    with clock.ahead_by(jump):
        has_escalated = comes_true(lambda: get(f"referrals/{referral}/")["overdue"])
        path = f"episodes/{quiet}/observations/"
        late = post(path, **NORMAL, taken_at=typed_at.isoformat())["id"]
        ahead = post(path, **NORMAL)["id"]
        post(f"episodes/{(grave := traffic.register())}/observations/", **GRAVE)
        meanwhile()

    post(path, **NORMAL | {"spo2": 82})

    def moment(record, field):
        return datetime.fromisoformat(get(record)[field])

    def no_deadline_is_too_far():
        return all(map(_is_within_its_allowance, traffic.listed("tasks/?open=true", "triage")))

    now = datetime.now(UTC)
    holds = {
        "an escalation by the fast clock": has_escalated,
        "each deadline within its allowance": comes_true(no_deadline_is_too_far),
        "the episode dated back to now": comes_true(
            lambda: moment(f"episodes/{grave}/", "created_at") <= datetime.now(UTC)
        ),
        "a late set with its own time": moment(f"observations/{late}/", "taken_at") == typed_at,
        "a set still dated ahead": moment(f"observations/{ahead}/", "taken_at") > now + jump / 2,
        "outranked by the one recorded after it": get(f"episodes/{quiet}/")["vitals"]["spo2"] == 82,
        "a review of each who got worse": all(
            "review" in {t["kind"] for t in get(f"tasks/?open=true&episode={one}")["results"]}
            for one in (quiet, grave)
        ),
    }
    return unmet("The clock", holds, f"{jump} ahead")


def _is_within_its_allowance(task):
    """Once everyone has been tried, a notice is renewed within four hours."""
    minutes = dict(zip(URGENCIES, KINDS[task["kind"]].minutes, strict=False))
    allowed = timedelta(minutes=minutes.get(task["urgency"], KINDS[task["kind"]].minutes[-1]))
    due_in, escalates_in = (
        datetime.fromisoformat(task[field]) - datetime.now(UTC)
        for field in ("due_at", "escalates_at")
    )
    return due_in <= allowed and escalates_in <= max(allowed, timedelta(hours=4))
