import json
from dataclasses import replace

import pytest
from django.core.files.storage import default_storage

from backend.reports.course import course_trends
from backend.scans import analyser, jobs
from backend.scans.models import Comparison, JobState
from inference import Stage
from inference.result import volume_ml
from tests.backend.test_erasure import erase, exported
from tests.backend.test_merging import correct_identity
from tests.backend.test_reading import DAB, correct
from tests.scans import IDENTITY, phantom_files, zipped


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


def test_lungs_that_do_not_align_are_a_warning_wherever_the_scan_shows_and_have_no_trend(world):
    _, later = world.analysed(made=on(1)), world.analysed(made=on(5))
    assert (
        "2021"
        in world.triage.page(world.episode.get_absolute_url()).partition("figcaption")[2][:200]
    )
    change = {"verdict": "not comparable", "limit_codes": ["misaligned"], "opacity_change_ml": None}
    job = jobs.claim()
    assert jobs.finish(job, JobState.DONE, result=change)
    world.sign(later)

    for page in (later, job, world.episode):
        said = world.triage.page(page.get_absolute_url())
        assert ("both scans are one patient" in said, 'class="trend"' in said) == (True, False)


def on(day):
    return f"2021-03-0{day}T10:00:00"


def test_an_undated_scan_after_a_dated_one_is_the_latest_to_nothing(world):
    first, dated = world.analysed(made=on(1)), world.analysed(made=on(5))
    undated = world.analysed(stage=Stage.EARLY)
    assert world.chart()["ct"]["scan"] == str(dated.pk)
    assert pairs() == {(first.pk, dated.pk)}
    assert {trend.end for trend in course_trends(dated.patient)} == {dated.acquired_at}
    page = world.triage.page(world.episode.get_absolute_url())
    assert page.rindex(dated.get_absolute_url()) < page.rindex(undated.get_absolute_url())


@pytest.mark.parametrize("case", ["before an old one is fetched", "in a new episode"])
def test_an_undated_scan_that_stands_is_the_latest_to_everything(world, case):
    if case == "in a new episode":
        dated = world.analysed(made=on(1))
        world.close()
        undated = world.analysed(world.reopen())
    else:
        undated, dated = world.analysed(), world.analysed(made=on(1))
    assert world.chart(undated.episode)["ct"]["scan"] == str(undated.pk)
    assert pairs() == {(dated.pk, undated.pk)}
    assert {trend.end for trend in course_trends(dated.patient)} == {undated.created_at}


class SignedPair:
    """A signed scan, its baseline from a merged chart, and an older scan that could stand in."""

    def __init__(self, world):
        self.world, self.duplicate = world, world.register()
        nameless = replace(IDENTITY, patient_id=self.duplicate.patient.record_number, name="")
        self.baseline = world.analysed(self.duplicate, nameless, Stage.EARLY, on(5), uid="1.5")
        undoubted = replace(IDENTITY, birth_date=None)
        self.scan = world.analysed(shown=undoubted, made=on(9))
        self.merge = world.merge(self.duplicate)
        assert analyser.run_next()
        world.sign(self.scan, course="worse")
        world.analysed(shown=undoubted, made=on(1))
        self.signed, self.shown = self.stored(), self.answer()

    def stored(self):
        return Comparison.objects.filter(scan=self.scan).values().get()

    def answer(self):
        return self.world.triage.listed(f"comparisons/?scan={self.scan.pk}")[0]

    def pages(self):
        chart, comparison = self.world.episode.get_absolute_url(), self.signed["id"]
        urls = (chart, self.scan.get_absolute_url(), f"/comparisons/{comparison}/")
        return [self.world.triage.page(url) for url in urls]

    def heat_map(self):
        path = f"/api/v1/comparisons/{self.signed['id']}/heat-maps/40.jpg"
        return self.world.triage.api.get(path).status_code

    def exported(self, episode):
        records = json.loads(exported(self.world, episode).read("records.json"))
        return str(self.signed["id"]) in [one["id"] for one in records.get("comparison", [])]

    def retracted(self):
        self.world.retract(self.baseline)

    def held(self):
        correct_identity(self.world, birth_date="1971-01-01")

    def moved(self):
        self.world.triage.post(f"merges/{self.merge['id']}/undo/")

    def erased(self):
        self.moved()
        assert not self.exported(self.duplicate)
        assert erase(self.world, self.duplicate).status_code < 300


