"""The demo's "Start here": a new fictional patient, whose scan goes from triage to their phone."""

from dataclasses import replace
from datetime import date, timedelta
from enum import IntEnum

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from backend.accounts.models import User
from backend.demo.cases import Case, admit
from backend.demo.scans import upload_sample_ct
from backend.home.models import Pass
from backend.home.passes import pass_issue
from backend.patients.models import Episode, Patient, Sex
from backend.reports.selectors import released_reports
from backend.scans.models import Scan, Status
from inference import Stage

NUMBERS = "START-"
GIVEN_NAMES = ("Ana", "Bea", "Carla", "Dana", "Eva", "Fina", "Gala", "Hana")
CASE = Case(
    *("Sample", GIVEN_NAMES[0], date(1966, 5, 4), Sex.FEMALE, 6),
    *("Fever and cough for six days.", "None."),
    Stage.PROGRESSION,
    [(18, 96, 126, 78, 88, "38.0")],
)


class Step(IntEnum):
    SEND = 1
    ANALYSE = 2
    SIGN = 3
    RELEASE = 4  # Only if the radiologist held the report
    READ = 5


def episodes() -> QuerySet[Episode]:
    """Those that "Start here" has opened, and that are still open."""
    return Episode.objects.filter(patient__record_number__startswith=NUMBERS, closed_at=None)


@transaction.atomic
def start() -> Episode:
    """The latest one's episode if it is unfinished, and otherwise a new patient's."""
    (triage := _triage()).lock()  # Two taps admit one patient.
    latest = episodes().order_by("-patient__created_at").first()
    if latest and step_of(latest) < Step.READ and holder_of(latest):
        return latest
    count = 0
    while Patient.objects.filter(record_number=f"{NUMBERS}{count + 1}").exists():
        count += 1
    born = CASE.born + timedelta(days=400 * (count % 20))  # So that none looks a duplicate
    case = replace(CASE, given_name=GIVEN_NAMES[count % len(GIVEN_NAMES)], born=born)
    episode = admit(triage, case, f"{NUMBERS}{count + 1}", with_ct=False)
    pass_issue(triage, episode)
    return episode


@transaction.atomic
def send_sample(episode: Episode) -> None:
    """As triage would. It does nothing if the episode has its scan already."""
    (triage := _triage()).lock()
    if step_of(episode) == Step.SEND:
        upload_sample_ct(triage, episode, CASE.stage, timezone.now())


def scan_of(episode: Episode) -> Scan | None:
    """The latest that is being analysed, or has a result."""
    useful = (Status.QUEUED, Status.RUNNING, Status.READY)
    return episode.scans.filter(status__in=useful).order_by("-created_at").first()


def step_of(episode: Episode) -> Step:
    if released_reports(episode).current:
        return Step.READ
    if (scan := scan_of(episode)) is None:
        return Step.SEND
    if scan.is_signed:
        return Step.RELEASE
    return Step.SIGN if scan.status == Status.READY else Step.ANALYSE


def holder_of(episode: Episode) -> User | None:
    """The patient's own account, unless their slip has been revoked."""
    held = Pass.working(episode.patient).filter(carer_name="").first()
    return held.holder if held else None


def _triage() -> User:
    return User.objects.get(username="triage")
