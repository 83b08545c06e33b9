"""The chart: everything about one episode on one page."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render

from backend.core.pages import REFRESH_HEADER, SignedIn, find, page_number
from backend.desk.laboratory import laboratory
from backend.desk.news2_chart import news2_chart
from backend.desk.timeline import timeline
from backend.home.models import Letter, MonitoringPlan, Pass
from backend.home.passes import gives_access, may_confirm
from backend.home.sightings import sightings_of
from backend.home.trends import home_trends
from backend.patients.actions.entries import RecordObservation
from backend.patients.models import Episode, Merge, Patient, Task
from backend.patients.task_kinds import TaskKind
from backend.referrals.models import Referral
from backend.reports.course import course_trends
from backend.reports.selectors import scans_to_list, standing_ct, standing_xray
from backend.scans.models import CtRequest
from backend.scans.uploads import may_upload
from backend.ward.medicine_list import MedicineList

FINISHED_SHOWN = 5
SHOWN_WITH_TASKS = (
    "home_reading__sent_by__portal_pass",
    "message",
    "ct_request__requested_by",
    "recall__report",
)


def patient_page(request: SignedIn, pk: UUID) -> HttpResponse:
    """Leads to the open episode, or else the latest."""
    patient = find(Patient, request.user, pk)
    if patient.merged_into:
        return redirect(patient.merged_into)
    return redirect(Episode.current_of(patient))


def episode_page(request: SignedIn, pk: UUID) -> HttpResponse:
    user = request.user
    episode = find(Episode, user, pk)
    if episode.merged_into:
        return redirect(episode.merged_into)
    referrals = Referral.visible_to(user).filter(episode=episode)
    passes = list(Pass.working(episode.patient).select_related("episode__patient"))
    plan = MonitoringPlan.running().filter(patient=episode.patient_id).first()
    current = Episode.current_of(episode.patient)
    # What an earlier episode left open follows the patient, so their current chart has it too.
    tasks = (
        Task.open_of(episode.patient)
        if episode == current
        else episode.tasks.filter(closed_at=None)
    )
    set_by_someone = episode.tasks.filter(kind=TaskKind.TODO).exclude(closed_at=None)
    context = {
        "episode": episode,
        "patient": episode.patient,
        "severity": episode.severity(),
        "tasks": list(tasks.select_related("owner", *SHOWN_WITH_TASKS)),
        "finished_tasks": set_by_someone.order_by("-closed_at")[:FINISHED_SHOWN],
        "ct": standing_ct(episode),
        "xray": standing_xray(episode),
        "chart": news2_chart(episode),
        "course": course_trends(episode.patient),
        "labs": laboratory(episode),
        "timeline": timeline(user, episode, page_number(request)),
        "scans": scans_to_list(user, episode),
        "referrals": list(referrals.select_related("team__facility")),
        "other_episodes": episode.patient.episodes.filter(merged_into=None).exclude(pk=episode.pk),
        "merges": Merge.visible_to(user).filter(kept=episode.patient_id, undone_at=None),
        "awaits_scan": CtRequest.waiting().filter(episode=episode).exists(),
        "stay": episode.stay if episode.closed_at is None and episode.stay.team_id else None,
        "stays": episode.stays.exclude(began_at=None)
        .select_related("facility", "team__facility")
        .order_by("began_at"),
        "current": current,
        "cases": episode.cases.filter(closed_at=None).select_related("team"),
        "attachments": episode.attachments.filter(struck_out_at=None),
        "letter": Letter.last_of(episode),
        "medicines": MedicineList(episode),
        "last_episode": _episode_before(episode),
        "earlier_letter": _letter_before(episode),
        "plan": plan if plan and plan.episode_id == episode.pk else None,
        "paused_plan": plan if episode.closed_at is None else None,
        "home_trends": home_trends(episode) if plan else [],
        "carers": [held for held in passes if held.carer_name],
        "carers_to_confirm": [
            held for held in passes if episode == current and may_confirm(user, held)
        ],
        "has_slip": any(held.follows_now for held in passes),
        "sightings": sightings_of(episode.patient),
        "may_upload": may_upload(user, episode),
        "gives_access": gives_access(user, episode.patient),
    }
    # The form for observations comes with the chart, so that it opens with no signal.
    if REFRESH_HEADER not in request.headers and RecordObservation.is_offered(user, episode):
        context["observe"] = RecordObservation(actor=user, subject=episode)
    return render(request, "desk/chart.html", context)


def _episode_before(episode: Episode) -> Episode | None:
    """During a new episode, the last that has ended."""
    ended = episode.patient.episodes.filter(closed_at__isnull=False, merged_into=None)
    return None if episode.closed_at else ended.order_by("-closed_at").first()


def _letter_before(episode: Episode) -> Letter | None:
    """During a new episode, the last letter with medicines to ask the patient about."""
    if episode.closed_at:
        return None
    letters = Letter.objects.filter(patient=episode.patient_id)
    last = letters.order_by("-episode__closed_at", "-version").first()
    return last if last and last.medicines and last.withdrawn_at is None else None
