"""The chart: everything about one episode on one page."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render

from backend.accounts.models import User
from backend.core.pages import REFRESH_HEADER, SignedIn, find, page_number
from backend.desk.news2_chart import news2_chart
from backend.desk.timeline import timeline
from backend.home.models import HomeReading, Message, MonitoringPlan
from backend.home.trends import home_trends
from backend.patients.access import looks_after
from backend.patients.actions.entries import RecordObservation
from backend.patients.laboratory import latest_by_test
from backend.patients.models import Episode, Merge, Patient, Task
from backend.referrals.models import Referral
from backend.reports.course import course_trends
from backend.reports.models import Recall
from backend.reports.selectors import scans_to_list, standing_ct
from backend.scans.models import CtRequest
from backend.scans.uploads import may_upload

LABS_READ = 100  # The latest. Older ones are on the timeline.


def patient_page(request: SignedIn, pk: UUID) -> HttpResponse:
    """Leads to the open episode, or else the latest."""
    patient = find(Patient, request.user, pk)
    if patient.merged_into:
        return redirect(patient.merged_into)
    return redirect(patient.open_episode or patient.episodes.filter(merged_into=None)[0])


def episode_page(request: SignedIn, pk: UUID) -> HttpResponse:
    user = request.user
    episode = find(Episode, user, pk)
    if episode.merged_into:
        return redirect(episode.merged_into)
    labs = episode.labresults.filter(struck_out_at=None)[:LABS_READ]
    referrals = Referral.visible_to(user).filter(episode=episode)
    holders = User.objects.filter(followed__patient=episode.patient_id, is_active=True)
    followers = list(holders.select_related("portal_pass"))
    context = {
        "episode": episode,
        "patient": episode.patient,
        "severity": episode.severity(),
        "tasks": _with_subjects(episode),
        "ct": standing_ct(episode),
        "chart": news2_chart(episode),
        "course": course_trends(episode.patient),
        "labs": latest_by_test(labs),
        "timeline": timeline(user, episode, page_number(request)),
        "scans": scans_to_list(user, episode),
        "referrals": list(referrals.select_related("team__facility")),
        "other_episodes": episode.patient.episodes.filter(merged_into=None).exclude(pk=episode.pk),
        "merges": Merge.visible_to(user).filter(kept=episode.patient_id, undone_at=None),
        "awaits_scan": CtRequest.waiting().filter(episode=episode).exists(),
        "stay": Referral.stay_of(episode),
        "cases": episode.cases.filter(closed_at=None).select_related("team"),
        "attachments": episode.attachments.filter(struck_out_at=None),
        "letter": episode.letters.first() if episode.closed_at else None,
        "plan": MonitoringPlan.running().filter(episode=episode).first(),
        "home_trends": home_trends(episode.patient) if episode.home_team_id else [],
        "carers": followers,
        "has_slip": any(holder.can_sign_in for holder in followers),
        "may_upload": may_upload(user, episode),
        "gives_access": looks_after(user, episode),
    }
    # It comes with the chart, so that it opens with no signal.
    if REFRESH_HEADER not in request.headers and RecordObservation.is_offered(user, episode):
        context["observe"] = RecordObservation(actor=user, subject=episode)
    return render(request, "desk/chart.html", context)


def _with_subjects(episode: Episode) -> list[tuple[Task, Any, Any]]:
    """Each open task, with the kind of record that it is about and that record, if it is shown."""
    tasks = list(Task.open().filter(episode=episode).select_related("owner"))
    sources: list[Any] = [
        HomeReading.objects.select_related("sent_by__portal_pass"),
        Message.objects.all(),
        CtRequest.objects.select_related("requested_by"),
        Recall.objects.select_related("report"),
    ]
    ids = [task.subject_id for task in tasks if task.subject_id]
    found = {pk: record for rows in sources for pk, record in rows.in_bulk(ids).items()}
    subjects = [found.get(task.subject_id) for task in tasks]
    return [
        (task, on and on._meta.model_name, on) for task, on in zip(tasks, subjects, strict=True)
    ]
