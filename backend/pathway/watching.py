"""Keep a monitoring plan in step with its patient: when a reading is due, and when it is over."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Max
from django.utils import timezone

from backend.home import plans
from backend.home.events import ReadingDue
from backend.home.models import Ending, HomeReading, MonitoringPlan
from backend.home.schedule import MISSED_AFTER, in_daytime, next_reading
from backend.patients.changes import Change
from backend.patients.events import TaskDone
from backend.patients.models import Episode, Outcome, Task, TaskKind


def keep_plans(change: Change) -> None:
    """A plan waits while the patient is back in hospital, and goes on if they come home again."""
    if change.episode.home_team_id is None:
        return
    for plan in MonitoringPlan.running().filter(episode=change.episode):
        is_back = change.episode.patient.open_episode is not None
        plan.update(reading_due_at=None if is_back else _reading_due_at(plan))
        if ending := _ending(plan):
            plans.end(change, plan, ending)
        elif plan.reading_due_at != plan.reminded_of and _has_come(plan, plan.reading_due_at):
            plan.update(reminded_of=plan.reading_due_at)
            change.happened(ReadingDue(plan))


def has_missed_a_reading(plan: MonitoringPlan, *, is_known: bool) -> bool:
    """One that is not yet `known`, by a task, is not found at night."""
    missed_at = plan.reading_due_at and plan.reading_due_at + MISSED_AFTER
    if is_known:
        return bool(missed_at and missed_at <= timezone.now())
    return _has_come(plan, missed_at)


def moments_of_plans(episode: Episode, now: datetime) -> Iterator[datetime]:
    """When time alone may change something."""
    for plan in MonitoringPlan.running().filter(episode=episode) if episode.home_team_id else ():
        yield plan.ends_at
        if due_at := plan.reading_due_at:
            yield from (due_at, due_at + MISSED_AFTER)
            yield in_daytime(now, episode.patient.facility.zone)


def _has_come(plan: MonitoringPlan, moment: datetime | None) -> bool:
    now = timezone.now()
    return bool(moment and moment <= now == in_daytime(now, plan.patient.facility.zone))


def _reading_due_at(plan: MonitoringPlan) -> datetime | None:
    """After whichever was last: a reading, a call about a missed one, or coming home."""
    patient = plan.patient
    readings = HomeReading.measured().filter(episode__patient=patient)
    calls = Task.objects.filter(episode=plan.episode_id, kind=TaskKind.MISSED_READING)
    moments = (
        plan.created_at,
        readings.aggregate(at=Max("taken_at"))["at"],
        calls.filter(closed_with=TaskDone.code).aggregate(at=Max("closed_at"))["at"],
        patient.episodes.filter(merged_into=None).aggregate(at=Max("closed_at"))["at"],
    )
    due_at = next_reading(max(filter(None, moments)), plan.times_a_day, patient.facility.zone)
    return due_at if due_at < plan.ends_at else None


def _ending(plan: MonitoringPlan) -> Ending | None:
    """It does not run out while a missed reading is still to be followed up."""
    patient = plan.patient
    if patient.last_illness:
        return Ending.DIED
    has_moved_on = patient.episodes.filter(outcome=Outcome.ADMITTED, closed_at__gt=plan.created_at)
    if has_moved_on.exists():
        return Ending.OTHER_CARE
    is_over = plan.ends_at <= timezone.now() and plan.reading_due_at is None
    return Ending.RAN_OUT if is_over else None
