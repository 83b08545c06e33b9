"""The chart: everything about one episode on one page."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render

from backend.core.pages import SignedIn, find
from backend.desk.trends import observation_trends
from backend.patients.access import looks_after
from backend.patients.models import Episode, Merge, Patient, Task
from backend.referrals.models import Referral
from backend.reports.course import course_trends
from backend.reports.selectors import scans_to_list, standing_ct
from backend.scans.uploads import may_upload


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
    observations = list(episode.observations.select_related("recorded_by"))
    context = {
        "episode": episode,
        "severity": episode.severity(),
        "tasks": Task.open().filter(episode=episode).select_related("owner"),
        "reviews": episode.tasks.exclude(review="").select_related("closed_by").reverse(),
        "ct": standing_ct(episode),
        "observations": observations,
        "trends": observation_trends([o for o in reversed(observations) if not o.struck_out_at]),
        "course": course_trends(episode.patient),
        "labs": episode.labresults.all(),
        "home_readings": episode.homereadings.select_related("answered_by"),
        "scans": scans_to_list(user, episode),
        "referrals": Referral.visible_to(user)
        .filter(episode=episode)
        .select_related("team__facility"),
        "other_episodes": episode.patient.episodes.filter(merged_into=None).exclude(pk=episode.pk),
        "merges": Merge.visible_to(user).filter(kept=episode.patient_id, undone_at=None),
        "may_upload": may_upload(user, episode),
        "gives_access": looks_after(user, episode),
    }
    return render(request, "desk/chart.html", context)
