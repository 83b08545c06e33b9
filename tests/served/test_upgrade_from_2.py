"""What release 0.2.0 stored in format 2, opened by this one."""

import io
from datetime import datetime

import pytest
import requests
from pypdf import PdfReader

from tests.served.releases import (
    LISTS,
    WAYS_IN,
    differences,
    files_in,
    holds,
    notices,
    record,
    stored_by,
    upgraded,
)
from tests.server import LUNGLINE

pytestmark = pytest.mark.lengthy

FORMAT_2 = "9bdd089"  # The commit of that release
LATER_LISTS = (
    *("tasks", "notes", "attachments", "ct-requests", "recalls", "letters", "monitoring-plans"),
    *("messages",),
)
OF_A_TEAM = ("ward", "at-home", "board", "beds", "cases", "meetings", "handovers", "episodes")
# The only answers that may differ: of any record of a kind, and of the record with a name.
INTENDED = {
    *(("tasks", key) for key in ("due_at", "is_overdue", "closed_at")),  # Each has a test below.
    ("tasks", "title"),  # It says "scan" for "CT".
    ("referrals", "owner"),  # After arrival it is the lead clinician, to whom they were handed.
    ("passes", "expires_at"),  # They run from the end of the care.
    ("notifications", "text"),  # A meeting's decision is in the line.
    ("twin", "worklist"),  # They lie on a ward, and only a task had kept them on triage's list.
    ("transferred", "emergency_number"),  # Of where they lie
    ("not dead", "died_at"),
    ("busy", "result"),  # It says that the report holds more.
    # One of two plans has ended.
    *(("monitoring-plans", key) for key in ("ended_at", "ending", "reading_due_at")),
    ("monitoring-plans", "home_emergency_spo2"),
    ("watched twin", "home_emergency_spo2"),
    *(("watched twice", key) for key in ("home_team", "at-home")),
    # The patient's page follows the current episode, and a carer's waits to be confirmed.
    ("home again", "letter"),
    *(("returned", key) for key in ("letter", "place", "steps")),
    *(("carer of returned", key) for key in ("letter", "steps")),
    *(("carer of home again", key) for key in ("letter", "steps", "plan", "advice", "phone")),
}
on_the_folder = pytest.mark.parametrize("new", ["folder"], indirect=True)


def survey(site, made):
    answers = site.answers_to("triage", *LISTS, *LATER_LISTS, "worklist", "handovers")
    answers |= site.answers_to("radiologist", "reading-queue")
    for who in ("lead", "intensivist"):
        answers |= site.answers_to(who, *OF_A_TEAM)
    for who in made["staff"]:
        answers |= site.answers_to(who, "notifications")
    for who in made["holders"]:
        answers[who, "my", None] = site.get(who, "my/")
    return answers


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return stored_by(FORMAT_2, "format_2.py", survey, tmp_path_factory.mktemp("format-2"))


@pytest.fixture(scope="module", params=WAYS_IN)
def new(request, old, tmp_path_factory):
    with upgraded(old, survey, request, tmp_path_factory.mktemp("upgraded")) as site:
        yield site


def rows(answers, who, path):
    return {key[2]: row for key, row in answers.items() if key[:2] == (who, path)}


def on_list(site, who, path):
    return {name for name, pk in site.named.items() if (who, path, pk) in site.answers}


def stays(site, name):
    """Oldest first: the team, the bed, and whether it is the current one."""
    teams = {pk: team["name"] for pk, team in rows(site.answers, "triage", "teams").items()}
    listed = site.listed("triage", "stays", f"episode={site.named[name]}").values()
    return [(teams.get(one["team"]), one["bed"], not one["ended_at"]) for one in listed][::-1]


def tasks(site, name):
    ours = (one for one in site.tasks.values() if one["episode"] == site.named[name])
    return {(one["kind"], one["outcome"]) for one in ours}


def test_the_api_answers_as_it_did_but_for_what_is_intended(old, new):
    assert differences(old, new, INTENDED) == INTENDED
    assert holds(new.listed("admin", "audit", "record_number=busy"), old.audit)


