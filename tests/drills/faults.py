"""Break a running installation at random, and check that nothing was lost or done twice."""

import argparse
import math
import random
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from itertools import cycle, product
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from redis import Redis

from tests.browser.people import chromium
from tests.drills.clock import LONG_JUMP, SHORT_JUMP, Clock, problems_with_a_jump
from tests.drills.feed import Feed
from tests.drills.site import MODES, running_site
from tests.drills.traffic import Traffic, comes_true
from tests.faults import faulty_decoder
from tests.server import free_port

LEASE_SECONDS = 3
ROUND = 100  # Faults for one installation. With more, its patients alone would fill the small disk.
KINDS = (
    *("kill_worker", "kill_web", "kill_everything", "freeze_worker", "fill_disk", "cut_upload"),
    *("deadly_scan", "jump_clock"),
)
REGIONAL_KINDS = ("restart_postgresql", "restart_redis", "flush_redis", "stop_s3")
SERVICES = ("postgresql", "redis", "s3")
ROWS = """[...document.querySelectorAll('main li[data-stamp]')]
    .map((row) => row.innerText.replace(/.*(min|:).*/g, ''))"""  # Without the times, which move


class Faults:
    """Each is followed by a restart of whatever died, as a service manager would do it."""

    def __init__(self, site, traffic, clock, chance):
        self.site, self.traffic, self.clock, self.chance = site, traffic, clock, chance
        self.jumps, self.problems = cycle((SHORT_JUMP, LONG_JUMP)), []
        self.ours = [*site.workers, site.web]
        self.theirs = [getattr(site.services, name) for name in SERVICES] if site.services else []

    def revive(self):
        for service in (*self.theirs, *self.ours):
            if service.process.poll() is not None:
                service.start()

    def kill_worker(self):
        self.chance.choice(self.site.workers).kill()

    def kill_web(self):
        self.site.web.kill()

    def kill_everything(self):
        """But for S3, which is on machines of its own."""
        for service in (*self.ours, *self.theirs[:-1]):
            _signal_family(service, signal.SIGKILL)
            service.process.wait()

    def restart_postgresql(self):
        self.site.services.postgresql.send(signal.SIGINT)
        self.site.services.postgresql.process.wait()

    def restart_redis(self):
        self.site.services.redis.kill()

    def flush_redis(self):
        Redis.from_url(self.site.environment["LUNGLINE_REDIS_URL"]).flushall()

    def stop_s3(self):
        self.site.services.s3.send(signal.SIGTERM)
        self.site.services.s3.process.wait()

    def freeze_worker(self):
        worker = self.chance.choice(self.site.workers)
        _signal_family(worker, signal.SIGSTOP)
        time.sleep(2 * LEASE_SECONDS)
        _signal_family(worker, signal.SIGCONT)

    def fill_disk(self):
        ballast, until = self.site.data / "ballast", math.inf
        with ballast.open("wb", buffering=0) as file:
            while time.monotonic() < until:  # It stays full for three seconds.
                try:
                    file.write(bytes(2**22))
                except OSError:
                    until = min(until, time.monotonic() + 3)
                    time.sleep(0.05)
        ballast.unlink()

    def cut_upload(self):
        def hang_up_in_a_chunk(upload):
            token, server = self.traffic.people["triage"][0]["token"], urlsplit(self.site.url)
            head = f"PUT /api/v1/uploads/{upload['id']}/chunks/0/ HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            head += f"Authorization: Bearer {token}\r\nContent-Length: 200000\r\n\r\n"
            with socket.create_connection((server.hostname, server.port)) as connection:
                connection.sendall(head.encode() + bytes(100_000))

        self.traffic.visit(midway=hang_up_in_a_chunk)

    def deadly_scan(self):
        self.traffic.visit(is_poisoned=True)

    def jump_clock(self):
        """In a short jump the workers also die with a scan, whose lease is then dated ahead."""

        def kill_workers_at(scan):
            give_up_at = time.monotonic() + 30
            while self.traffic.status_of(scan) == "queued" and time.monotonic() < give_up_at:
                time.sleep(0.01)
            for worker in self.site.workers:
                _signal_family(worker, signal.SIGKILL)
                worker.process.wait()
            self.revive()

        def meanwhile():
            if jump == SHORT_JUMP:
                self.traffic.visit(uploaded=kill_workers_at)
            else:
                time.sleep(2 * LEASE_SECONDS)

        jump = next(self.jumps)
        self.problems += problems_with_a_jump(self.traffic, self.clock, jump, meanwhile)


