"""From a change to the screens that show it."""

import asyncio
import random
import re
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import cycle, islice

from tests.benchmarks.load.bench import as_browser

SOCKETS = {"region": 10_000, "embedded": 500}
UPDATES = 60  # One a second, so they span the hub's check of every socket, made once a minute.
CONNECTING_AT_ONCE = 8
LISTS = (("triage", "/worklist/"), ("team", "/board/"))


@dataclass
class Screen:
    person: dict
    path: str
    page: bytes = b""


async def change(bench, facility, patient):
    path = f"/api/v1/episodes/{patient['episode']}/observations/"
    token = {"Authorization": f"Bearer {facility['triage'][0]['token']}"}
    async with bench.web.post(
        path, json={"pulse": random.choice([70, 115])}, headers=token
    ) as done:
        assert done.ok


@asynccontextmanager
async def connected(bench, screens, on_topic):
    """Each screen has a socket. It is read from the start, or it would miss the server's pings."""
    sockets, readers, waiting, began = [], [], iter(screens), time.perf_counter()

    async def read(socket, screen):
        async for message in socket:
            await on_topic(screen, message.json()["topic"])

    async def connect_some():
        for screen in waiting:
            headers = as_browser(screen.person)
            socket = await bench.web.ws_connect("/ws/", headers=headers, origin=bench.site.url)
            sockets.append(socket)
            readers.append(asyncio.create_task(read(socket, screen)))

    bench.restart()  # So that none of an earlier part's sockets counts towards the limit
    await asyncio.gather(*(connect_some() for _ in range(CONNECTING_AT_ONCE)))
    bench.judge(f"opening {len(sockets)} sockets", time.perf_counter() - began, "s")
    yield
    bench.judge("sockets that were dropped", sum(one.done() for one in readers), "", 0)
    bench.judge("web process with them open", bench.web_mb(), "MB")
    await asyncio.gather(*(socket.close() for socket in sockets))
    await asyncio.gather(*readers)


async def changes_shown(bench):
    """Until each page that shows a change has heard, and fetched what it lacks. All staff have
    their list open. The other sockets are patients', some of whom have several devices."""
    facilities, began, heard, seconds, openings = bench.site.facilities, {}, set(), [], []
    staff = [Screen(one, path) for f in facilities for role, path in LISTS for one in f[role]]
    everyone = [(f, patient) for f in facilities for patient in f["patients"]]
    devices = islice(cycle(everyone), SOCKETS[bench.mode] - len(staff))
    phones = [Screen(patient, "/my/") for _, patient in devices]

    async def refresh(screen, topic):
        if topic in began and (id(screen), topic) not in heard:
            heard.add((id(screen), topic))
            stamps = b" ".join([b"-", *re.findall(rb'data-stamp="(\w+)"', screen.page)]).decode()
            header = {"X-Lungline-Refresh": stamps}
            screen.page = (await bench.fetch(screen.person, screen.path, **header))[1]
            seconds.append(time.perf_counter() - began[topic])

    async def keep_opening_lists():
        while True:
            await asyncio.sleep(random.random())
            screen = random.choice(staff)
            openings.append((await bench.fetch(screen.person, screen.path))[0])

    async with connected(bench, [*phones, *staff], refresh):
        for screen in (*staff, phones[0]):
            screen.page = (await bench.fetch(screen.person, screen.path))[1]
        expected, reader = 0, asyncio.create_task(keep_opening_lists())
        for facility, patient in random.sample(everyone, UPDATES):
            expected += len(staff) // len(facilities) + sum(p.person is patient for p in phones)
            began[patient["episode"]] = time.perf_counter()
            await change(bench, facility, patient)
            await asyncio.sleep(began[patient["episode"]] + 1 - time.perf_counter())
        await asyncio.sleep(2)
        assert reader.cancel(), reader.exception()
        bench.judge_p95(f"change to fetched page with {SOCKETS[bench.mode]} sockets", seconds, 1000)
        bench.judge("updates never shown", expected - len(seconds), f"of {expected}", 0)
        bench.judge_p95("a whole list opened meanwhile", openings, None)


async def one_change_to_all(bench):
    facility, heard_at, have_all = bench.site.facilities[1], {}, asyncio.Event()
    screens = [Screen(facility["triage"][1], "/worklist/") for _ in range(SOCKETS[bench.mode])]
    patient = facility["patients"][0]

    async def note(screen, topic):
        if topic == patient["episode"]:
            heard_at.setdefault(id(screen), time.perf_counter())
            if len(heard_at) == len(screens):
                have_all.set()

    async with connected(bench, screens, note):
        await change(bench, facility, facility["patients"][1])  # A new process's first is slow.
        await asyncio.sleep(3)
        heard_at.clear()
        have_all.clear()
        began = time.perf_counter()
        await change(bench, facility, patient)
        await asyncio.wait_for(have_all.wait(), 60)
        heard_ms = 1000 * (max(heard_at.values()) - began)
        bench.judge(f"one change heard by all {len(screens)} sockets", heard_ms, "ms", 1000)
