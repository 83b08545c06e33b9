"""Undo a merge. Each chart gets back what it had, and what has since come of that."""

from collections.abc import Collection
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.accounts.services import deactivate
from backend.core.errors import Conflict, Overtaken, require
from backend.core.text import united
from backend.home.events import CarerConfirmed
from backend.home.models import HomeReading, Message, MonitoringPlan, Pass
from backend.inbox.models import Notification
from backend.merges import folding, regrouping
from backend.merges.choices import LIMITS
from backend.merges.rewriting import restore, rewritten_others
from backend.patients.access import triages
from backend.patients.allergies import united_allergies
from backend.patients.changes import changing, holding
from backend.patients.episode_states import Outcome
from backend.patients.events import ChartsParted, PatientDied
from backend.patients.models import Episode, Event, Grant, LabResult, Merge, Patient, Stay, Task
from backend.patients.task_kinds import SUBJECTS
from backend.reports.models import Recall
from backend.scans.models import CtRequest, Scan, Upload
from backend.scans.outcomes import recheck
from backend.ward.models import Medicine


def may_undo(actor: User, merge: Merge) -> bool:
    return triages(actor, merge.kept) and merge.undone_at is None


def left_with_two_open(merge: Merge) -> list[Patient]:
    """The charts that an undo would leave with more than one open episode."""
    folded = [one["episode"] for one in merge.folded]
    will_be_open = merge.kept.episodes.filter(Q(closed_at=None) | Q(pk__in=folded))
    theirs = will_be_open.filter(pk__in=merge.moved.all()).count()
    counts = {merge.duplicate: theirs, merge.kept: will_be_open.count() - theirs}
    return [chart for chart, count in counts.items() if count > 1]


def merge_undo(actor: User, merge: Merge, *, may_leave_two_open: bool = False) -> Merge:
    """Give each chart back what it had. What staff added since stays in the episode that got it.

    Only triage of the patient's facility may, and only for the chart's latest merge. It refuses to
    leave a chart with two open episodes, unless `may_leave_two_open`.
    """
    with holding(merge, merge.duplicate):
        require(may_undo(actor, merge))
        kept, charts = merge.kept, (merge.kept, merge.duplicate)
        if kept.merged_into_id or kept.merges.filter(undone_at=None).first() != merge:
            raise Conflict(_("There has been another merge since. Undo that one first."))
        if left_with_two_open(merge) and not may_leave_two_open:
            raise Overtaken
        with changing(Episode.current_of(kept), actor) as change:
            as_merged = kept.as_it_is()
            _end_later_passes(merge)
            _part_charts(merge)
            unfolded = folding.unfold(merge)
            _restore_others(merge)
            for episode in unfolded:
                _reopen(episode)
            _bring_later_records(merge)
            for episode in Episode.with_place().filter(patient__in=charts, merged_into=None):
                folding.put_in_place(episode, merge)
                recheck(change.of(episode), as_merged)
            for chart in charts:
                _put_plan_in_place(chart)
            merge.update(undone_at=timezone.now(), rewritten={}, folded=[], others=[])
            regrouping.announce(change, merge, "merge_undo", ChartsParted)
    return merge


def _end_later_passes(merge: Merge) -> None:
    """End each pass that was printed or confirmed since the merge, since it may be for either
    patient.
    """
    since = Event.objects.filter(episode__patient=merge.kept, created_at__gt=merge.created_at)
    confirmed = since.filter(code=CarerConfirmed.code).values("subject_id")
    for held in Pass.working(merge.kept).filter(
        Q(created_at__gt=merge.created_at) | Q(pk__in=confirmed)
    ):
        deactivate(held.holder)


def _part_charts(merge: Merge) -> None:
    """A death that was recorded meanwhile goes with the episode in which it was."""
    kept, duplicate = merge.kept, merge.duplicate
    if merge.folded or merge.moved.filter(closed_at=None).exists():
        duplicate.update(**_with_later_lines(merge))
    deaths = Event.objects.filter(episode__patient=kept, code=PatientDied.code)
    last = deaths.filter(created_at__gt=merge.created_at).first()
    if kept.died_at and last and merge.moved.filter(pk=last.episode_id).exists():
        duplicate.update(died_at=kept.died_at)
        kept.update(died_at=None)
    restore(kept, merge.rewritten)
    merge.moved.update(patient=duplicate)
    duplicate.update(merged_into=None)


