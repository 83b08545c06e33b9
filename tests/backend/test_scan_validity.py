"""A scan has one state and one place in time, and nothing decides either for itself."""

import ast
import subprocess
import sys
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path

import pytest
from django.apps import apps
from hypothesis import given
from hypothesis import strategies as st

import backend
from backend.reports.standing import that_stands
from backend.scans import jobs
from backend.scans.models import Analysis, Failure, Scan
from backend.scans.time_order import ScanFacts, in_time_order, placed_in_time
from backend.scans.validity import Status
from inference import Stage
from tests.backend.test_reading import correct
from tests.backend.test_signing import DENSE
from tests.scans import IDENTITY

NOW = datetime(2021, 6, 1, tzinfo=UTC)
SOURCE = Path(backend.__file__).parent
DECLARATION = ("scans/validity.py", "scans/models/scan.py")
CAUSES = {"retracted_at", "identity_check", "replaced_by", "replaced_by_id"}
QUERIES = {"filter", "exclude", "get", "Q", "When"}


@dataclass(frozen=True)
class Facts:
    episode_id: int
    created_at: datetime
    acquired_at: datetime | None
    status: str = Status.READY
    is_signed: bool = False
    identity_check: str = "matched"
    replaced_by_id: int | None = None
    modality: str = "CT"


def uploaded_in_turn(days_before):
    """None is a scan with no date."""
    return [
        Facts(1, NOW + timedelta(hours=turn), days and NOW - timedelta(days=days))
        for turn, days in enumerate(days_before)
    ]


def own_rules(source):
    """The lines that query a cause of a scan's status, or branch on one."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in QUERIES:
            lookups = (keyword.arg or "" for keyword in node.keywords)
            if any(CAUSES.intersection(lookup.split("__")) for lookup in lookups):
                yield node.lineno
        elif isinstance(node, ast.If | ast.IfExp | ast.BoolOp | ast.UnaryOp | ast.Compare):
            read = {
                one.attr for one in ast.iter_child_nodes(node) if isinstance(one, ast.Attribute)
            }
            if read & CAUSES - {"identity_check"}:  # That one also says why a scan is held.
                yield node.lineno
        elif isinstance(node, ast.Name) and node.id == "IS_THEIRS":
            yield node.lineno


def test_only_the_one_declaration_decides_whether_a_scan_counts():
    found = [
        f"{name}:{line}"
        for path in SOURCE.rglob("*.py")
        if (name := path.relative_to(SOURCE).as_posix()) not in DECLARATION
        and "migrations" not in path.parts
        for line in own_rules(path.read_text())
    ]
    assert found == []


@pytest.mark.parametrize(
    "source",
    [
        "Report.objects.filter(scan__retracted_at=None)",
        "scans.exclude(identity_check='differs')",
        "models.Q(replaced_by__isnull=True)",
        "is_valid = not scan.retracted_at",
        "is_valid = scan.identity_check in IS_THEIRS",
    ],
)
def test_a_rule_of_ones_own_is_noticed(source):
    assert list(own_rules(source)) == [1]


def ct_that_stands(scans):
    return that_stands(scans, "CT")


def test_the_ct_that_stands_is_found_without_django():
    check = "import sys, backend.reports.standing; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], cwd=SOURCE.parent).returncode == 0


def test_the_facts_of_a_scan_are_its_stored_columns():
    facts = {name for name in dir(ScanFacts) if not name.startswith("_")}
    stored = {field.attname for field in Scan._meta.concrete_fields}
    assert {field.name for field in fields(Facts)} == facts <= stored


@given(st.lists(st.integers(1, 99), min_size=1, unique=True), st.integers(0, 3), st.randoms())
def test_the_latest_taken_stands_whatever_the_order_and_whatever_undated_scans_follow(
    days_before, undated, random
):
    scans = uploaded_in_turn(days_before + [None] * undated)
    random.shuffle(scans)
    assert ct_that_stands(scans).scan.acquired_at == NOW - timedelta(days=min(days_before))


@given(st.lists(st.none() | st.integers(1, 99), min_size=1))
def test_one_more_scan_either_stands_itself_or_changes_nothing(days_before):
    *earlier, last = uploaded_in_turn(days_before)
    assert ct_that_stands([*earlier, last]).scan in (last, ct_that_stands(earlier).scan)
    assert ct_that_stands([*earlier, last]).scan is not None


@given(st.lists(st.none() | st.integers(1, 99), min_size=1))
def test_the_scan_that_stands_is_also_the_last_of_the_list_and_of_the_course(days_before):
    scans = uploaded_in_turn(days_before)
    assert ct_that_stands(scans).scan is in_time_order(scans)[-1] is placed_in_time(scans)[-1]
    assert set(in_time_order(scans)) == set(scans)


@given(st.lists(st.none() | st.integers(1, 99)), st.sampled_from(Status), st.integers(-9, 9))
def test_a_scan_that_does_not_count_moves_no_other(days_before, status, hours):
    scans = uploaded_in_turn(days_before)
    other = Facts(1, NOW + timedelta(hours=hours, minutes=1), NOW - timedelta(days=1), status)
    if status != Status.READY:
        assert [one for one in in_time_order([other, *scans]) if one is not other] == (
            in_time_order(scans)
        )
        assert ct_that_stands([other, *scans]).scan is ct_that_stands(scans).scan


def test_the_stored_state_follows_each_step_and_an_upgrade_works_out_the_same(world):
    def stored(scan):
        return Scan.objects.values_list("status", "drafted_stage").get(pk=scan.pk)

    painted, repeat, retracted = (world.analysed(uid=uid) for uid in ("1.1", "1.1", "1.2"))
    held = world.analysed(shown=replace(IDENTITY, patient_id="X"))
    assert stored(painted) == stored(retracted) == ("ready", "progression")
    world.retract(retracted)
    repainted = correct(world, painted, DENSE).json()["result"]["stage"]
    plain = world.analysed(stage=Stage.EARLY)
    assert repainted != "progression"
    assert [stored(one) for one in (painted, plain, repeat, retracted, held)] == [
        *(("ready", repainted), ("ready", "early")),
        *(("replaced", ""), ("retracted", ""), ("held", "")),
    ]

    scan = world.upload()
    for step, status in (
        (jobs.claim, "running"),
        (lambda: jobs.give_back(Analysis.objects.get(scan=scan), None), "queued"),
        (lambda: jobs.fail(jobs.claim(), Failure.GAVE_UP), "failed"),
        (lambda: world.triage.post(f"scans/{scan.pk}/retry/"), "queued"),
        (jobs.claim, "running"),
    ):
        step()
        assert stored(scan) == (status, "")

    before = {scan: stored(scan) for scan in Scan.objects.all()}
    Scan.objects.update(status="queued", drafted_stage="")
    import_module("backend.scans.migrations.0008_fill_status").fill(apps, None)
    assert {scan: stored(scan) for scan in before} == before
