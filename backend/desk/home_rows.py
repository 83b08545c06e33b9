"""The row of a patient who is watched at home."""

from typing import Any

from django.db.models import F, Prefetch, QuerySet
from django.utils import timezone
from django.utils.formats import date_format, localize
from django.utils.translation import gettext as _

from backend.desk.rows import AtHome, Row, day_and_time
from backend.desk.waits import (
    Wait,
    overdue_first,
    task_waits,
    tasks_of,
)
from backend.home.advice import bearing_on_advice, standing_advice
from backend.home.models import HomeReading, MonitoringPlan
from backend.home.schedule import MISSED_AFTER
from backend.home.states import Advice
from backend.patients.models import Episode
from backend.patients.task_kinds import TaskKind

READINGS_COMPARED = 6
WORSE_BY_POINTS = 3  # A fall in SpO2 from the highest of those readings


def with_readings(episodes: QuerySet[Episode]) -> QuerySet[Episode]:
    """All that `home_row` needs besides, in four queries."""
    since = HomeReading.measured().filter(taken_at__gte=F("episode__closed_at"))
    return episodes.prefetch_related(
        Prefetch("homereadings", since[:READINGS_COMPARED], to_attr="last_readings"),
        Prefetch("patient__homereadings", bearing_on_advice(), to_attr="bearing_on_advice"),
        Prefetch("patient__monitoringplans", MonitoringPlan.running(), to_attr="running_plans"),
        Prefetch(
            "patient__episodes", Episode.objects.filter(closed_at=None), to_attr="open_episodes"
        ),
    )


def home_row(episode: Any) -> Row:
    plan, waits = episode.standing.plan, task_waits(episode)
    has_task = any(task.kind == TaskKind.MISSED_READING for task in tasks_of(episode))
    if back := episode.patient.open_episodes:
        waits.insert(0, Wait(_("Back in hospital"), back[0].created_at))
    elif plan and plan.reading_due_at and not has_task:
        is_missed = plan.reading_due_at + MISSED_AFTER <= timezone.now()  # No task opens at night.
        what = _("Missed a reading") if is_missed else _("Next reading")
        waits.append(Wait(what, plan.reading_due_at, is_missed))
    until = plan and _("Until %(day)s") % {"day": date_format(plan.until, "j M")}
    url = episode.get_absolute_url()
    return Row(episode, url, overdue_first(waits), until or "", at_home=_at_home(episode))


def _at_home(episode: Any) -> AtHome:
    """The patient is worse if advice stands, or if SpO2 has fallen even within the limits."""
    readings, patient = episode.last_readings, episode.patient
    spo2, *earlier = [one.spo2 for one in readings if one.spo2] or [0]
    direction, has_fallen, signs = "", False, []
    if spo2 and earlier:
        direction = "up" if spo2 > earlier[0] else "down" if spo2 < earlier[0] else "level"
        has_fallen = max(earlier) - spo2 >= WORSE_BY_POINTS
    for last in readings[:1]:
        signs = [
            last.pulse and f"{_('Pulse')} {last.pulse}",
            last.temperature and f"{localize(last.temperature)} °C",
            last.systolic and f"{_('Pressure')} {last.systolic}",
            last.weight_kg and f"{localize(last.weight_kg)} kg",
            last.drinking and ": ".join(last.labelled("drinking")),
            day_and_time(last.taken_at),
        ]
    current = next(iter(patient.open_episodes), episode)
    standing = standing_advice(current, patient.bearing_on_advice)
    is_emergency = bool(standing and standing.advice == Advice.EMERGENCY)
    said = [str(sign) for sign in signs if sign]
    return AtHome(spo2, direction, has_fallen or bool(standing), said, is_emergency)
