"""Bring an episode's `Standing` up to date, and notice when the patient has got worse."""

from datetime import datetime, time, timedelta

from django.db.models import Min
from django.utils import timezone

from backend.pathway.models import Standing
from backend.pathway.watching import moments_of_plans
from backend.patients.changes import Change
from backend.patients.events import GotWorse
from backend.patients.models import Ceiling, Episode, Observation
from backend.patients.severity import Severity, Urgency, assess, is_urgent, outranks
from backend.reports.selectors import critical_findings, standing_ct

ALERT_AGAIN_AT_POINTS = 2
ALERTED_SCORE_LASTS = timedelta(hours=12)


def is_watched(episode: Episode) -> bool:
    return episode.closed_at is None and episode.ceiling != Ceiling.COMFORT


def keep_standing(change: Change, standing: Standing, *, alerts: bool) -> Severity:
    episode, sets = change.episode, change.episode.standing_sets()
    severity = episode.severity(sets)
    score = severity.news2.total if severity.news2 else None
    if alerts and is_watched(episode) and _is_worse(standing, severity.urgency, score):
        standing.alerted_score, standing.alerted_at = score, timezone.now()
        change.happened(GotWorse(episode))
    standing.urgency, standing.score = severity.urgency, score
    standing.score_before = _score_before(episode, sets[0]) if sets else None
    standing.is_watched = is_watched(episode)
    standing.observations_due_at = severity.observations_due_at if standing.is_watched else None

    ct = standing_ct(episode)
    standing.scan, standing.report, standing.pending = ct.scan, ct.report, ct.pending
    standing.is_withdrawn, standing.drafted_stage = ct.is_withdrawn, ct.drafted_stage
    standing.referral = episode.referrals.first()
    standing.look_at, standing.version = _next_look(episode, severity), standing.version + 1
    standing.has_critical_finding = critical_findings(episode.patient).exists()
    standing.save()
    standing.sets.set(sets)
    Standing.objects.filter(episode__patient=episode.patient_id).update(
        has_critical_finding=standing.has_critical_finding
    )
    return severity


def _score_before(episode: Episode, latest: Observation) -> int | None:
    if not (sets := episode.standing_sets(without=latest)):
        return None
    score = assess(sets, episode.judgements, since=episode.created_at, now=sets[0].taken_at).news2
    return score.total if score and score.complete else None


def _is_worse(before: Standing, urgency: Urgency, score: int | None) -> bool:
    """Any rise in urgency counts. Within one, the score must climb well past the last alert's."""
    if not is_urgent(urgency):
        return False
    if not before.is_watched or outranks(urgency, before.urgency):
        return True
    if score is None or score <= (before.score or 0):
        return False
    is_recent = before.alerted_at and before.alerted_at > timezone.now() - ALERTED_SCORE_LASTS
    last_alerted = before.alerted_score if is_recent else None
    return last_alerted is None or score >= last_alerted + ALERT_AGAIN_AT_POINTS


def _next_look(episode: Episode, severity: Severity) -> datetime | None:
    """Tasks have due times of their own."""
    now = timezone.now()
    moments = [episode.grants.filter(expires_at__gt=now).aggregate(at=Min("expires_at"))["at"]]
    moments += episode.scans.filter(claimed_until__gt=now).values_list("claimed_until", flat=True)
    moments += moments_of_plans(episode, now)
    if episode.closed_at is None:
        moments += [severity.vitals.lapses_at, severity.observations_due_at]
        if episode.is_child:  # Any midnight may be the sixteenth birthday's.
            zone = episode.patient.facility.zone
            tomorrow = timezone.localdate(now, zone) + timedelta(days=1)
            moments.append(datetime.combine(tomorrow, time(), zone))
    return min((at for at in moments if at and at > now), default=None)
