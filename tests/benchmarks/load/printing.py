"""The web process's memory, while the handover sheet is printed again and again."""

import random
import statistics
import string
import time

PATIENTS, PRINTS = 20, 20
LONG_NOTE_CHARACTERS = 10_000  # The longest that a note may be
MOST_GROWTH_MB = 30


def handover_sheets(bench):
    """A note changes before each print, so no two sheets are the same."""
    facility = bench.site.facilities[-1]
    nurse = facility["team"][0]
    coming = bench.site.call(nurse, "GET", "board/").json()["results"][:PATIENTS]
    for referral in coming:
        bench.post(nurse, f"referrals/{referral['id']}/arrive/")

    def write_note(referral, characters):
        text = "".join(random.choices(string.ascii_lowercase + " " * 5, k=characters))
        bench.post(nurse, f"episodes/{referral['episode']}/notes/", text=text)

    def seconds_to_print():
        began = time.perf_counter()
        assert bench.site.call(nurse, "GET", "ward.pdf").content.startswith(b"%PDF")
        return time.perf_counter() - began

    bench.restart()
    seconds_to_print()
    first_mb = bench.web_mb()
    bench.judge(f"web process after one sheet of {len(coming)} patients", first_mb, "MB")
    for texts, characters in (("short", 80), ("long", LONG_NOTE_CHARACTERS)):
        for referral in coming:
            write_note(referral, characters)
        taken = []
        for _ in range(PRINTS):
            write_note(random.choice(coming), characters)
            taken.append(seconds_to_print())
        note = f"{bench.web_peak_mb():.0f} MB at its peak, {statistics.median(taken):.1f} s a sheet"
        what = f"its growth after {PRINTS} more with {texts} notes"
        bench.judge(what, bench.web_mb() - first_mb, "MB", MOST_GROWTH_MB, note)
