import subprocess
import sys
from dataclasses import fields, replace

import pytest
from django.db.models import ForeignKey
from django.urls import reverse

from backend.accounts.roster import Roster
from backend.inbox.wording import Notice
from backend.pathway.rules import tasks
from backend.patients.happenings import KINDS as HAPPENINGS
from backend.patients.models import Task
from backend.patients.task_kinds import KINDS, SUBJECTS, Fate, Kind, TaskKind
from tests.backend.rules.properties import try_snapshots


def test_the_properties_hold_of_generated_snapshots_that_reach_every_rule():
    seen, failed = try_snapshots(range(3000))
    assert failed == {}
    assert set(seen) == {
        *("task_open", "task_close", "task_move", "task_escalate", "patient_worse", "handover"),
        *("referral_hand_on", "referral_escalate", "referral_escalate_decision", "plan_end"),
        *("reading_due", "nobody_left", "nobody_answers"),
    }


@pytest.mark.parametrize(
    ("target", "name", "fault", "caught_by"),
    [
        (Roster, "at_work", Roster.members, "an_owner_is_at_work_and_sees_the_patient"),
        (
            tasks,
            "_dated",
            lambda _state, task, duty, _now: replace(task, urgency=duty.urgency),
            "no_deadline_lies_further_ahead_than_its_allowance",
        ),
    ],
    ids=["off duty is ignored", "a fast clock is believed"],
)
def test_a_fault_that_is_put_back_is_caught(monkeypatch, target, name, fault, caught_by):
    monkeypatch.setattr(target, name, fault)
    assert caught_by in try_snapshots(range(200))[1]


def test_the_rules_run_without_django():
    code = "import sys, backend.pathway.rules.decide; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("name", TaskKind)
def test_each_kind_of_task_declares_all_that_it_must(name):
    kind = KINDS[name]
    fates = [field.name for field in fields(Kind) if field.name.startswith("on_")]
    assert fates == ["on_move", "on_handover", "on_discharge", "on_death", "on_merge"]
    assert all(isinstance(getattr(kind, fate), Fate) for fate in fates)
    assert 0 < kind.minutes[0] <= kind.minutes[1] <= kind.minutes[2]
    assert {kind.given, kind.overdue} <= set(Notice)
    assert kind.done_by
    assert {*kind.done_by, *kind.cancelled_by} <= set(HAPPENINGS)
    assert reverse(kind.page, args=[Task().pk])


def test_every_subject_of_a_task_is_a_foreign_key_that_some_kind_names():
    keys = {field.name for field in Task._meta.fields if isinstance(field, ForeignKey)}
    people_and_places = {"episode", "asked_by", "owner", "closed_by", "facility", "team"}
    assert keys - people_and_places == set(SUBJECTS)
