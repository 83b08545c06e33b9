"""From a change to the screens that show it."""

import asyncio
import random
import re
import time
from itertools import cycle, islice

from tests.benchmarks.load.bench import as_browser

SOCKETS = {"region": 3000, "embedded": 500}
UPDATES = 40


async def change(bench, facility, patient):
    path = f"/api/v1/episodes/{patient['episode']}/observations/"
    token = {"Authorization": f"Bearer {facility['triage'][0]['token']}"}
    async with bench.web.post(
        path, json={"pulse": random.choice([70, 115])}, headers=token
    ) as done:
        assert done.ok


async def connect(bench, person):
    return await bench.web.ws_connect("/ws/", headers=as_browser(person), origin=bench.site.url)


async def changes_shown(bench):
    """Until each page that shows a change has heard, and fetched what it lacks. All staff have
    their list open. The other sockets are patients', some of whom have several devices."""
    facilities, began, seconds = bench.site.facilities, {}, []

    async def listen(socket, person, path, page):
        heard = set()
        async for message in socket:
            if (topic := message.json()["topic"]) in began.keys() - heard:
                heard.add(topic)
                stamps = b" ".join([b"-", *re.findall(rb'data-stamp="(\w+)"', page)]).decode()
                page = (await bench.fetch(person, path, **{"X-Lungline-Refresh": stamps}))[1]
                seconds.append(time.perf_counter() - began[topic])

    lists = (("triage", "/worklist/"), ("team", "/board/"))
    staff = [(one, path) for f in facilities for role, path in lists for one in f[role]]
    everyone = [(f, patient) for f in facilities for patient in f["patients"]]
    watching = list(islice(cycle(everyone), SOCKETS[bench.mode] - len(staff)))
    listeners = []
    for person, path in (*staff, *((patient, "/my/") for _, patient in watching)):
        page = b"" if path == "/my/" else (await bench.fetch(person, path))[1]
        socket = await connect(bench, person)
        listeners.append((socket, asyncio.create_task(listen(socket, person, path, page))))
    expected = 0
    for facility, patient in random.sample(everyone, UPDATES):
        expected += len(staff) // len(facilities) + sum(one is patient for _, one in watching)
        began[patient["episode"]] = time.perf_counter()
        await change(bench, facility, patient)
        await asyncio.sleep(1)
    await asyncio.sleep(2)
    await asyncio.gather(*(socket.close() for socket, _ in listeners))
    bench.judge_p95(f"change to screen with {len(listeners)} sockets", seconds, 1000)
    bench.judge("updates never shown", expected - len(seconds), f"of {expected}", 0)


async def one_change_to_all(bench):
    facility = bench.site.facilities[1]
    sockets = [await connect(bench, facility["triage"][1]) for _ in range(SOCKETS[bench.mode])]
    began = time.perf_counter()
    await change(bench, facility, facility["patients"][0])
    await asyncio.gather(*(socket.receive_json(timeout=60) for socket in sockets))
    heard_ms = 1000 * (time.perf_counter() - began)
    await asyncio.gather(*(socket.close() for socket in sockets))
    bench.judge(f"one change heard by all {len(sockets)} sockets", heard_ms, "ms", 1000)
