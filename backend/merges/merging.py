"""Merge a duplicate chart into another."""

from typing import TypedDict, Unpack
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.core.errors import Conflict, Overtaken, require
from backend.home.events import PlanEnded
from backend.home.models import MonitoringPlan
from backend.home.states import Ending
from backend.merges import folding, regrouping, rules
from backend.merges.choices import LIMITS, Choice, choices_between
from backend.merges.rewriting import rewrite, rewrite_other
from backend.patients.changes import Change, changing, holding
from backend.patients.events import ChartsMerged
from backend.patients.identity import chart_numbered, keeps_chart
from backend.patients.models import Episode, Merge, Patient
from backend.patients.severity import Urgency, is_urgent, most_urgent, outranks
from backend.scans.models import Scan
from backend.scans.outcomes import recheck


class Picks(TypedDict, total=False):
    """For each choice, one of `choices.SIDES`. Left out or empty, it is the safest."""

    spo2_scale: str
    home_limits: str
    plan: str
    ceiling: str
    isolation: str


def rival_episodes(kept: Patient, duplicate: Patient) -> list[Episode]:
    """If both charts have open episodes, all of those: the one that has got furthest first."""
    ours, theirs = (list(chart.episodes.filter(closed_at=None)) for chart in (kept, duplicate))
    return sorted(ours + theirs, key=folding.progress, reverse=True) if ours and theirs else []


def patient_merge(
    actor: User,
    duplicate: Patient,
    *,
    record_number: str,
    reason: str,
    open_episode: Episode | None = None,
    **picks: Unpack[Picks],
) -> Merge:
    """Move every episode of `duplicate` to the chart with this number, and leave one open.

    Only triage of the patient's facility may. It refuses if one chart records a death while an
    episode is open, or if teams are caring for both.
    """
    kept = chart_numbered(duplicate, record_number)
    with holding(duplicate, kept):
        require(keeps_chart(actor, duplicate))
        rivals = rival_episodes(kept, duplicate)
        if kept.merged_into_id or (rivals and open_episode not in (None, *rivals)):
            raise Overtaken
        still_open = Episode.with_place().filter(patient__in=(kept, duplicate), closed_at=None)
        if (kept.died_at or duplicate.died_at) and still_open:
            raise Conflict(
                _(
                    "One chart records a death, and the other has an open episode. "
                    "End that episode first or, if the death was a mistake, "
                    "start a new episode to correct it."
                )
            )
        with changing(Episode.current_of(kept), actor) as change:
            urgencies = [episode.severity().urgency for episode in still_open]
            choices = choices_between(kept, duplicate)
            scans = {chart.as_it_is(): _scan_ids(chart) for chart in (kept, duplicate)}

            merge = Merge.objects.create(
                duplicate=duplicate, kept=kept, merged_by=actor, reason=reason
            )
            merge.moved.set(duplicate.episodes.all())
            if plans := choices.get("plan"):
                _end_other_plan(change, merge, plans, picks.get("plan"))
            if rivals:
                into = next(one for one in rivals if open_episode in (None, one))
                folding.fold(change, merge, rivals, into)
            merge.update(rewritten=rewrite(kept, rules.joined(rules.PATIENT, kept, duplicate)))
            duplicate.episodes.update(patient=kept)
            for identifier in duplicate.identifier_set.all():
                rewrite_other(merge, identifier, patient_id=kept.pk)
            duplicate.update(merged_into=kept, home_team=None)
            regrouping.follow_episodes([kept])

            _write_choices(merge, choices, picks)
            _keep_urgency(merge, urgencies)
            for episode in Episode.with_place().filter(patient=kept):
                for before, scan_ids in scans.items():
                    recheck(change.of(episode), before, among=scan_ids)
            regrouping.announce(change, merge, "patient_merge", ChartsMerged)
    return merge


def _scan_ids(chart: Patient) -> list[UUID]:
    return list(Scan.objects.filter(episode__patient=chart).values_list("pk", flat=True))


def _end_other_plan(change: Change, merge: Merge, plans: Choice, side: str | None) -> None:
    other = plans.duplicate if plans.value(side) == plans.kept else plans.kept
    rewrite_other(merge, other, ended_at=timezone.now(), ending=Ending.REPLACED)
    other.update(reading_due_at=None)
    change.of(other.episode).happened(PlanEnded(other))


def _write_choices(merge: Merge, choices: dict[str, Choice], picks: Picks) -> None:
    current = Episode.current_of(merge.kept)
    if plan := regrouping.plan_out_of_place(merge.kept):
        rewrite_other(merge, plan, episode_id=current.pk)
    limits = dict(zip(LIMITS, choices["home_limits"].value(picks.get("home_limits")), strict=True))
    rewrite_other(merge, current, **limits)
    for plan in MonitoringPlan.running().filter(patient=merge.kept).exclude(episode=current):
        rewrite_other(merge, plan.episode, **limits)
    if merge.folded:
        rewrite_other(
            merge,
            current,
            spo2_scale_2=choices["spo2_scale"].value(picks.get("spo2_scale")),
            ceiling=choices["ceiling"].value(picks.get("ceiling")),
            isolation=choices["isolation"].value(picks.get("isolation")),
        )


def _keep_urgency(merge: Merge, before: list[Urgency]) -> None:
    """Keep the higher urgency of the two charts until the patient is next charted.

    A later set on the other chart, another scale or another age may each score lower, though nobody
    has looked at the patient.
    """
    if (episode := Episode.open_of(merge.kept)) is None:
        return
    urgency = most_urgent(*before)
    if is_urgent(urgency) and outranks(urgency, episode.severity().urgency):
        rewrite_other(merge, episode, urgency_at_merge=urgency)
