"""Reading, correcting and moving scans."""

import asyncio
import random
import statistics
import time
from itertools import cycle, islice

import pydicom

from tests.benchmarks.analyse_speed import time_lungline
from tests.benchmarks.load.bench import CHUNK_BYTES, in_chunks
from tests.browser.people import chromium

READERS, SCANS, SLICES_EACH = 10, 3, 40
SLICES_A_SECOND, NEAR, RUN = 20, 6, 8  # A quick wheel, and as in the viewer's slices.js
NO_SLOWER = 1.15  # Two medians of the same page differ by about this much.


def analysed(bench):
    facility, scan_zip, scans = bench.site.facilities[0], bench.scan_zip, []
    for patient in facility["patients"][4 : 4 + SCANS]:
        scans.append(bench.upload(patient["episode"], len(scan_zip), in_chunks(scan_zip)))
        bench.wait_for(scans[-1])
        assert bench.site.call(facility["triage"][0], "POST", f"scans/{scans[-1]}/confirm/").ok
    return scans


async def readers(bench, scans):
    """Each asks for the next coronal slice as soon as the last has come."""
    person = bench.site.facilities[0]["radiologist"][0]

    async def scroll(scan, start):
        paths = (f"/api/v1/scans/{scan}/slices/{start + n}/voxels" for n in range(SLICES_EACH))
        return [(await bench.fetch(person, f"{p}?plane=coronal&fluid=true"))[0] for p in paths]

    each = enumerate(islice(cycle(scans), READERS))
    taken = await asyncio.gather(*(scroll(scan, 200 + 10 * n) for n, scan in each))
    bench.judge_p95(
        f"a coronal slice with {READERS} readers", [s for one in taken for s in one], 150
    )


async def scrolling_readers(bench, scans, plane):
    """Each scrolls steadily and fetches as the viewer does. It waits for a slice that is late."""
    person = bench.site.facilities[0]["radiologist"][0]

    async def scroll(scan, start):
        def fetch(first, last):
            path = f"/api/v1/scans/{scan}/slices/{first}/voxels?plane={plane}&fluid=true&to={last}"
            request = asyncio.create_task(bench.fetch(person, path))
            return dict.fromkeys(range(first, last + 1), request)

        await asyncio.sleep(random.random())
        asked, waits = fetch(start, start), []
        for index in range(start, start + SLICES_EACH):
            if (first := max(asked) + 1) <= index + NEAR:
                asked |= fetch(first, first + RUN - 1)
            due = time.perf_counter()
            await asked[index]
            waits.append(time.perf_counter() - due)
            await asyncio.sleep(1 / SLICES_A_SECOND)
        await asyncio.gather(*asked.values())
        return waits

    first = 0 if plane == "axial" else 200
    each = enumerate(islice(cycle(scans), READERS))
    taken = await asyncio.gather(*(scroll(scan, first + n) for n, scan in each))
    what = f"the next {plane} slice with {READERS} readers scrolling"
    bench.judge_p95(what, [s for one in taken for s in one], 100)


async def corrections(bench, scan):
    facility = bench.site.facilities[0]
    reader = facility["radiologist"][0]

    async def correct(version, count, points):
        wander = [[150 + n % 60, 250 + n // 60] for n in range(points)]
        stroke = {"lesion": 1, "radius_mm": 4, "points_xy": wander}
        body = {
            "replaces": version,
            "strokes": [stroke | {"slice": 30 + n % 60} for n in range(count)],
        }
        began = time.perf_counter()
        assert bench.site.call(reader, "POST", f"scans/{scan}/correct/", json=body).ok
        taken = time.perf_counter() - began
        await bench.fetch(reader, f"/api/v1/scans/{scan}/preview/labels?fluid=true")
        return taken

    async def worklist_seconds():
        taken = [(await bench.fetch(facility["triage"][0], "/worklist/"))[0] for _ in range(40)]
        return statistics.median(taken)

    bench.restart()
    taken = [await correct(version, version + 1, 50) for version in range(12)]
    bench.judge(
        "a stroke measured", statistics.median(taken), "s", note=f"the first {taken[0]:.1f}"
    )
    bench.judge("web process after 12 corrections, at its peak", bench.web_peak_mb(), "MB", 400)
    before = await worklist_seconds()
    await correct(12, 400, 1000)
    bench.judge(
        "worklist after 400 long strokes", await worklist_seconds() / before, "times", NO_SLOWER
    )


def last_byte_to_screen(bench, out):
    site, series = bench.site, bench.series
    triage, header = site.facilities[1]["triage"][0], pydicom.dcmread(next(series.iterdir()))
    chart = {"family_name": str(header.PatientName), "record_number": header.PatientID}
    patient = site.call(triage, "POST", "patients/", json=chart | {"birth_date": "1940-05-17"})
    (episode,), ours, alone, sent = patient.json()["episodes"], [], [], []
    for _ in range(3):
        with chromium() as browser:
            page = site.window(browser, triage, f"/episodes/{episode}/upload/")
            page.on("request", lambda asked: asked.method == "PUT" and sent.append(time.time()))
            page.locator("#folder").set_input_files(series)
            page.wait_for_function("() => document.querySelector('h2.verdict')", polling=50)
            ours.append(time.time() - sent[-1])
        # Or the next would only be a repeat of it.
        scan = site.call(triage, "GET", f"scans/?episode={episode}").json()["results"][0]["id"]
        site.call(triage, "POST", f"scans/{scan}/retract/", json={"reason": "Timed"})
        alone.append(time_lungline(series, out)[0])
    beyond = statistics.median(ours) - statistics.median(alone)
    bench.judge("last byte to result on screen, beyond the command", beyond, "s", 1)


def large_transfer(bench):
    bench.restart()
    facility, chunks = (
        bench.site.facilities[0],
        [random.randbytes(CHUNK_BYTES)] * (2**30 // CHUNK_BYTES),
    )
    scan = bench.upload(facility["patients"][1]["episode"], 2**30, chunks)
    path = f"scans/{scan}/originals.zip"
    response = bench.site.call(facility["triage"][0], "GET", path, stream=True)
    assert sum(map(len, response.iter_content(2**20))) > 2**30
    bench.judge("web process with 1 GB up and down, at its peak", bench.web_peak_mb(), "MB", 300)
