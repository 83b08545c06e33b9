"""A merge never makes a patient look better."""

from dataclasses import replace

import pytest

from backend.home.models import MonitoringPlan
from backend.merges import rules
from backend.patients.models import Episode, Patient
from backend.scans.models import CtRequest, Scan
from tests.backend.world import NEWS2_OF_8, NORMAL
from tests.scans import IDENTITY

ON_A_MASK = NORMAL | {"on_oxygen": True, "oxygen_device": "mask", "pulse": 115}


def undo(world, merge, **fields):
    return world.triage.post(f"merges/{merge['id']}/undo/", **fields)


def status_of(scan):
    return Scan.objects.get(pk=scan.pk).status


@pytest.mark.parametrize(
    ("model", "declared"), [(Patient, rules.PATIENT), (Episode, rules.EPISODE)]
)
def test_every_field_has_a_rule(model, declared):
    assert set(declared) == {
        field.name for field in (*model._meta.fields, *model._meta.many_to_many)
    }


@pytest.mark.parametrize("on_the_duplicate", [True, False])
def test_scale_2_and_its_score_survive_from_either_chart(world, on_the_duplicate):
    other = world.register()
    theirs = other if on_the_duplicate else world.episode
    world.edit("assess", theirs, spo2_scale_2=True)
    assert world.observe(ON_A_MASK, theirs)["news2"]["total"] == 7
    world.merge(other)
    chart = world.chart()
    assert (chart["spo2_scale_2"], chart["news2"]["total"], chart["urgency"]) == (
        True,
        7,
        "emergency",
    )


def test_scale_1_is_preselected_where_it_scores_higher(world):
    other = world.register()
    world.edit("assess", other, spo2_scale_2=True)
    world.observe(spo2=90)
    world.merge(other)
    assert (world.chart()["spo2_scale_2"], world.chart()["urgency"]) == (False, "urgent")


@pytest.mark.parametrize(
    ("name", "one", "another", "safer"),
    [
        ("ceiling", "comfort", "", ""),
        ("ceiling", "ward", "no_intubation", "no_intubation"),
        ("ceiling", "", "full", "full"),
        ("ceiling", "undecided", "comfort", "undecided"),
        ("isolation", "none", "airborne", "airborne"),
        ("isolation", "", "contact", "contact"),
    ],
)
def test_more_care_wins_whichever_chart_is_kept(world, name, one, another, safer):
    for values in ((one, another), (another, one)):
        kept, other = world.register(), world.register()
        for episode, value in zip((kept, other), values, strict=True):
            world.edit("edit", episode, **{name: value})
        world.merge(other, record_number=kept.patient.record_number)
        assert world.chart(kept)[name] == safer


def test_whoever_merges_sees_both_values_with_the_safer_marked_and_can_choose_the_other(world):
    other = world.register(record_number="R-200")
    world.edit("edit", other, ceiling="comfort", isolation="airborne")
    form = world.triage.form(f"/patients/{other.patient_id}/merge/")
    asked = form.send(record_number="R-100", reason="Twice").text
    for words in (
        "Comfort care (R-200)",
        "Not set, which means full escalation (R-100)",
        "Airborne (R-200)",
    ):
        assert words in asked
    assert 'name="ceiling" value="kept" id="id_ceiling_0" checked' in asked.replace(
        ' aria-describedby="id_ceiling_helptext"', ""
    )
    assert "Scale 1" not in asked

    merge = world.merge(other, ceiling="duplicate")
    assert (world.chart()["ceiling"], world.chart()["isolation"]) == ("comfort", "airborne")
    undo(world, merge)
    assert (world.chart()["ceiling"], world.chart()["isolation"]) == ("", "")


def test_the_higher_urgency_stands_until_the_patient_is_next_charted(world):
    other = world.register()
    world.observe(NEWS2_OF_8, other)
    world.wait(minutes=1)
    world.observe(NORMAL)
    world.merge(other)
    assert (world.chart()["urgency"], world.tasks()) == ("emergency", [("review", "triage")])
    assert "two merged charts" in world.triage.page(f"/episodes/{world.episode.pk}/")
    assert world.observe(NORMAL)["urgency"] == "routine"


def test_a_value_that_only_one_chart_has_is_kept_and_goes_back_with_an_undo(world):
    kept = world.register(record_number="R-300", sex="U")
    other = world.register(phone="555 0199", given_name="Ana", sex="F")
    world.edit("edit", kept, next_of_kin="A son")
    world.edit("edit", other, next_of_kin="A daughter", next_of_kin_phone="555 0198")
    names = ("phone", "given_name", "sex", "next_of_kin", "next_of_kin_phone")

    def details():
        chart = world.triage.get(f"patients/{kept.patient_id}/")
        return [chart[name] for name in names]

    merge = world.merge(other, record_number="R-300")
    assert details() == ["555 0199", "Ana", "F", "A daughter", "555 0198"]
    undo(world, merge)
    assert details() == ["", "", "U", "A son", ""]


