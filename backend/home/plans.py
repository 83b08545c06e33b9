"""Discharge a patient with a letter. Start, change or end the plan that watches them at home."""

from datetime import date, datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import Team, User
from backend.core.errors import Conflict, require
from backend.home.events import LetterWritten, PlanChanged, PlanEnded, PlanStarted
from backend.home.models import Ending, Letter, MonitoringPlan
from backend.patients.access import end_grants, grant_team, looks_after
from backend.patients.changes import Change, changing
from backend.patients.episodes import close, record_death, write_on_chart
from backend.patients.models import Episode, Outcome, Patient
from backend.patients.responsibility import answers_for

LONGEST_PLAN = timedelta(days=180)
ACCESS_AFTERWARDS = timedelta(days=3)  # For the team, and for the patient to read that it is over


def may_start(actor: User, episode: Episode) -> bool:
    if episode.outcome != Outcome.HOME or not looks_after(actor, episode):
        return False
    return not (episode.patient.watched_episode or episode.patient.last_illness)


def may_change(actor: User, plan: MonitoringPlan) -> bool:
    is_theirs = plan.team_id in actor.team_ids or answers_for(actor, plan.episode)
    return plan.ended_at is None and is_theirs


def discharge(
    actor: User,
    episode: Episode,
    *,
    summary: str,
    medicines: str,
    instructions: str,
    team: Team | None,
    times_a_day: int,
    until: date | None,
    **limits: int,
) -> Letter:
    """With a `team`, that team watches the patient from now on."""
    with changing(episode, actor) as change:
        close(change, Outcome.HOME)
        letter = episode.letters.create(
            author=actor, summary=summary, medicines=medicines, instructions=instructions
        )
        change.happened(LetterWritten(letter))
        if team:
            _start(change, actor, team, times_a_day, until, **limits)
        else:
            write_on_chart(change, **limits)
    return letter


def plan_start(actor: User, episode: Episode, **plan: Any) -> MonitoringPlan:
    with changing(episode, actor) as change:
        require(looks_after(actor, episode))
        if not may_start(actor, episode):
            raise Conflict(_("The patient is no longer at home, or is already being watched."))
        return _start(change, actor, **plan)


def plan_edit(
    actor: User, plan: MonitoringPlan, *, version: int, times_a_day: int, until: date, **limits: int
) -> MonitoringPlan:
    with changing(plan, actor) as change:
        _require_running(actor, plan)
        _check_last_day(change.episode, until)
        plan.edit(version, times_a_day=times_a_day, until=until)
        write_on_chart(change, **limits)
        change.happened(PlanChanged(plan))
    return plan


def plan_end(actor: User, plan: MonitoringPlan, *, ending: str) -> MonitoringPlan:
    with changing(plan, actor) as change:
        _require_running(actor, plan)
        if ending == Ending.DIED:
            if change.episode.patient.open_episode:
                raise ValidationError(_("The patient has an open episode. It must be ended first."))
            record_death(change)
        end(change, plan, ending)
    return plan


def end(change: Change, plan: MonitoringPlan, ending: str) -> None:
    plan.update(ended_at=timezone.now(), ending=ending, reading_due_at=None)
    if not MonitoringPlan.running().filter(episode=change.episode).exists():
        change.episode.update(home_team=None)
    end_grants(plan.pk, timezone.now() + ACCESS_AFTERWARDS)
    change.happened(PlanEnded(plan))


def access_lasts_until(patient: Patient, at_least: datetime) -> datetime:
    """For the patient and their carers: as long as any plan does."""
    plans = MonitoringPlan.running().filter(episode__patient=patient)
    return max([at_least, *(plan.ends_at + ACCESS_AFTERWARDS for plan in plans)])


def _start(
    change: Change, actor: User, team: Team, times_a_day: int, until: date | None, **limits: int
) -> MonitoringPlan:
    episode = change.episode
    if not team.call_order():
        raise ValidationError({"team": _("Nobody is in this team. Choose another.")})
    for older in MonitoringPlan.running().filter(episode__patient=episode.patient_id):
        with changing(older, actor) as theirs:
            end(theirs, older, Ending.OTHER_CARE)
    plan = episode.monitoringplans.create(
        team=team, started_by=actor, times_a_day=times_a_day, until=_check_last_day(episode, until)
    )
    write_on_chart(change, **limits)
    episode.update(home_team=team)
    grant_team(episode, team, plan.pk)
    change.happened(PlanStarted(plan))
    return plan


def _check_last_day(episode: Episode, until: date | None) -> date:
    today = timezone.localdate(timezone=episode.patient.facility.zone)
    if until is None or not today <= until <= today + LONGEST_PLAN:
        raise ValidationError({"until": _("Choose a day within the next 180.")})
    return until


def _require_running(actor: User, plan: MonitoringPlan) -> None:
    if plan.ended_at:
        raise Conflict(_("This plan has ended."))
    require(may_change(actor, plan))
