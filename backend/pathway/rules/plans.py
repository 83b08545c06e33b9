"""A monitoring plan: when a reading is due, when one is missed, and when the plan is over."""

from dataclasses import replace
from datetime import datetime

from backend.home.schedule import MISSED_AFTER, end_of_day, is_daytime, next_reading
from backend.home.states import Ending
from backend.inbox.wording import Notice
from backend.pathway.rules.snapshot import Plan, Snapshot, Subject
from backend.pathway.rules.wanted import News, Occurrence


def follow_plan(state: Snapshot, now: datetime, news: News) -> Snapshot:
    """Set when the next reading is due, send its reminder by day, and end a plan that is over."""
    plans = tuple(
        plan if plan.ended_at else _followed(state, plan, now, news) for plan in state.plans
    )
    team_id = next((plan.team_id for plan in plans if plan.ended_at is None), None)
    return replace(state, plans=plans, patient=replace(state.patient, home_team_id=team_id))


def has_missed_a_reading(state: Snapshot, plan: Plan, now: datetime, *, has_task: bool) -> bool:
    """A missed reading makes no new task at night."""
    if plan.reading_due_at is None or plan.reading_due_at + MISSED_AFTER > now:
        return False
    return has_task or is_daytime(now, state.patient.zone)


def _followed(state: Snapshot, plan: Plan, now: datetime, news: News) -> Plan:
    """The plan as it should be now. It does not end while a missed reading is to be followed up."""
    zone, subject = state.patient.zone, Subject("monitoringplan", plan.id)
    due_at = _reading_due_at(state, plan, now)
    has_run_out = due_at is None and end_of_day(plan.until, zone) <= now
    if state.patient.died_at or has_run_out:
        ending = Ending.DIED if state.patient.died_at else Ending.RAN_OUT
        news.occurrences.append(
            Occurrence("plan_end", plan.episode_id, subject, {"ending": ending})
        )
        news.for_home = None if state.patient.died_at else Notice.NEWS
        return replace(plan, ended_at=now, ending=ending, reading_due_at=None)
    if due_at and due_at <= now and due_at != plan.reminded_of and is_daytime(now, zone):
        news.occurrences.append(Occurrence("reading_due", plan.episode_id, subject))
        news.for_home = Notice.REMINDER
        return replace(plan, reading_due_at=due_at, reminded_of=due_at)
    # A clock that ran fast may have sent the reminder for a reading that is still to come.
    reminded_of = plan.reminded_of if plan.reminded_of and plan.reminded_of <= now else None
    return replace(plan, reading_due_at=due_at, reminded_of=reminded_of)


def _reading_due_at(state: Snapshot, plan: Plan, now: datetime) -> datetime | None:
    """None while the patient is back in hospital, and after the plan's last reading."""
    came_home_at, zone = state.current_episode.closed_at, state.patient.zone
    if came_home_at is None:
        return None
    due_at = next_reading(min(max(plan.heard_at, came_home_at), now), plan.times_a_day, zone)
    return due_at if due_at < end_of_day(plan.until, zone) else None
