import csv
import io
from datetime import datetime

from tests.backend.world import NEWS2_OF_8


def rows(person, month):
    text = person.download(f"/api/v1/monthly.csv?month={month}").decode("utf-8-sig")
    return {row.pop("facility"): row for row in csv.DictReader(io.StringIO(text))}


def test_each_wait_and_stay_counts_in_its_own_facilitys_month(world):
    world.clock.move_to(datetime(2099, 4, 20, 12, tzinfo=world.north.zone))
    world.observe(NEWS2_OF_8)
    world.wait(minutes=12)  # Past the review's deadline
    world.triage.post(f"tasks/{world.task('review').pk}/review/", review="Seen")
    world.observe()
    for minutes, stage in ((10, "progression"), (30, "peak")):
        scan = world.analysed()
        world.wait(minutes=minutes)
        world.sign(scan, stage=stage)
    world.sign(scan, amends=1, amendment_reason="Again")
    referral = world.refer()
    world.wait(minutes=20)
    world.move(referral, "accept")
    world.move(referral, "depart")
    world.clock.move_to(datetime(2099, 4, 25, tzinfo=world.north.zone))
    world.move(referral, "arrive")
    world.clock.move_to(datetime(2099, 5, 3, tzinfo=world.north.zone))
    world.close(by=world.team)
    world.clock.move_to(datetime(2099, 5, 11, tzinfo=world.north.zone))

    april = rows(world.admin, "2099-04")
    home, north = april["Home"], april["North"]
    assert [
        home[name] for name in ("reports", "signature_median_minutes", "signature_p90_minutes")
    ] == ["2", "20.0", "28.0"]
    assert [home[name] for name in ("answers", "answer_median_minutes", "tasks_missed")] == [
        "1",
        "12.0",
        "1",
    ]
    assert (home["stage_changed"], home["draft_changed_percent"], home["decisions"]) == (
        "1",
        "50",
        "0",
    )
    assert [
        north[name] for name in ("decision_median_minutes", "patient_days", "bed_use_percent")
    ] == ["20.0", "6.0", "20"]
    assert [
        (name, row["patient_days"], row["bed_use_percent"])
        for name, row in rows(world.lead, "2099-5").items()
    ] == [("North", "2.0", "20")]
    assert "April 2099" in world.lead.page("/monthly/?month=2099-04")
    assert world.admin.api.get("/api/v1/monthly.csv?month=2099-13").status_code == 400
