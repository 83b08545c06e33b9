"""Pages, sockets, a result and a large transfer, on 100,000 patients and 20,000 referrals."""

import argparse
import asyncio
import random
import re
import resource
import statistics
import time
from collections import defaultdict
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import numpy as np
import pydicom

from tests.benchmarks.analyse_speed import time_lungline, write_series
from tests.browser.people import chromium
from tests.drills.site import MODES, running_site
from tests.scans import zipped

SIZES = (20, 5000, 50, 1000)  # Facilities, and for each: patients, open episodes, referrals
USERS, THINK_SECONDS, BUSY_SECONDS = 20, 2, 40
SOCKETS = {"region": (1000, 100), "embedded": (150, 50)}
UPDATES, CHUNK_BYTES = 40, 2**23


def p95_ms(seconds):
    return f"{1000 * np.percentile(seconds, 95):.0f} ms (median {1000 * np.median(seconds):.0f})"


def as_browser(person):
    return {"Cookie": f"sessionid={person['session']}"}


async def fetch(web, person, path):
    began = time.perf_counter()
    async with web.get(path, headers=as_browser(person), allow_redirects=False) as response:
        assert response.status == 200, (path, response.status)
        await response.read()
    return time.perf_counter() - began


def upload(site, episode, size, chunks):
    triage, files = site.facilities[0]["triage"][0], [{"name": "scan.zip", "size": size}]
    state = site.call(triage, "POST", f"episodes/{episode}/uploads/", json={"files": files}).json()
    for chunk in chunks:
        path = f"uploads/{state['id']}/chunks/{state['received']}/"
        state = site.call(triage, "PUT", path, data=chunk).json()
    return state["scan"]


async def pages(site, web, series):
    """Each user opens a page every two seconds or so, while scans are analysed back to back."""
    content = zipped({path.name: path.read_bytes() for path in series.iterdir()})
    chunks = [content[at : at + CHUNK_BYTES] for at in range(0, len(content), CHUNK_BYTES)]
    triage, episode = site.facilities[0]["triage"][0], site.facilities[0]["patients"][0]["episode"]
    scans, seconds = [], defaultdict(list)
    kinds = cycle([("triage", "/worklist/"), ("team", "/board/"), ("patients", "/my/")])
    users = [
        (facility[role][0], path)
        for facility, (role, path) in zip(site.facilities[:USERS], kinds, strict=False)
    ]
    await asyncio.gather(*(fetch(web, *user) for user in users))
    until = time.monotonic() + BUSY_SECONDS

    def keep_the_worker_busy():
        while time.monotonic() < until:
            scans.append(upload(site, episode, len(content), chunks))
            while site.call(triage, "GET", f"scans/{scans[-1]}/").json()["status"] == "queued":
                time.sleep(0.5)

    async def user(person, path):
        while time.monotonic() < until:
            await asyncio.sleep(random.uniform(0, 2 * THINK_SECONDS))
            seconds[path].append(await fetch(web, person, path))

    await asyncio.gather(asyncio.to_thread(keep_the_worker_busy), *(user(*one) for one in users))
    print(f"  while {len(scans)} scans were uploaded and analysed:")
    for path, taken in seconds.items():
        print(f"  {path}: p95 {p95_ms(taken)} of {len(taken)} (target: 200 ms)")
    while site.call(triage, "GET", f"scans/{scans[-1]}/").json()["status"] in ("queued", "running"):
        await asyncio.sleep(1)


