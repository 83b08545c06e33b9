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
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from redis import Redis

from tests.browser.people import chromium
from tests.drills.site import MODES, running_site
from tests.drills.traffic import Traffic
from tests.faults import faulty_decoder
from tests.server import eventually

LEASE_SECONDS = 3
ROUND = 100  # Faults for one installation. With more, its patients alone would fill the small disk.
SERVICES = ("postgresql", "redis", "s3")
ROWS = """[...document.querySelectorAll('main li[data-stamp]')]
    .map((row) => row.innerText.replace(/.*(min|:).*/g, ''))"""  # Without the times, which move


class Faults:
    """Each is followed by a restart of whatever died, as a service manager would do it."""

    def __init__(self, site, traffic, chance):
        self.site, self.traffic, self.chance = site, traffic, chance
        self.ours = [*site.workers, site.web]
        self.theirs = [getattr(site.services, name) for name in SERVICES] if site.services else []

    def kinds(self):
        kinds = [self.kill_worker, self.kill_web, self.kill_everything, self.freeze_worker]
        kinds += [self.fill_disk, self.cut_upload, self.deadly_scan]
        regional = [self.restart_postgresql, self.restart_redis, self.flush_redis, self.stop_s3]
        return kinds + (regional if self.theirs else [])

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


def drill(mode, count, seed, folder, logs):
    """Returns what went wrong."""
    chance = random.Random(seed)
    variables = {"PYTHONPATH": faulty_decoder(folder), "LUNGLINE_LEASE_SECONDS": str(LEASE_SECONDS)}
    variables["LUNGLINE_IDLE_MINUTES"] = "600"  # Nobody touches the two pages.
    with (
        small_disk(folder / "data") as data,
        running_site(mode, data, logs, (1, 0, 0, 0), workers=2, **variables) as site,
        chromium() as browser,
    ):
        traffic, people = Traffic(site), site.facilities[0]
        watchers = [
            (people["triage"][1], "/worklist/"),
            (people["team"][1], "/board/"),
        ]
        pages = [site.window(browser, *watcher) for watcher in watchers]
        faults = Faults(site, traffic, chance)
        plan = (faults.kinds() * count)[:count]
        chance.shuffle(plan)
        traffic.start()
        for fault in plan:
            time.sleep(chance.uniform(0.5, 2))
            fault()
            faults.revive()
        traffic.stop()
        statuses = Counter(traffic.outcome_of(visit) for visit in traffic.visits if visit.scan)
        problems = traffic.errors or [
            f for visit in traffic.visits for f in traffic.faults_in(visit)
        ]
        for page, watcher in zip(pages, watchers, strict=True):
            fresh = site.window(browser, *watcher)
            with suppress(AssertionError):
                eventually(lambda: page.evaluate(ROWS) == fresh.evaluate(ROWS), seconds=45)  # noqa: B023
            if page.evaluate(ROWS) != fresh.evaluate(ROWS) or "D0" not in str(page.evaluate(ROWS)):
                problems.append(f"{watcher[1]} did not catch up.")
        deadly = sum(visit.is_poisoned for visit in traffic.visits)
        print(f"{mode}: {dict(Counter(fault.__name__ for fault in plan))}")
        print(f"  {len(traffic.visits)} patients; scans {dict(statuses)}, {deadly} of them deadly")
        print(
            *problems or ["Nothing was lost or done twice, and both pages caught up."],
            sep="\n",
            flush=True,
        )
    return problems


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=MODES, nargs="+", default=MODES)
    parser.add_argument("--faults", type=int, default=500, help="in each mode")
    parser.add_argument("--seed", type=int, default=0)
    options, problems = parser.parse_args(), []
    for mode, done in product(options.mode, range(0, options.faults, ROUND)):
        (logs := Path("runs", "drill", mode)).mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory() as folder:
            count = min(ROUND, options.faults - done)
            problems += drill(mode, count, options.seed + done, Path(folder), logs)
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