def test_of_two_requests_the_more_pressing_goes_on_with_both_questions(world):
    other = world.register()
    world.request_ct(question="Pneumonia?", priority="routine")
    world.request_ct(episode=other, question="Embolism?", priority="emergency")
    merge = world.merge(other)
    (waiting,) = CtRequest.waiting()
    assert (waiting.priority, waiting.question) == ("emergency", "Embolism?\nPneumonia?")
    assert world.tasks() == [("take_ct", "triage")]
    undo(world, merge)
    assert {(one.episode, one.question) for one in CtRequest.waiting()} == {
        (world.episode, "Pneumonia?"),
        (other, "Embolism?"),
    }
    assert world.tasks() == world.tasks(other) == [("take_ct", "triage")]


@pytest.mark.parametrize("strict_one_is_kept", [True, False])
def test_of_two_plans_one_goes_on_with_the_stricter_limits(world, strict_one_is_kept):
    other = world.register()
    strict, lax = (world.episode, other) if strict_one_is_kept else (other, world.episode)
    closer = world.discharge(episode=strict, times_a_day=3)
    patient = world.slip(strict)
    world.wait(minutes=1)
    world.discharge(
        episode=lax, team=world.other.pk, home_seek_help_spo2=87, home_emergency_spo2=84
    )
    merge = world.merge(other)
    assert list(MonitoringPlan.running()) == [closer]
    assert patient.post("home-readings/new/", spo2=90)["advice"] == "emergency"
    assert (len(world.team.ids("at-home/")), world.outsider.ids("at-home/")) == (1, [])

    undo(world, merge)
    assert {(plan.episode, plan.patient_id) for plan in MonitoringPlan.running()} == {
        (one, one.patient_id) for one in (strict, lax)
    }
    assert (
        world.chart(lax)["home_emergency_spo2"],
        world.chart(strict)["home_emergency_spo2"],
    ) == (84, 92)
    assert (world.tasks(strict), world.tasks(lax)) == ([("home_alert", "team")], [])
    assert world.outsider.ids("at-home/") == [str(lax.pk)]


def test_a_held_scan_is_shown_once_it_is_on_its_true_chart_and_held_again_by_an_undo(world):
    other = world.register()
    scan = world.analysed(other, IDENTITY)
    assert status_of(scan) == "held"
    merge = world.merge(other)
    assert (status_of(scan), world.tasks()) == ("ready", [("read_scan", "radiologist")])
    undo(world, merge)
    assert (status_of(scan), world.tasks(other)) == ("held", [])


def test_a_womans_named_scan_is_held_on_a_mans_chart(world):
    man = world.register(record_number="R-200", sex="M")
    scan = world.analysed()
    merge = world.merge(world.episode, record_number="R-200")
    assert status_of(scan) == "held"
    assert world.chart(man)["ct"]["scan"] is None
    undo(world, merge)
    assert status_of(scan) == "ready"


def test_a_scan_under_the_duplicates_own_number_is_still_the_patients(world):
    other = world.register(
        family_name="Zorrilla", given_name="Inés", sex="F", record_number="R-200"
    )
    earlier = world.analysed(other, replace(IDENTITY, patient_id="R-200"))
    world.merge(other)
    later = world.analysed(shown=replace(IDENTITY, patient_id="R-200"))
    assert (status_of(earlier), status_of(later)) == ("ready", "ready")


def test_an_undo_after_a_return_asks_before_it_leaves_two_episodes_open(world):
    other = world.register()
    merge = world.merge(other, open_episode=other.pk)
    world.close(other)
    world.reopen()
    refused = world.triage.attempt(f"merges/{merge['id']}/undo/")
    assert (refused.status_code, list(refused.json())) == (400, ["leaves_two_open"])
    assert Episode.objects.filter(closed_at=None).count() == 1
    undo(world, merge, leaves_two_open=True)
    assert len(world.triage.ids("worklist/")) == 2


def test_a_chart_with_a_death_is_not_merged_with_a_patient_who_is_being_cared_for(world):
    other = world.register()
    world.close(other, outcome="died")
    fields = {"record_number": "R-100", "reason": "Twice", "is_right_chart": True}
    assert world.triage.attempt(f"patients/{other.patient_id}/merge/", **fields).status_code == 409
    assert world.chart()["died_at"] is None


def test_a_death_since_the_merge_goes_back_with_its_episode(world):
    other = world.register()
    merge = world.merge(other, open_episode=other.pk)
    world.close(other, outcome="died")
    undo(world, merge)
    assert (bool(world.chart(other)["died_at"]), world.chart()["died_at"]) == (True, None)
    assert (world.tasks(other), world.tasks()) == ([("phone_family", "triage")], [])
    assert world.chart()["closed_at"] is None
