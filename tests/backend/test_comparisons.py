from dataclasses import replace

import pytest

from backend.scans import analyser, jobs
from backend.scans.models import Comparison, JobState
from inference import Stage
from tests.backend.test_reading import DAB, correct
from tests.scans import IDENTITY

pytestmark = pytest.mark.slow


def pairs():
    return {(one.earlier_id, one.scan_id) for one in Comparison.objects.all()}


def test_a_second_scan_is_compared_with_the_first_and_the_team_sees_which_way_it_goes(world):
    world.analysed(stage=Stage.EARLY)
    later, referral = world.analysed(), world.refer()
    assert "Being compared" in world.team.page(referral.get_absolute_url())
    assert analyser.run_next()

    (comparison,) = world.team.get(f"comparisons/?scan={later.pk}")["results"]
    assert comparison["result"]["verdict"] == "worse"
    assert "<b>Worse</b>" in world.team.page(referral.get_absolute_url())
    assert "Opacity, % of the lungs" in world.team.page(f"/comparisons/{comparison['id']}/")
    heat_maps = f"/api/v1/comparisons/{comparison['id']}/heat-maps"
    assert [world.team.api.get(f"{heat_maps}/{n}.jpg").status_code for n in (95, 96)] == [200, 404]


def test_scans_are_paired_by_when_they_were_made_and_a_retracted_one_drops_out(world):
    third, first, second = (world.analysed(made=f"2021-03-0{day}T10:00:00") for day in (9, 1, 5))
    assert pairs() == {(first.pk, second.pk), (second.pk, third.pk)}
    world.triage.post(f"scans/{second.pk}/retract/", reason="Wrong chart")
    assert pairs() == {(first.pk, third.pk)}


def test_a_held_scan_is_not_compared_until_it_is_confirmed(world):
    first, held = world.analysed(), world.analysed(shown=replace(IDENTITY, patient_id="X"))
    assert pairs() == set()
    world.triage.post(f"scans/{held.pk}/confirm/")
    assert pairs() == {(first.pk, held.pk)}


def test_merging_charts_compares_their_scans_and_undoing_it_parts_them(world):
    duplicate = world.register()
    shown = replace(IDENTITY, patient_id=duplicate.patient.record_number, name="")
    theirs, ours = world.analysed(duplicate, shown), world.analysed()
    fields = {"record_number": "R-100", "reason": "Twice", "is_right_chart": True}
    merge = world.triage.post(f"patients/{duplicate.patient_id}/merge/", **fields)
    assert pairs() == {(theirs.pk, ours.pk)}
    world.triage.post(f"merges/{merge['id']}/undo/")
    assert pairs() == set()


def test_a_correction_outdates_a_comparison_that_is_under_way(world):
    earlier, _ = world.analysed(), world.analysed()
    job = jobs.claim()
    correct(world, earlier, [DAB])
    assert jobs.claim() == job
    assert not jobs.finish(job, JobState.DONE, result={"verdict": "worse"})