async def sockets(site, web, patient_count, staff_count):
    """From the start of a change until each page that shows it has heard, and fetched itself."""
    facilities = site.facilities[: staff_count // 5]
    began, seconds = {}, []

    async def listen(socket, person, path):
        heard = set()
        async for message in socket:
            if (topic := message.json()["topic"]) in began.keys() - heard:
                heard.add(topic)
                await fetch(web, person, path)
                seconds.append(time.perf_counter() - began[topic])

    patients = [
        (f, p) for f in facilities for p in f["patients"][: patient_count // len(facilities)]
    ]
    people = [(patient, "/my/") for _, patient in patients]
    for role, path in (("triage", "/worklist/"), ("team", "/board/")):
        people += [(person, path) for facility in facilities for person in facility[role]]
    listeners = []
    for person, path in people:
        socket = await web.ws_connect("/ws/", headers=as_browser(person), origin=site.url)
        listeners.append(asyncio.create_task(listen(socket, person, path)))
    for facility, patient in random.sample(patients, UPDATES):
        began[patient["episode"]] = time.perf_counter()
        path, token = (
            f"/api/v1/episodes/{patient['episode']}/lab-results/",
            facility["triage"][0]["token"],
        )
        await web.post(
            path, json={"test": "CRP", "result": "80"}, headers={"Authorization": f"Bearer {token}"}
        )
        await asyncio.sleep(1)
    await asyncio.sleep(3)
    for listener in listeners:
        listener.cancel()
    print(
        f"  {len(people)} sockets: {len(seconds)} of {6 * UPDATES} shown, "
        f"p95 {p95_ms(seconds)} (target: 1 s)"
    )


def last_byte_to_screen(site, series, out):
    triage, header = site.facilities[1]["triage"][0], pydicom.dcmread(next(series.iterdir()))
    chart = {
        "family_name": str(header.PatientName),
        "record_number": header.PatientID,
        "birth_date": "1940-05-17",
    }
    (episode,) = site.call(triage, "POST", "patients/", json=chart).json()["episodes"]
    ours, alone, sent = [], [], []
    for _ in range(3):
        with chromium() as browser:
            page = site.window(browser, triage, f"/episodes/{episode}/upload/")
            page.on(
                "request",
                lambda request: request.method == "PUT" and sent.append(time.perf_counter()),
            )
            page.locator("#folder").set_input_files(series)
            page.wait_for_function("() => document.querySelector('h2.verdict')", polling=50)
            ours.append(time.perf_counter() - sent[-1])
        # Or the next would only be a repeat of it.
        scan = site.call(triage, "GET", f"scans/?episode={episode}").json()["results"][0]["id"]
        site.call(triage, "POST", f"scans/{scan}/retract/", json={"reason": "Timed"})
        alone.append(time_lungline(series, out)[0])
    on_screen, command = map(statistics.median, (ours, alone))
    print(
        f"  last byte to result on screen: {on_screen:.1f} s; "
        f"the command takes {command:.1f} s (target: 1 s more)"
    )


def large_transfer(site):
    site.web.kill()
    site.web.start()
    triage, episode = site.facilities[0]["triage"][0], site.facilities[0]["patients"][1]["episode"]
    scan = upload(site, episode, 2**30, [random.randbytes(CHUNK_BYTES)] * (2**30 // CHUNK_BYTES))
    response = site.call(triage, "GET", f"scans/{scan}/originals.zip", stream=True)
    assert sum(map(len, response.iter_content(2**20))) > 2**30
    status = Path(f"/proc/{site.web.process.pid}/status").read_text()
    megabytes = int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6
    print(
        f"  web process, 1 GB up and down: {megabytes:.0f} MB at its peak (target: 300)", flush=True
    )


async def live(site, mode, series):
    unbounded, no_cookies = (
        aiohttp.TCPConnector(limit=0, force_close=True),
        aiohttp.DummyCookieJar(),
    )
    async with aiohttp.ClientSession(site.url, connector=unbounded, cookie_jar=no_cookies) as web:
        await pages(site, web, series)
        await sockets(site, web, *SOCKETS[mode])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path, help="a folder that holds one DICOM series")
    parser.add_argument("--mode", choices=MODES, nargs="+", default=MODES)
    options = parser.parse_args()
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    random.seed(0)
    with TemporaryDirectory() as scratch:
        (series := Path(scratch, "series")).mkdir()
        write_series(options.scan, series)
        for mode in options.mode:
            (logs := Path("runs", "load", mode)).mkdir(parents=True, exist_ok=True)
            with running_site(mode, Path(scratch, mode), logs, SIZES) as site:
                print(mode, flush=True)
                asyncio.run(live(site, mode, series))
                last_byte_to_screen(site, series, Path(scratch, "out"))
                large_transfer(site)


if __name__ == "__main__":
    main()
