"""Notice that a patient has got worse, and take back an alert that a wrong set raised."""

from dataclasses import replace
from datetime import datetime, timedelta
from uuid import UUID

from backend.inbox.wording import Notice
from backend.pathway.rules.snapshot import Alert, Episode, Snapshot, Standing, Subject
from backend.pathway.rules.wanted import Answered, Line, News, Occurrence, Page
from backend.patients.severity import Concern, is_urgent, outranks
from backend.patients.task_kinds import TaskKind
from backend.referrals.states import UNDER_WAY

ALERT_AGAIN_AT_POINTS = 2
ALERT_AGAIN_AT_SPO2_FALL = 3
ALERTED_SCORE_LASTS = timedelta(hours=12)


def keep_alerts(before: Snapshot, state: Snapshot, now: datetime, news: News) -> Snapshot:
    """Raise an alert for each observed patient who is worse, or who has a new concern.

    An alert becomes void if its set is struck out, or if the care ends before it is answered.
    """
    alerts: list[Alert] = []
    standings = []
    for episode in state.episodes:
        was, stands = before.standing_of(episode), state.standing_of(episode)
        own = [one for one in state.alerts if one.episode_id == episode.id and not one.is_void]
        if "entry_strike_out" in state.cause.subjects:  # The highest reading may have been wrong.
            was = replace(was, spo2_mark=None)
        was = _without_struck_out_sets(was, own)
        own = [replace(one, is_void=True) if _is_void(state, one, stands) else one for one in own]
        level = _last_alerted_score([one for one in own if not one.is_void], now)
        concerns = _new_concerns(was, stands)
        if stands.is_observed and (concerns or _is_worse(was, stands, level)):
            own.append(_alert(state, episode, was, now))
            subject, why = Subject("episode", episode.id), {"concerns": " ".join(concerns)}
            news.occurrences.append(Occurrence("patient_worse", episode.id, subject, why))
        elif stands.spo2_mark and was.spo2_mark:
            stands = replace(stands, spo2_mark=max(stands.spo2_mark, was.spo2_mark))
        alerts += own
        standings.append(stands)
    return replace(state, alerts=tuple(alerts), standings=tuple(standings))


def tell_of_alerts(before: Snapshot, state: Snapshot, news: News) -> None:
    """Tell of each new alert: whoever must review the patient, and the owner of their referral."""
    known = {alert.id for alert in before.alerts}
    worse = {alert.episode_id for alert in state.alerts if alert.id not in known}
    for task in state.open_tasks:
        if task.kind != TaskKind.REVIEW or task.episode_id not in worse:
            continue
        news.answered.append(Answered(task.id))
        news.lines[:] = (
            line
            for line in news.lines
            if (line.task_id, line.recipient_id) != (task.id, task.owner_id)
        )
        told: dict[UUID | None, tuple[Page, UUID | None]] = {
            task.owner_id: (Page("episode", task.episode_id), task.id)
        }
        for referral in state.referrals:
            if referral.episode_id == task.episode_id and referral.state in UNDER_WAY:
                told.setdefault(referral.owner_id, (Page("referral", referral.id), None))
        news.lines += (
            Line(user_id, Notice.WORSE, task.episode_id, page, task_id, is_urgent=True)
            for user_id, (page, task_id) in told.items()
            if user_id and user_id != state.cause.actor_id
        )


def _is_void(state: Snapshot, alert: Alert, stands: Standing) -> bool:
    """Its set was wrong, the care has ended, or only a merge that is now undone raised it."""
    is_parted = "episode_unmerge" in state.cause.subjects and not is_urgent(stands.urgency)
    if alert.struck_out_at or (is_parted and alert.observation_id is None):
        return True
    return not (stands.is_observed or alert.answered_at)


def _without_struck_out_sets(was: Standing, alerts: list[Alert]) -> Standing:
    """The standing before the latest alerts, if their sets were struck out.

    A wrong set must not hide a true worsening that came after it.
    """
    for alert in reversed(alerts):
        if alert.struck_out_at is None:
            break
        if not outranks(alert.urgency_before, was.urgency):
            was = replace(was, urgency=alert.urgency_before, score=alert.score_before)
        lasting = (one for one in alert.concerns_before.split() if one in was.concerns.split())
        on_air = [Concern.ON_AIR] if Concern.ON_AIR in alert.concerns_before.split() else []
        was = replace(
            was,
            concerns=" ".join([*on_air, *lasting]),
            spo2_mark=max(was.spo2_mark or 0, alert.spo2_mark_before or 0) or None,
        )
    return was


def _last_alerted_score(alerts: list[Alert], now: datetime) -> int | None:
    """The NEWS2 of the latest alert, if that was in the last 12 hours."""
    recent = [one for one in alerts if now - ALERTED_SCORE_LASTS < one.created_at <= now]
    return recent[-1].score if recent else None


def _new_concerns(was: Standing, stands: Standing) -> list[str]:
    """A little oxygen is news only in a patient who was known to need none."""
    known = {*was.concerns.split(), Concern.ON_AIR}
    if Concern.ON_AIR not in was.concerns.split():
        known.add(Concern.OXYGEN)
    return [one for one in stands.concerns.split() if one not in known]


def _is_worse(was: Standing, stands: Standing, level: int | None) -> bool:
    """Whether an urgent patient needs a new alert. Any rise in urgency does.

    At the same urgency, NEWS2 must rise, to 2 or more over the last alerted score. Where NEWS2 does
    not apply, SpO2 must fall by 3 points.
    """
    if not is_urgent(stands.urgency):
        return False
    if not was.is_observed or outranks(stands.urgency, was.urgency):
        return True
    if stands.spo2_mark and (was.spo2_mark or 0) - stands.spo2_mark >= ALERT_AGAIN_AT_SPO2_FALL:
        return True
    if stands.score is None or stands.score <= (was.score or 0):
        return False
    return level is None or stands.score >= level + ALERT_AGAIN_AT_POINTS


def _alert(state: Snapshot, episode: Episode, was: Standing, now: datetime) -> Alert:
    """A new alert. After a strike-out, it points to the latest set that is left."""
    set_id = state.cause.subjects.get("observation_record")
    if "entry_strike_out" in state.cause.subjects:
        set_id = next((one.id for one in state.sets if one.episode_id == episode.id), None)
    score = state.standing_of(episode).score
    alert_id = state.new_id("alert", episode.id)
    return Alert(
        alert_id,
        episode.id,
        now,
        set_id,
        score,
        was.urgency,
        was.score,
        concerns_before=was.concerns,
        spo2_mark_before=was.spo2_mark,
    )