def test_each_arrival_began_a_stay_and_a_bed_held_elsewhere_is_not_the_patients_yet(new):
    triage, ward = (None, None, False), ("Covid", None, False)
    assert stays(new, "transferred") == [triage, ward, ("Intensive", "I1", True)]
    assert stays(new, "back on the ward") == [
        *(triage, ward, ("Intensive", None, False), ("Covid", "W1", True))
    ]
    assert stays(new, "back in triage") == [triage, ward, (None, None, True)]
    assert stays(new, "going") == [triage, ("Covid", "W2", True)]
    assert stays(new, "returned") == stays(new, "died") == [triage, ward]
    for name in ("expected", "declined", "returned later"):
        assert stays(new, name) == [(None, None, True)]


def test_each_patient_is_on_the_list_of_whoever_has_them(new):
    assert on_list(new, "lead", "ward") == {"back on the ward", "going", "twin"}
    assert on_list(new, "intensivist", "ward") == {"transferred"}
    assert on_list(new, "triage", "worklist") >= {"back in triage", "expected", "returned later"}
    assert not on_list(new, "triage", "worklist") & {"transferred", "going", "twin", "returned"}
    assert on_list(new, "lead", "at-home") == {"home again later", "returned", "watched twin"}


def test_a_missed_task_has_its_first_due_time_again_and_the_others_keep_theirs(old, new):
    before = rows(old.answers, "triage", "tasks")
    for pk, due_at in old.made["first_due"].items():
        assert before[pk]["due_at"] > datetime.fromisoformat(due_at)
        assert abs(new.tasks[pk]["due_at"] - datetime.fromisoformat(due_at)).total_seconds() < 60
        assert new.tasks[pk]["is_overdue"]
    for name in ("Repeat the gases", "Ring the surgery", "Weigh"):
        assert new.tasks[new.named[name]]["due_at"] == before[new.named[name]]["due_at"]
    opened = {new.tasks[pk]["kind"] for pk in new.tasks.keys() - before.keys()}
    assert opened == {"observations", "tell_result"}


def test_each_task_that_had_ended_says_how(new):
    assert tasks(new, "reviewed") >= {("review", "done")}
    assert tasks(new, "declined") == {("acknowledge_referral", "done"), ("decide_referral", "done")}
    assert tasks(new, "busy") == {
        *(("take_ct", "cancelled"), ("read_scan", "done"), ("read_scan", "moot")),
        *(("todo", "done"), ("recall", "")),
    }
    assert tasks(new, "critical") >= {("take_ct", "done"), ("critical_finding", "")}


def test_results_are_read_where_they_can_be_and_an_old_critical_one_makes_no_task(new):
    labs = {one["test"]: one for one in rows(new.answers, "triage", "lab-results").values()}
    assert [(labs[name]["result"], labs[name]["value"]) for name in ("pH", "Lactate")] == [
        ("7,1", 7.1),
        ("abc", None),
    ]
    assert labs["pH"]["is_critical"]
    assert labs["pH"]["taken_at"] == labs["pH"]["created_at"]
    assert "critical_result" not in {one["kind"] for one in new.tasks.values()}


def test_a_death_is_on_the_patient_and_ends_their_tasks_unless_they_came_back(new):
    patients = rows(new.answers, "triage", "patients").values()
    assert {one["record_number"] for one in patients if one["died_at"]} == {"died", "died at home"}
    assert tasks(new, "died") >= {("todo", "moot"), ("review", "moot"), ("phone_family", "")}
    cases = rows(new.answers, "lead", "cases").values()
    assert [one["question"] for one in cases if not one["closed_at"]] == ["Prone?"]


def test_one_plan_runs_with_the_stricter_limits_of_two_that_were_merged(new):
    patient = record(new, "episodes", "watched twice")["patient"]
    episodes = new.answers["triage", "patients", patient]["episodes"]
    plans = rows(new.answers, "triage", "monitoring-plans").values()
    (plan,) = (one for one in plans if one["episode"] in episodes and not one["ended_at"])
    assert (plan["times_a_day"], plan["home_emergency_spo2"]) == (2, 91)


def test_old_slips_open_the_current_episode_with_only_its_own_letter(old, new):
    for who in ("home again", "returned"):
        slip = {"code": old.made["holders"][who]["code"], "birth_date": "1970-05-17"}
        opened = requests.post(f"{new.url}/api/v1/open/", json=slip).json()
        new.people[f"slip of {who}"] = {"token": opened["secret"]}
    paper = PdfReader(io.BytesIO(new.get("slip of home again", "my/letter.pdf")))
    assert "STOP warfarin" in paper.pages[0].extract_text()
    back = new.get("slip of returned", "my/")
    assert (back["letter"], len(back["earlier"])) == (None, 1)


