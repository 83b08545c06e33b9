"""Time the viewer on a phone with a slow connection."""

import argparse
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.browser.people import PHONE, People, chromium
from tests.server import Demo

SLOW_4G = {"latency": 150, "downloadThroughput": 1.6e6 / 8, "uploadThroughput": 750e3 / 8}
RUNS = 5
FIRST_IMAGE = """() => new Promise((resolve) => new PerformanceObserver((list) => {
    const [entry] = list.getEntries();
    resolve(entry.renderTime || entry.loadTime);
}).observe({ type: "element", buffered: true }))"""
# Jumps to slices that cannot have been prefetched, and times each until it is on screen.
SCROLL = """async () => {
    const viewer = document.querySelector("slice-viewer");
    const waits = [];
    for (let jump = 0; jump < 30; jump++) {
        const [index, began] = [(jump * 37) % viewer.counts[0], performance.now()];
        viewer.scroll(index - viewer.state.at[0]);
        while (!viewer.dataset.shown.startsWith(`axial ${index} `)) {
            await new Promise(requestAnimationFrame);
        }
        waits.push([began, performance.now() - began, viewer.dataset.shown.endsWith("rough")]);
    }
    return waits;
}"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    scan = parser.parse_args().scan.resolve()
    with (
        TemporaryDirectory() as data,
        Demo.running(Path(data), "--no-samples", "--scans", scan) as demo,
        chromium() as browser,
    ):
        url = f"/scans/{demo.settled_scans()[0]['id']}/"
        people, firsts, readies, waits = People(browser, demo), [], [], []
        for _ in range(RUNS):  # Each in a new profile, coming from the reading list
            page = people.staff("radiologist", viewport=PHONE)
            page.wait_for_load_state("networkidle")
            tools = page.context.new_cdp_session(page)
            tools.send("Network.enable")
            tools.send("Network.emulateNetworkConditions", {"offline": False, **SLOW_4G})
            page.goto(url, wait_until="commit")
            firsts.append(page.evaluate(FIRST_IMAGE))
            page.wait_for_selector("slice-viewer[data-shown*=axial]")
            jumps = page.evaluate(SCROLL)
            first = next(n for n, (_, _, is_preview) in enumerate(jumps) if is_preview)
            readies.append(sum(jumps[first][:2]))
            waits += [wait for _, wait, _ in jumps[first + 1 :]]
            page.context.close()
    print(f"first image: {statistics.median(firsts):.0f} ms, median of {RUNS} (target: 1,000)")
    print(f"every slice at hand after: {statistics.median(readies):.0f} ms")
    print(f"then a jump takes: {statistics.median(waits):.0f} ms, at most {max(waits):.0f}")


if __name__ == "__main__":
    main()
