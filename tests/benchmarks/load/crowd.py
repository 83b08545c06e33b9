"""Work on many patients at once, and what one set of observations costs."""

import argparse
import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.load.bench import Bench, cpu_seconds
from tests.drills.site import MODES, ROOT, running_site
from tests.server import eventually

AT_HOME = 500
SIZES = (2, 1001, 5, 0)  # As in `seed.py`. With over 1,000 patients, two have a long history.
SETS = 40
NORMAL = {"respiration": 16, "spo2": 98, "on_oxygen": False, "blood_pressure": "120/80"}
NORMAL |= {"pulse": 70, "consciousness": "alert", "temperature": 37}


def count(bench, person, path):
    return bench.site.call(person, "GET", path).json()["count"]


def probe(bench, *arguments):
    command = [sys.executable, "-m", "tests.benchmarks.load.probes", *arguments]
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=bench.site.environment))


@contextmanager
def charting_elsewhere(bench):
    """Yields a list, which gains the seconds that each set took on another facility's chart."""
    elsewhere, seconds, stop = bench.site.facilities[1], [], threading.Event()
    path = f"episodes/{elsewhere['patients'][0]['episode']}/observations/"

    def chart():
        while not (seconds and stop.wait(0.2)):
            began = time.perf_counter()
            bench.post(elsewhere["triage"][0], path, **NORMAL)
            seconds.append(time.perf_counter() - began)

    with ThreadPoolExecutor() as pool:
        nurse = pool.submit(chart)
        try:
            yield seconds
        finally:
            stop.set()
        nurse.result()


def move_every_task(bench, what, taker, change):
    first, processes = bench.site.facilities[0], (bench.site.web, *bench.site.workers)
    staff = (*first["newcomers"], *first["triage"])
    before = [count(bench, one, "notifications/") for one in staff]
    with charting_elsewhere(bench) as waits:
        began, cpu = time.perf_counter(), sum(map(cpu_seconds, processes))
        change()
        seconds, cpu = time.perf_counter() - began, sum(map(cpu_seconds, processes)) - cpu
    assert count(bench, taker, f"tasks/?open=true&owner={taker['id']}") == AT_HOME
    told = (count(bench, one, "notifications/") - n for one, n in zip(staff, before, strict=True))
    bench.judge(what, seconds, "s", 3, f"CPU {cpu:.2f} s, load {os.getloadavg()[0]:.1f}")
    bench.judge(f"{what}, most notices to one person", max(told), "", 1)
    bench.judge(f"{what}, slowest set charted meanwhile", max(waits), "s", 0.5, f"of {len(waits)}")


def changes_of_staff(bench):
    """A team's first member takes every task from triage, and then hands over to its second."""
    first = bench.site.facilities[0]
    giver, taker = first["newcomers"]

    def add(person):
        bench.post(first["admin"], f"teams/{first['home_team_id']}/members/", user=person["id"])

    move_every_task(bench, "adding a team's first member", giver, lambda: add(giver))
    began = time.perf_counter()
    add(taker)
    bench.judge("adding its second", time.perf_counter() - began, "s", 3)
    accept = f"handovers/{bench.post(giver, 'handovers/', taker=taker['id'])['id']}/accept/"
    move_every_task(bench, "accepting a handover", taker, lambda: bench.post(taker, accept))


def cost_of_a_set(bench):
    first = bench.site.facilities[0]
    nurse = first["triage"][0]
    for history, patient in (("1 set", first["patients"][1]), ("500 sets", first["patients"][3])):
        path = f"episodes/{patient['episode']}/observations/"
        bench.post(nurse, path, **NORMAL)
        before = bench.web_cpu_seconds()
        for _ in range(SETS):
            bench.post(nurse, path, **NORMAL)
        request_ms = 1000 * (bench.web_cpu_seconds() - before) / SETS
        found, what = (
            probe(bench, "set", patient["episode"], nurse["token"]),
            f"a set after {history}",
        )
        bench.judge(f"{what}, storing and settling", found["queries"], "queries", 20)
        bench.judge(f"{what}, CPU for that", found["cpu_ms"], "ms", 25)
        bench.judge(f"{what}, the whole request", found["request_queries"], "queries")
        bench.judge(f"{what}, the web process's CPU for the whole request", request_ms, "ms")


def new_rows_at_home(bench):
    found = probe(bench, "list", "/at-home/", bench.site.facilities[0]["newcomers"][1]["session"])
    assert found["rows"] == 50
    bench.judge("At home, with 50 rows never drawn", found["queries"], "queries", 20)


def restart_a_day_late(bench):
    """The referral is the last thing to have fallen due."""
    site, first = bench.site, bench.site.facilities[0]
    sender, (worker,) = first["triage"][0], site.workers
    draft = bench.post(sender, f"episodes/{first['patients'][4]['episode']}/referrals/")
    sheet = {"version": draft["version"], "team": first["team_id"], "reason": "Hypoxia"}
    sheet |= {"callback": "555 0100", "sent_urgency": "emergency"}
    bench.post(sender, f"referrals/{draft['id']}/send/", **sheet)
    worker.kill()
    probe(bench, "lose a day", draft["id"])
    began = time.time()
    worker.start()
    eventually(lambda: site.call(sender, "GET", f"referrals/{draft['id']}/").json()["overdue"])
    note = f"CPU {cpu_seconds(worker):.2f} s, load {os.getloadavg()[0]:.1f}"
    found = probe(bench, "escalation", draft["id"])
    seconds = datetime.fromisoformat(found["at"]).timestamp() - began
    bench.judge(
        "from launching a worker a day late to an emergency's escalation", seconds, "s", 2, note
    )
    bench.judge("tasks that escalated in earlier batches", found["settled_before"], "", 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=MODES, nargs="+", default=MODES)
    missed = []
    for mode in parser.parse_args().mode:
        (logs := Path("runs", "crowd", mode)).mkdir(parents=True, exist_ok=True)
        with (
            TemporaryDirectory() as data,
            running_site(mode, Path(data), logs, (*SIZES, AT_HOME)) as site,
        ):
            print(mode, flush=True)
            bench = Bench(mode, site)
            for part in (cost_of_a_set, changes_of_staff, new_rows_at_home, restart_a_day_late):
                part(bench)
            missed += bench.missed
    print(f"Missed: {'; '.join(missed)}." if missed else "Every target was met.")


if __name__ == "__main__":
    main()
