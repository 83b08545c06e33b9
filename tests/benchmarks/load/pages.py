"""Lists, charts and the patient's page."""

import asyncio
import random
import statistics
import time
from collections import defaultdict
from itertools import cycle

from tests.benchmarks.load.bench import in_chunks

USERS, THINK_SECONDS, BUSY_SECONDS = 20, 2, 40
ROUNDS = 5
LIST_MS, PATIENTS_PAGE_MS = 100, 200


async def cost_of_a_list(bench):
    """The web process's own CPU time for a whole worklist of 50."""
    desks = [facility["triage"][0] for facility in bench.site.facilities]
    await bench.fetch(desks.pop(), "/worklist/")  # Templates are compiled once.

    async def each_ms(people):
        before = bench.web_cpu_seconds()
        for person in people:
            assert (await bench.fetch(person, "/worklist/"))[1].count(b"data-stamp") == 50
        return 1000 * (bench.web_cpu_seconds() - before) / len(people)

    bench.judge(
        "CPU for a list of 50 that this process has never drawn", await each_ms(desks), "ms"
    )
    bench.judge("CPU for a list of 50", await each_ms(desks * ROUNDS), "ms", 20)


async def long_chart(bench):
    facility = bench.site.facilities[0]
    paths = [f"/episodes/{patient['episode']}/" for patient in facility["patients"][2:4]]
    rounds = [[await bench.fetch(facility["triage"][0], p) for p in paths] for _ in range(15)]
    short, long = (statistics.median(one[n][0] for one in rounds) for n in (0, 1))
    what = "a chart with 500 sets against 50"
    bench.judge(f"{what}, time", long / short, "times", 1.5, f"{1000 * long:.0f} ms")
    bench.judge(f"{what}, bytes", len(rounds[0][1][1]) / len(rounds[0][0][1]), "times", 1.5)


async def busy_pages(bench):
    """Each user opens a page every two seconds or so, while scans are analysed back to back."""
    facilities, scans, seconds = bench.site.facilities, [], defaultdict(list)
    kinds = cycle([("triage", "/worklist/"), ("team", "/board/"), ("patients", "/my/")])
    users = [(f[role][0], path) for f, (role, path) in zip(facilities[:USERS], kinds, strict=False)]
    await asyncio.gather(*(bench.fetch(*user) for user in users))
    until = time.monotonic() + BUSY_SECONDS

    def keep_the_worker_busy():
        while time.monotonic() < until:
            episode = facilities[0]["patients"][0]["episode"]
            scans.append(bench.upload(episode, len(bench.scan_zip), in_chunks(bench.scan_zip)))
            bench.wait_for(scans[-1], past=["queued"])
        bench.wait_for(scans[-1])

    async def user(person, path):
        while time.monotonic() < until:
            await asyncio.sleep(random.uniform(0, 2 * THINK_SECONDS))
            seconds[path].append((await bench.fetch(person, path))[0])

    await asyncio.gather(asyncio.to_thread(keep_the_worker_busy), *(user(*one) for one in users))
    for path, taken in sorted(seconds.items()):
        target_ms = PATIENTS_PAGE_MS if path == "/my/" else LIST_MS
        bench.judge_p95(f"{path} beside {len(scans)} analyses", taken, target_ms)