def _with_later_lines(merge: Merge) -> dict[str, Any]:
    """The duplicate's allergies and history, with the lines that were added since the merge.

    Those may be about either patient, so both charts keep them.
    """
    allergies, history = (
        united(getattr(merge.kept, name), without=merge.rewritten[name][1:])
        for name in ("allergies", "history")
    )
    return {
        "allergies": united_allergies(merge.duplicate.allergies, allergies),
        "history": united(merge.duplicate.history, history),
    }


def _restore_others(merge: Merge) -> None:
    """A plan runs again, and a request waits again, unless a newer one has taken its place."""
    charts = (merge.kept, merge.duplicate)
    for record, rewritten in rewritten_others(merge):
        regrouping.follow_episodes(charts)
        is_ended = bool(rewritten.keys() & {"ended_at", "cancelled_at"})
        if not (is_ended and _has_successor(record)):
            restore(record, rewritten)
    regrouping.follow_episodes(charts)


def _has_successor(record: MonitoringPlan | CtRequest) -> bool:
    if isinstance(record, CtRequest):
        return CtRequest.waiting().filter(episode=record.episode_id).exists()
    patient_id = record.episode.patient_id
    later = Episode.objects.filter(
        patient=patient_id, merged_into=None, closed_at__gt=record.ended_at
    )
    return MonitoringPlan.running().filter(patient=patient_id).exists() or later.exists()


def _reopen(episode: Episode) -> None:
    if episode.patient.died_at:
        episode.update(outcome=Outcome.DIED, merged_into=None)
    else:
        episode.update(closed_at=None, outcome="", merged_into=None)


def _bring_later_records(merge: Merge) -> None:
    """What has since come of a chart's referrals, scans, results and slips goes back with them."""
    charts = (merge.kept, merge.duplicate)
    since = Q(created_at__gte=merge.created_at)
    for chart in charts:
        home = {"episode": Episode.current_of(chart), "patient": chart}
        elsewhere = since & ~Q(patient=chart)
        HomeReading.objects.filter(elsewhere, sent_by__portal_pass__patient=chart).update(**home)
        Message.objects.filter(elsewhere, author__portal_pass__patient=chart).update(**home)
    for episode in Episode.objects.filter(patient__in=charts, merged_into=None):
        astray = Q(episode__patient__in=charts) & ~Q(episode=episode)
        families = episode.scans.filter(created_at__lt=merge.created_at).values("family")
        Scan.objects.filter(since, astray, family__in=families).update(episode=episode)
        Upload.objects.filter(since, astray, scans__episode=episode).update(episode=episode)
        Recall.objects.filter(astray, report__scan__episode=episode).update(episode=episode)
        sent = episode.labresults.filter(created_at__lt=merge.created_at).exclude(source_key="")
        corrections = LabResult.objects.filter(source_key__in=sent.values("source_key"))
        corrections.filter(since, astray).update(episode=episode, is_outdated=False)
        Stay.objects.filter(astray, referral__episode=episode).update(episode=episode)
        while Medicine.objects.filter(astray, replaces__episode=episode).update(episode=episode):
            pass  # A dose may have been changed more than once.

        reports = episode.scans.exclude(reports=None).values_list("reports", flat=True)
        own = [
            *reports,
            *(pk for model in folding.episode_records() for pk in folding.pks_in(episode, model)),
        ]
        about_own = Q(*((f"{name}__in", own) for name in SUBJECTS), _connector=Q.OR)
        tasks = list(Task.objects.filter(about_own, astray).values_list("pk", flat=True))
        Task.objects.filter(pk__in=tasks).update(episode=episode)
        Grant.objects.filter(astray, source_id__in=own).update(episode=episode)
        Event.objects.filter(since, astray, subject_id__in=own + tasks).update(episode=episode)
        lines = Notification.objects.filter(about__in=[chart.pk for chart in charts])
        lines.filter(Q(subject_id__in=own) | Q(task_id__in=own + tasks)).update(
            episode_id=episode.pk
        )
        _relink(lines.filter(task_id__in=own + tasks), episode, charts)


def _relink(lines: QuerySet[Notification], episode: Episode, charts: Collection[Patient]) -> None:
    """Point each notice of a task at this episode, so that none leads to the other patient."""
    to_charts = lines.filter(subject_id__in=Episode.objects.filter(patient__in=charts).values("pk"))
    to_charts.exclude(url="").update(subject_id=episode.pk, url=episode.get_absolute_url())


def _put_plan_in_place(chart: Patient) -> None:
    if plan := regrouping.plan_out_of_place(chart):
        current = Episode.current_of(chart)
        current.update(**{name: getattr(plan.episode, name) for name in LIMITS})
        plan.update(episode=current)
