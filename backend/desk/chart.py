"""The chart: everything about one episode on one page."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render

from backend.core.pages import REFRESH_HEADER, SignedIn, find, page_number
from backend.desk.news2_chart import news2_chart
from backend.desk.timeline import timeline
from backend.patients.access import looks_after
from backend.patients.actions.entries import RecordObservation
from backend.patients.laboratory import latest_by_test
from backend.patients.models import Episode, Merge, Patient, Task
from backend.referrals.models import Referral
from backend.reports.course import course_trends
from backend.reports.selectors import scans_to_list, standing_ct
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
    context = {
        "episode": episode,
        "patient": episode.patient,
        "severity": episode.severity(),
        "tasks": Task.open().filter(episode=episode).select_related("owner"),
        "unanswered": episode.homereadings.filter(answered_by=None).exclude(task_kind=""),
        "ct": standing_ct(episode),
        "chart": news2_chart(episode),
        "course": course_trends(episode.patient),
        "labs": latest_by_test(labs),
        "timeline": timeline(user, episode, page_number(request)),
        "scans": scans_to_list(user, episode),
        "referrals": list(referrals.select_related("team__facility")),
        "other_episodes": episode.patient.episodes.filter(merged_into=None).exclude(pk=episode.pk),
        "merges": Merge.visible_to(user).filter(kept=episode.patient_id, undone_at=None),
        "may_upload": may_upload(user, episode),
        "gives_access": looks_after(user, episode),
    }
    # It comes with the chart, so that it opens with no signal.
    if REFRESH_HEADER not in request.headers and RecordObservation.is_offered(user, episode):
        context["observe"] = RecordObservation(actor=user, subject=episode)
    return render(request, "desk/chart.html", context)