def _signal_family(service, number):
    """An analyser, like each of PostgreSQL's children, leads a process group of its own."""
    service.send(signal.SIGSTOP)  # So that all go at one moment
    subprocess.run(["pkill", f"-{number.value}", "-P", str(service.process.pid)], check=False)
    service.send(number)


@contextmanager
def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=900m", "drill", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def stale_pages(site, browser, pages):
    """Each page has been open throughout, and must come to match a fresh one."""

    def has_caught_up(page, watcher):
        fresh = site.window(browser, *watcher)
        is_same = comes_true(lambda: page.evaluate(ROWS) == fresh.evaluate(ROWS))
        return is_same and "D0" in str(page.evaluate(ROWS))

    return [f"{who[1]} did not catch up." for page, who in pages if not has_caught_up(page, who)]


def drill(mode, plan, chance, folder, logs):
    """Returns what went wrong."""
    faulty, hl7_port = faulty_decoder(folder), free_port()
    clock = Clock(Path(faulty, "sitecustomize.py"))
    variables = clock.variables | {
        "PYTHONPATH": faulty,
        "LUNGLINE_LEASE_SECONDS": str(LEASE_SECONDS),
        "LUNGLINE_IDLE_MINUTES": "600",  # Nobody touches the two pages.
        "LUNGLINE_HL7_LISTEN": f"127.0.0.1:{hl7_port}",
    }
    with (
        small_disk(folder / "data") as data,
        running_site(mode, data, logs, (1, 0, 0, 0), workers=2, **variables) as site,
        chromium() as browser,
    ):
        traffic, people = Traffic(site), site.facilities[0]
        feed, faults = Feed(traffic, hl7_port), Faults(site, traffic, clock, chance)
        watchers = ((people["triage"][1], "/worklist/"), (people["team"][1], "/board/"))
        pages = [(site.window(browser, *watcher), watcher) for watcher in watchers]
        traffic.start(feed.admit)
        for kind in plan:
            time.sleep(chance.uniform(0.5, 2))
            getattr(faults, kind)()
            faults.revive()
        traffic.stop()
        statuses = traffic.outcomes()
        problems = traffic.errors or [
            *(problem for visit in traffic.visits for problem in traffic.problems_of(visit)),
            *feed.problems(),
        ]
        problems += faults.problems + stale_pages(site, browser, pages)
    deadly = sum(visit.is_poisoned for visit in traffic.visits)
    messages = sum(len(admission.messages) for admission in feed.admissions)
    print(f"{mode}: {dict(Counter(plan))}")
    print(f"  {len(traffic.visits)} patients; scans {dict(statuses)}, {deadly} of them deadly")
    print(f"  {messages} HL7 messages acknowledged; {feed.resent} resends for want of an answer")
    all_well = "Nothing was lost or done twice, and both pages caught up."
    print(*problems or [all_well], sep="\n", flush=True)
    return problems


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=MODES, nargs="+", default=MODES)
    parser.add_argument("--faults", type=int, default=500, help="in each mode")
    parser.add_argument("--kinds", choices=KINDS + REGIONAL_KINDS, nargs="+", help="only these")
    parser.add_argument("--seed", type=int, default=0)
    options, problems = parser.parse_args(), []
    for mode, done in product(options.mode, range(0, options.faults, ROUND)):
        possible = KINDS + (REGIONAL_KINDS if mode == "region" else ())
        kinds = [kind for kind in possible if kind in (options.kinds or possible)]
        count, chance = min(ROUND, options.faults - done), random.Random(options.seed + done)
        chance.shuffle(plan := (kinds * count)[:count])
        (logs := Path("runs", "drill", mode)).mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory() as folder:
            problems += drill(mode, plan, chance, Path(folder), logs) if plan else []
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
