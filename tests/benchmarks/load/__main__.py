"""Pages, sockets, scans and printing, on 100,000 patients and 20,000 referrals."""

import argparse
import asyncio
import random
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from tests.benchmarks.analyse_speed import write_series
from tests.benchmarks.load import pages, printing, scans, sockets
from tests.benchmarks.load.bench import Bench
from tests.drills.site import MODES, running_site

FACILITIES = 20
IN_EACH = (5000, 50, 1000)  # Patients, open episodes and referrals
MOST_OPEN_FILES = 16_384


async def upload(bench):
    await asyncio.to_thread(scans.last_byte_to_screen, bench, bench.series.with_name("out"))


async def lists(bench):
    await pages.cost_of_a_list(bench)
    await pages.long_chart(bench)
    await pages.busy_pages(bench)


async def reading(bench):
    analysed = scans.analysed(bench)
    await scans.readers(bench, analysed)
    for plane in ("axial", "coronal"):
        await scans.scrolling_readers(bench, analysed, plane)
    await scans.corrections(bench, analysed[0])


# In the order in which they run. The upload is first: once another chart has its study, it is held.
PARTS = {
    "upload": upload,
    "lists": lists,
    "sockets": sockets.changes_shown,
    "broadcast": sockets.one_change_to_all,
    "reading": reading,
    "transfer": lambda bench: asyncio.to_thread(scans.large_transfer, bench),
    "printing": lambda bench: asyncio.to_thread(printing.handover_sheets, bench),
}
NEED_THE_SCAN = {"upload", "lists", "reading"}


async def run(mode, site, series, parts):
    """Returns the targets that were missed."""
    unbounded = aiohttp.TCPConnector(limit=0, force_close=True)
    no_cookies = aiohttp.DummyCookieJar()
    async with aiohttp.ClientSession(site.url, connector=unbounded, cookie_jar=no_cookies) as web:
        bench = Bench(mode, site, web, series)
        for name in (name for name in PARTS if name in parts):
            await PARTS[name](bench)
    return bench.missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path, help="a folder that holds one DICOM series")
    parser.add_argument("--mode", choices=MODES, nargs="+", default=MODES)
    parser.add_argument("--parts", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument("--facilities", type=int, default=FACILITIES, help="3 or more")
    options, missed = parser.parse_args(), []
    allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (MOST_OPEN_FILES, allowed))
    random.seed(0)
    with TemporaryDirectory() as scratch:
        (series := Path(scratch, "series")).mkdir()
        if NEED_THE_SCAN.intersection(options.parts):
            write_series(options.scan, series)
        for mode in options.mode:
            (logs := Path("runs", "load", mode)).mkdir(parents=True, exist_ok=True)
            began, sizes = time.monotonic(), (options.facilities, *IN_EACH)
            with running_site(mode, Path(scratch, mode), logs, sizes) as site:
                print(f"{mode}, filled in {time.monotonic() - began:.0f} s", flush=True)
                missed += asyncio.run(run(mode, site, series, options.parts))
    print(f"Missed: {'; '.join(missed)}." if missed else "Every target was met.")


if __name__ == "__main__":
    main()
