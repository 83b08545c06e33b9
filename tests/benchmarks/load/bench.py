"""What the load benchmarks share: a site, a client, and the targets that have been missed."""

import re
import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import aiohttp
import numpy as np

from tests.drills.site import Site
from tests.scans import zipped

CHUNK_BYTES = 2**23


@dataclass
class Bench:
    mode: str
    site: Site
    web: aiohttp.ClientSession | None = None
    series: Path | None = None
    missed: list[str] = field(default_factory=list)

    @cached_property
    def scan_zip(self):
        return zipped({path.name: path.read_bytes() for path in self.series.iterdir()})

    def post(self, person, path, /, **fields):
        answer = self.site.call(person, "POST", path, json=fields)
        assert answer.ok, (path, answer.status_code, answer.text)
        return answer.json()

    def judge(self, what, found, unit, target=None, note=""):
        limit = "" if target is None else f" (target: {target:g})"
        print(f"  {what}: {found:.3g} {unit}{limit} {note}".rstrip(), flush=True)
        if target is not None and not found <= target:
            self.missed.append(f"{what} ({self.mode})")

    def judge_p95(self, what, seconds, target_ms):
        median = f"median {1000 * np.median(seconds):.0f}, of {len(seconds)}"
        self.judge(f"{what}, p95", 1000 * np.percentile(seconds, 95), "ms", target_ms, median)

    async def fetch(self, person, path, **headers):
        """The seconds that it took, and the answer."""
        began, headers = time.perf_counter(), as_browser(person) | headers
        async with self.web.get(path, headers=headers, allow_redirects=False) as response:
            assert response.status == 200, (path, response.status)
            content = await response.read()
        return time.perf_counter() - began, content

    def upload(self, episode, size, chunks):
        triage, files = self.site.facilities[0]["triage"][0], [{"name": "scan.zip", "size": size}]
        path = f"episodes/{episode}/uploads/"
        state = self.site.call(triage, "POST", path, json={"files": files}).json()
        for chunk in chunks:
            path = f"uploads/{state['id']}/chunks/{state['received']}/"
            state = self.site.call(triage, "PUT", path, data=chunk).json()
        return state["scan"]

    def wait_for(self, scan, past=("queued", "running")):
        triage = self.site.facilities[0]["triage"][0]
        while self.site.call(triage, "GET", f"scans/{scan}/").json()["status"] in past:
            time.sleep(0.5)

    def restart(self):
        self.site.web.kill()
        self.site.web.start()

    def web_cpu_seconds(self):
        return cpu_seconds(self.site.web)

    def web_peak_mb(self):
        return self.web_mb("VmHWM")

    def web_mb(self, measure="VmRSS"):
        status = Path(f"/proc/{self.site.web.process.pid}/status").read_text()
        return int(re.search(rf"{measure}:\s+(\d+)", status)[1]) * 1024 / 1e6


def cpu_seconds(service):
    """Of its own process, without its children or the database's."""
    stat = Path(f"/proc/{service.process.pid}/stat").read_text()
    return sum(map(int, stat.rpartition(")")[2].split()[11:13])) / 100


def as_browser(person):
    return {"Cookie": f"sessionid={person['session']}; csrftoken={'a' * 32}"}


def in_chunks(content):
    return [content[at : at + CHUNK_BYTES] for at in range(0, len(content), CHUNK_BYTES)]