def test_reports_get_their_diagnoses_from_their_stages_and_a_held_one_becomes_a_task(new):
    reports = rows(new.answers, "triage", "reports").values()
    assert {tuple(report["diagnoses"]) for report in reports} == {("viral_pneumonia",)}
    assert ("tell_result", "") in tasks(new, "critical")


def test_the_upgrade_alerts_nobody(old, new):
    assert notices(new.answers).keys() == notices(old.answers).keys()


def test_the_stored_files_are_the_same(old, new, tmp_path):
    new.run(*LUNGLINE, "backup", tmp_path / "again.zip")
    assert len(files_in(old.backup)) > 5
    assert files_in(tmp_path / "again.zip") == files_in(old.backup)


@on_the_folder  # A backup holds no sessions.
def test_every_page_and_link_opens_with_the_old_sessions(old, new):
    pages = {(who, row["url"]) for (who, *_), row in notices(new.answers).items() if row["url"]}
    pages |= {(who, path) for who in old.made["staff"] for path in ("/", "/inbox/")}
    pages |= {(who, "/my/") for who in old.made["holders"]}
    pages |= {("lead", f"/{path}/") for path in ("ward", "at-home", "tasks", "meetings")}
    pages |= {("admin", "/dashboard/"), ("triage", "/recalls/")}
    for kind in ("episodes", "scans", "comparisons"):
        pages |= {("triage", f"/{kind}/{pk}/") for pk in rows(new.answers, "triage", kind)}
    for who, path in pages:
        new.page(who, path)


@on_the_folder
def test_the_timer_then_speaks_only_of_tasks_whose_old_deadline_has_passed(old, new):
    new.run(*LUNGLINE, "shell", "-c", "from backend.pathway.clock import *; settle_due()")
    now, before = datetime.now().astimezone(), rows(old.answers, "triage", "tasks")
    for pk, task in new.listed("triage", "tasks", "open=true").items():
        if pk in before and before[pk]["due_at"] > now:
            assert task["owner"] == new.tasks[pk]["owner"]
            assert task["escalates_at"] == new.tasks[pk]["escalates_at"]
    late = [one for one in new.tasks.values() if not one["closed_at"] and one["escalates_at"] < now]
    for who in old.made["staff"]:
        told = (
            new.listed(who, "notifications").keys() - rows(old.answers, who, "notifications").keys()
        )
        assert len(told) <= len(late)


def test_an_old_merge_is_undone_with_the_twins_notes_papers_task_slip_and_bed(new):
    new.post("triage", f"merges/{new.named['twin merge']}/undo/")
    twin = f"episode={new.named['twin']}"
    for path in ("notes", "attachments", "passes"):
        assert len(new.listed("triage", path, twin)) == 1
    assert new.named["Ring the surgery"] in new.listed("triage", "tasks", f"{twin}&open=true")
    assert stays(new, "twin")[-1] == ("Covid", "W4", True)
    assert stays(new, "kept")[-1] == (None, None, True)


def test_what_was_under_way_can_be_finished(new):
    (going,) = (
        pk
        for pk, one in rows(new.answers, "intensivist", "board").items()
        if one["episode"] == new.named["going"]
    )
    new.post("intensivist", f"referrals/{going}/arrive/")
    assert stays(new, "going")[-1] == ("Intensive", "I2", True)

    (review,) = (
        pk
        for pk, one in new.tasks.items()
        if (one["episode"], one["kind"]) == (new.named["missed"], "review")
    )
    assert new.post("triage", f"tasks/{review}/review/", review="Oxygen")["outcome"] == "done"
    new.post("relief", f"handovers/{new.named['offer']}/accept/")
    owners = {one["owner"] for one in new.listed("triage", "tasks", "open=true").values()}
    assert new.people["triage"]["id"] not in owners


def test_a_patient_who_was_ill_before_is_not_taken_to_have_just_got_worse(new):
    episode = new.named["reviewed"]
    new.post("triage", f"episodes/{episode}/lab-results/", test="CRP", result="80")
    still_open = new.listed("triage", "tasks", f"episode={episode}&open=true")
    assert "review" not in {one["kind"] for one in still_open.values()}
