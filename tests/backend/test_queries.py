from copy import copy
from dataclasses import replace
from functools import partial
from uuid import uuid4

import pytest
from django.core.cache import caches
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from backend.accounts.models import User
from backend.pathway.loading import load
from backend.patients.entries import observation_record
from backend.patients.models import Episode, Patient
from backend.scans.models import Scan
from tests.backend.world import NEWS2_OF_8
from tests.scans import IDENTITY

pytestmark = [pytest.mark.any_database]

LISTS = {
    "triage": """/worklist/ /inbox/ /api/v1/worklist/ /api/v1/patients/
        /api/v1/patients/?q=fictional
        /api/v1/episodes/ /api/v1/observations/ /api/v1/scans/ /api/v1/reports/ /api/v1/referrals/
        /api/v1/entries/ /api/v1/notifications/ /api/v1/passes/ /api/v1/home-readings/
        /api/v1/comparisons/ {chart} /tasks/ /recalls/ /api/v1/recalls/ /api/v1/ct-requests/
        /api/v1/notes/ /api/v1/messages/ /api/v1/monitoring-plans/ /api/v1/cases/
        /api/v1/stays/ /api/v1/tasks/ /api/v1/letters/""",
    "radiologist": "/reading/ /api/v1/reading-queue/",
    "team": """/board/ /api/v1/board/ {referral} {team} /ward/ /api/v1/ward/ /at-home/
        /api/v1/at-home/ /api/v1/beds/""",
    "outsider": "/board/ /api/v1/opinions/",
    "admin": "/network/ /dashboard/ /audit/ {audit} {team} /api/v1/memberships/ /api/v1/users/",
}


def grow(world, referral):
    """One more of everything that is listed anywhere."""
    episode = world.register()
    number = episode.patient.record_number
    world.observe(NEWS2_OF_8, episode)
    world.request_ct(episode=episode)
    scan = world.analysed(episode, replace(IDENTITY, patient_id=number, name=""))
    world.sign(scan, follow_up="CT", follow_up_on=world.day(90))
    asked = world.refer("acknowledge", episode=episode)
    world.team.post(f"referrals/{asked.pk}/opinions/", team=world.other.pk, question="?")
    world.slip(episode).post("home-readings/new/", spo2=90)
    world.refer("acknowledge", "accept", "depart", "arrive", episode=world.register())
    world.team.post(f"episodes/{episode.pk}/cases/", question="?")
    (patient := world.slip(at_home := world.register())).post("messages/new/", text="Hello")
    world.discharge(episode=at_home)
    patient.post("home-readings/new/", spo2=93)
    world.triage.post(f"episodes/{world.episode.pk}/notes/", text="A note")
    world.hire(number, "team", world.north, world.covid)
    world.admin.post(f"teams/{world.covid.pk}/beds/", name=number, kind="ward")
    world.outsider.post(
        "grants/emergency/",
        facility=world.home.pk,
        record_number=number,
        reason="A fictional reason",
    )
    world.sign(world.analysed(), critical_finding="Pneumothorax")
    world.observe()
    world.triage.post(f"episodes/{world.episode.pk}/lab-results/", test="CRP", result="80")
    world.team.post(f"referrals/{referral.pk}/comments/", text="A comment")


def count_queries(world, urls):
    counts = {}
    for role, paths in LISTS.items():
        for path in paths.format(**urls).split():
            browser = getattr(world, role).browser
            browser.get(path)  # The first visit also writes to the audit trail and the session.
            caches["rows"].clear()  # Or no row would be drawn, and none of its queries made.
            with CaptureQueriesContext(connection) as queries:
                assert browser.get(path).status_code == 200
            counts[role, path] = sum(
                "django_session" not in q["sql"] and "SAVEPOINT" not in q["sql"] for q in queries
            )
    return counts


def test_a_list_takes_as_many_queries_for_many_rows_as_for_one(world):
    referral = world.refer()
    urls = {
        "chart": world.episode.get_absolute_url(),
        "referral": referral.get_absolute_url(),
        "team": world.covid.get_absolute_url(),
        "audit": f"/audit/{world.episode.patient_id}/",
    }
    world.analysed()
    grow(world, referral)
    few = count_queries(world, urls)
    for _ in range(3):
        grow(world, referral)
    assert count_queries(world, urls) == few


def steps_of_sqlite(person, path):
    steps = []
    person.page(path)
    connection.connection.set_progress_handler(lambda: steps.append(1), 10)
    person.page(path)
    connection.connection.set_progress_handler(None, 0)
    return len(steps)


def twin_of(row, **changes):
    vars(twin := copy(row)).update(id=uuid4(), **changes)
    return twin


@pytest.mark.parametrize("path", ["/worklist/", "/reading/"])
def test_a_list_does_not_read_the_patients_who_have_gone_home(world, path):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite counts its steps.")
    world.sign(scan := world.analysed(), release=True)
    world.close()
    world.register()
    at_first = steps_of_sqlite(world.radiologist, path)

    scan = Scan.objects.get(pk=scan.pk)
    charts = [twin_of(scan.patient, number_key=str(number)) for number in range(500)]
    episodes = [twin_of(scan.episode, patient_id=chart.pk) for chart in charts]
    Patient.objects.bulk_create(charts)
    Episode.objects.bulk_create(episodes)
    Scan.objects.bulk_create(twin_of(scan, episode_id=episode.pk) for episode in episodes)
    assert steps_of_sqlite(world.radiologist, path) < 1.2 * at_first


def queries_of(action):
    """A savepoint is not counted: here it stands for a transaction's begin or commit."""
    with CaptureQueriesContext(connection) as queries:
        action()
    return sum("SAVEPOINT" not in query["sql"] for query in queries)


def test_a_set_of_observations_takes_at_most_20_queries_whatever_the_history(world):
    def chart_a_set():
        episode, nurse = (
            Episode.open_of(world.episode.patient),
            User.objects.get(pk=world.triage.user.pk),
        )
        assert nurse.desk_ids | nurse.team_ids  # As the request's own check of access has read them
        return queries_of(lambda: observation_record(nurse, episode, **signs))

    signs = {
        "respiration": 16,
        "spo2": 98,
        "on_oxygen": False,
        "systolic": 120,
        "pulse": 70,
        "consciousness": "alert",
        "temperature": 37,
    }
    for _set in range(2):
        world.observe()
    at_first = chart_a_set()
    world.reading_group(world.home)
    patient, episode = world.slip(), world.episode
    for _illness in range(3):
        world.sign(
            world.analysed(episode),
            follow_up="CT",
            follow_up_on=world.day(90),
            critical_finding="Embolism",
        )
        world.admit(episode)
        world.discharge(by=world.team, episode=episode)
        patient.post("home-readings/new/", spo2=93)
        patient.post("messages/new/", text="Hello")
        episode = world.reopen()
        for _set in range(4):
            world.observe(episode=episode)
    world.request_ct(episode=episode)
    assert at_first == chart_a_set() <= 20


def test_loading_many_snapshots_takes_as_many_queries_as_loading_one(world):
    referral = world.refer()
    for _ in range(2):
        grow(world, referral)
    everyone = list(Patient.objects.values_list("pk", flat=True))
    one, many = (
        queries_of(partial(load, some, timezone.now())) for some in (everyone[:1], everyone)
    )
    assert one == many