@pytest.mark.parametrize("fate", ["retracted", "held", "moved", "erased"])
def test_a_signed_comparison_whose_baseline_goes_is_marked_and_shows_nothing_of_it(world, fate):
    pair = SignedPair(world)
    assert (pair.shown["result"]["verdict"], pair.shown["baseline_fate"]) == ("worse", None)
    getattr(pair, fate)()

    if fate == "erased":
        assert (pair.stored()["earlier_id"], pair.stored()["result"]) == (None, None)
        assert not default_storage.exists(pair.signed["archive"])
    else:
        assert pair.stored() == pair.signed
    assert (pair.answer()["result"], pair.answer()["baseline_fate"]) == (None, fate)
    assert (pair.heat_map(), pair.exported(world.episode)) == (404, False)
    chart, scan, comparison = pair.pages()
    assert all("the earlier CT" in page for page in (chart, scan, comparison))
    assert "<b>Worse</b>" not in chart + scan
    assert ("Worse" in comparison, str(pair.baseline.pk) in scan + comparison) == (False, False)
    assert pair.scan.reports.get().standing_course == ""


def test_a_signed_comparison_comes_back_as_it_was_when_its_baseline_is_confirmed(world):
    pair = SignedPair(world)
    pair.held()
    world.triage.post(f"scans/{pair.baseline.pk}/confirm/")
    assert (pair.stored(), pair.answer(), pair.heat_map()) == (pair.signed, pair.shown, 200)


def test_a_signed_comparison_still_shows_when_its_baseline_is_analysed_again(world):
    pair = SignedPair(world)
    again = world.analysed(made=on(5), uid="1.5", slices=999)
    assert pair.stored() == pair.signed
    assert pair.answer() == pair.shown | {"baseline_fate": "replaced"}
    assert all("has since been analysed again" in page for page in pair.pages())
    assert (pair.exported(world.episode), pair.scan.reports.get().standing_course) == (
        True,
        "worse",
    )

    pair.held()
    assert world.triage.get(f"scans/{again.pk}/")["status"] == "held"
    assert (pair.answer()["result"], pair.answer()["baseline_fate"]) == (None, "held")


def test_a_signed_comparison_that_proves_to_be_backwards_is_marked(world):
    world.clock.move_to("2099-03-09")
    first, second = world.analysed(), world.analysed()
    assert analyser.run_next()
    world.sign(second)
    world.triage.post(f"scans/{second.pk}/date/", taken_at="2099-03-01T10:00")
    (answer,) = world.triage.listed(f"comparisons/?scan={second.pk}")
    assert (answer["earlier"], answer["result"]) == (str(first.pk), None)
    assert answer["baseline_fate"] == "later"


def by_older_models(scan):
    result = scan.analysis.result
    scan.analysis.update(result=result | {"models": result["models"] | {"lesions": "0+older"}})


def test_after_a_new_model_the_earlier_scan_is_analysed_again_and_its_report_stands(world):
    earlier = world.worked(world.upload(zipped(phantom_files(Stage.EARLY))))
    by_older_models(earlier)
    correct(world, earlier, [DAB])
    world.sign(earlier, correction=1)
    signed = earlier.reports.get().result
    later = world.worked(world.analysed())

    change = later.comparison.change
    assert (change["verdict"], change["analysed_again"]) == ("worse", True)
    grown_ml = volume_ml(later.result, "opacity") - volume_ml(signed, "opacity")
    assert change["opacity_change_ml"] == pytest.approx(grown_ml, abs=0.1)
    assert earlier.reports.get().result == signed
    assert signed["models"]["lesions"] == "0+older"
    assert "analysed again" in world.radiologist.page(later.comparison.get_absolute_url())


def test_an_earlier_scan_whose_originals_give_no_result_is_not_comparable(world):
    by_older_models(world.analysed(stage=Stage.EARLY))
    change = world.worked(world.analysed()).comparison.change
    assert (change["verdict"], change["limit_codes"]) == ("not comparable", ["models"])
