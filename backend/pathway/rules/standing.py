"""What stands in each episode: how ill the patient is, which CT, and on whose list they are."""

from dataclasses import replace
from datetime import datetime

from backend.pathway.rules.parties import responsible_for
from backend.pathway.rules.snapshot import Episode, Observation, Referral, Snapshot, Standing
from backend.patients.episode_states import Ceiling
from backend.patients.severity import Judgements, Severity, assess, raised_urgency
from backend.patients.support import Usual
from backend.patients.task_kinds import TaskKind
from backend.patients.vitals import sets_that_stand
from backend.referrals.states import OPEN, UNDER_WAY
from backend.reports.standing import that_stands
from backend.scans.modality import Modality
from inference.reading.identity import age_on


def assess_episodes(state: Snapshot, now: datetime) -> Snapshot:
    """Work out each episode's standing, and mark as outdated each set of observations that neither
    the present score nor the one before it needs.
    """
    needed = set()
    for episode in state.episodes:
        sets = sets_of(state, episode)
        needed |= {one.id for some in (sets, sets[1:]) for one in sets_that_stand(some)}
    return replace(
        state,
        sets=tuple(
            one if one.id in needed else replace(one, is_outdated=True) for one in state.sets
        ),
        standings=tuple(_standing(state, episode, now) for episode in state.episodes),
    )


def keep_referrals_current(state: Snapshot) -> Snapshot:
    """A referral is from whoever has the patient, and is never less urgent than they are."""

    def current(referral: Referral) -> Referral:
        episode, urgency = state.episode(referral.episode_id), referral.urgency
        if referral.state in UNDER_WAY:
            urgency = raised_urgency(urgency, state.standing_of(episode).urgency)
        return replace(referral, from_team_id=state.stay_of(episode).team_id, urgency=urgency)

    referrals = (current(one) if one.state in OPEN else one for one in state.referrals)
    return replace(state, referrals=tuple(referrals))


def sets_of(state: Snapshot, episode: Episode) -> list[Observation]:
    return [one for one in state.sets if one.episode_id == episode.id and not one.is_outdated]


def age_years(state: Snapshot, at: datetime) -> int | None:
    patient = state.patient
    day = at.astimezone(patient.zone).date()
    return age_on(day, patient.birth_date) if patient.birth_date else patient.estimated_age


def is_child(state: Snapshot, at: datetime) -> bool:
    return Judgements(age_years(state, at)).is_child


def severity_of(state: Snapshot, episode: Episode, now: datetime) -> Severity:
    """Now, or as the episode ended."""
    at = episode.closed_at or now
    known = _judgements(state, episode, at)
    return assess(sets_of(state, episode), known, since=episode.created_at, now=at)


def _judgements(state: Snapshot, episode: Episode, at: datetime) -> Judgements:
    return Judgements(
        age_years=age_years(state, at),
        pregnant=episode.pregnant,
        scale_2=episode.spo2_scale_2,
        pneumonia=episode.pneumonia,
        distress=episode.distress,
        critical=episode.critical,
        chosen_urgency=episode.chosen_urgency,
        urgency_at_merge=episode.urgency_at_merge,
        usual=Usual(state.patient.usual_oxygen_device, state.patient.usual_oxygen_flow),
    )


def _standing(state: Snapshot, episode: Episode, now: datetime) -> Standing:
    severity = severity_of(state, episode, now)
    scans = [scan for scan in state.scans if scan.episode_id == episode.id]
    ct, xray = that_stands(scans, Modality.CT), that_stands(scans, Modality.XR)
    is_observed = episode.closed_at is None and episode.ceiling != Ceiling.COMFORT
    plan = state.plan if state.plan and state.plan.episode_id == episode.id else None
    desk_id = None
    if episode.closed_at is None or (plan and state.open_episode is None):
        party = responsible_for(state, episode).party
        desk_id = None if party.team_id else party.facility_id
    return Standing(
        episode.id,
        urgency=severity.urgency,
        score=severity.news2.total if severity.news2 else None,
        score_before=_score_before(state, episode, now),
        concerns=" ".join(severity.concerns),
        spo2_mark=None if severity.news2 else severity.vitals.spo2,
        observations_due_at=severity.observations_due_at if is_observed else None,
        is_observed=is_observed,
        scan_id=ct.scan.id if ct.scan else None,
        report_id=ct.signed.report_id if ct.signed else None,
        pending_id=ct.pending.id if ct.pending else None,
        is_withdrawn=ct.is_withdrawn,
        xray_id=xray.scan.id if xray.scan and not xray.is_withdrawn else None,
        xray_report_id=xray.signed.report_id if xray.signed and not xray.is_withdrawn else None,
        xray_pending_id=xray.pending.id if xray.pending else None,
        has_critical_finding=any(one.kind == TaskKind.CRITICAL for one in state.waiting),
        referral_id=next((one.id for one in state.referrals if one.episode_id == episode.id), None),
        plan_id=plan.id if plan else None,
        desk_id=desk_id,
    )


def _score_before(state: Snapshot, episode: Episode, now: datetime) -> int | None:
    """NEWS2 as it stood before the latest set, if it was complete."""
    if not (sets := sets_of(state, episode)[1:]):
        return None
    known = _judgements(state, episode, episode.closed_at or now)
    score = assess(sets, known, since=episode.created_at, now=sets[0].counts_from).news2
    return score.total if score and score.complete else None
