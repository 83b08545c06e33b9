"""Start, change or end the plan that watches a patient at home. They have one at most."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Unpack

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import Team, User
from backend.core.errors import Conflict, require
from backend.home.events import PlanChanged, PlanEnded, PlanStarted
from backend.home.models import FURTHER_LIMITS, MonitoringPlan
from backend.home.states import Ending
from backend.patients.access import looks_after
from backend.patients.changes import Change, changing
from backend.patients.episode_states import Outcome
from backend.patients.episodes import HomeLimits, record_death, write_on_chart
from backend.patients.models import Episode
from backend.patients.responsibility import answers_for

LONGEST_PLAN = timedelta(days=180)


class PlanLimits(HomeLimits, total=False):
    low_systolic: int | None
    high_systolic: int | None
    low_weight_kg: Decimal | None
    high_weight_kg: Decimal | None


def may_start(actor: User, episode: Episode) -> bool:
    if episode.outcome != Outcome.HOME or not looks_after(actor, episode):
        return False
    return not (episode.patient.home_team_id or episode.patient.died_at) and episode.is_current


def may_change(actor: User, plan: MonitoringPlan) -> bool:
    is_theirs = plan.team_id in actor.team_ids or answers_for(actor, plan.episode)
    return plan.ended_at is None and is_theirs


def plan_start(
    actor: User,
    episode: Episode,
    *,
    team: Team,
    times_a_day: int,
    until: date,
    **limits: Unpack[PlanLimits],
) -> MonitoringPlan:
    """Have `team` watch a patient at home until `until`, which is at most 180 days ahead.

    For those who look after the patient. It is refused unless this is the current episode, it ended
    with going home, and no plan is running.
    """
    with changing(episode, actor) as change:
        require(looks_after(actor, episode))
        if not may_start(actor, episode):
            raise Conflict(_("The patient is no longer at home, or is already being watched."))
        plan = start(change, actor, team, times_a_day, until)
        set_limits(change, plan, limits)
    plan.refresh_from_db()
    return plan


def plan_edit(
    actor: User,
    plan: MonitoringPlan,
    *,
    version: int,
    times_a_day: int,
    until: date,
    **limits: Unpack[PlanLimits],
) -> MonitoringPlan:
    """Change a running plan and its limits. For its team, or whoever is responsible.

    It is refused if the plan has changed since `version`.
    """
    with changing(plan, actor) as change:
        _require_running(actor, plan)
        _check_last_day(change.episode, until)
        plan.edit(version, times_a_day=times_a_day, until=until)
        set_limits(change, plan, limits)
        change.happened(PlanChanged(plan))
    return plan


def plan_end(
    actor: User, plan: MonitoringPlan, *, ending: str, died_at: datetime | None = None
) -> MonitoringPlan:
    """End a running plan. For its team, or whoever is responsible.

    The ending `DIED` also records the death, and is refused while an episode is open.
    """
    with changing(plan, actor) as change:
        _require_running(actor, plan)
        if ending == Ending.DIED:
            if Episode.open_of(plan.patient):
                raise ValidationError(_("The patient has an open episode. It must be ended first."))
            record_death(change, died_at)
        end(change, plan, ending)
    return plan


def start(
    change: Change, actor: User, team: Team, times_a_day: int, until: date | None
) -> MonitoringPlan:
    """Create a plan, and end any that is running. The caller has checked permission."""
    episode = change.episode
    if not team.is_staffed:
        raise ValidationError({"team": _("Nobody is in this team. Choose another.")})
    for older in MonitoringPlan.running().filter(patient=episode.patient_id):
        end(change.of(older.episode), older, Ending.REPLACED)
    plan = episode.monitoringplans.create(
        team=team, started_by=actor, times_a_day=times_a_day, until=_check_last_day(episode, until)
    )
    change.happened(PlanStarted(plan))
    return plan


def set_limits(change: Change, plan: MonitoringPlan | None, limits: PlanLimits) -> None:
    """Store limits of SpO2 on the episode, where they apply with no plan too.

    Limits of pressure (mmHg) and weight (kg) go on the plan. Each low must be under its high.
    """
    further = {name: value for name, value in limits.items() if name in FURTHER_LIMITS}
    write_on_chart(change, {name: value for name, value in limits.items() if name not in further})
    if plan and further:
        plan.update(**further)
        for sign, (low, high) in plan.further_signs.items():
            if low and high and low >= high:
                raise ValidationError({f"low_{sign}": _("This must be the lower of the two.")})


def end(change: Change, plan: MonitoringPlan, ending: str) -> None:
    plan.update(ended_at=timezone.now(), ending=ending, reading_due_at=None)
    change.happened(PlanEnded(plan))


def _check_last_day(episode: Episode, until: date | None) -> date:
    today = timezone.localdate(timezone=episode.patient.facility.zone)
    if until is None or not today <= until <= today + LONGEST_PLAN:
        raise ValidationError({"until": _("Choose a day within the next 180.")})
    return until


def _require_running(actor: User, plan: MonitoringPlan) -> None:
    if plan.ended_at:
        raise Conflict(_("This plan has ended."))
    require(may_change(actor, plan))
