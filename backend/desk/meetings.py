"""A team's agenda, and the meeting's screen."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from backend.audit.trail import LISTED, record_reads
from backend.core.errors import require
from backend.core.pages import SignedIn, find
from backend.meetings.models import Case, Meeting
from backend.meetings.sittings import presents, sitting_of
from backend.reports.result_page import scan_context
from backend.reports.selectors import scans_to_list, standing_ct, standing_xray
from backend.scans.models import Scan

PAST_MEETINGS_SHOWN = 5


def meetings_page(request: SignedIn) -> HttpResponse:
    user = request.user
    require(user.is_clinician)
    teams = [team for team in user.care_teams if team.takes_referrals]
    agendas = [(team, sitting_of(team.pk), list(Case.agenda(user, team))) for team in teams]
    record_reads(user, [case for *_, cases in agendas for case in cases], LISTED)
    past = Meeting.visible_to(user).exclude(ended_at=None)[:PAST_MEETINGS_SHOWN]
    return render(request, "desk/meetings.html", {"agendas": agendas, "past": past})


def meeting_page(request: SignedIn, pk: UUID) -> HttpResponse:
    """Everyone sees the case that is being presented, if they may see that patient."""
    user = request.user
    meeting = find(Meeting, user, pk)
    agenda = [] if meeting.ended_at else list(Case.agenda(user, meeting.team))
    decided = list(Case.visible_to(user).filter(meeting=meeting).prefetch_related("present"))
    record_reads(user, [*agenda, *decided], LISTED)
    attendees = list(meeting.attendees.all())
    context: dict[str, Any] = {
        "meeting": meeting,
        "agenda": agenda,
        "decided": decided,
        "attendees": attendees,
        "is_presenting": presents(user, meeting),
        "has_joined": user in attendees,
    }
    if case := next((one for one in (*agenda, *decided) if one.pk == meeting.case_id), None):
        context |= _of_the_patient(user, case)
        others = [one for one in agenda if one != case]
        later = [one for one in others if one.created_at > case.created_at]
        context["next_case"] = next(iter(later or others), None)
    return render(request, "desk/meeting.html", context)


def meeting_view(request: SignedIn, pk: UUID) -> HttpResponse:
    """Where the presenter is in the images. It is asked for many times a second."""
    meeting = get_object_or_404(Meeting.visible_to(request.user), pk=pk)
    return render(request, "desk/meeting/view.html", {"meeting": meeting})


def _of_the_patient(user: Any, case: Case) -> dict[str, Any]:
    episode = case.episode
    ct = standing_ct(episode)
    record_reads(user, [episode])
    shown = {"case": case, "episode": episode, "patient": episode.patient, "ct": ct}
    shown |= {"severity": episode.severity(), "scans": scans_to_list(user, episode)}
    shown["xray"] = standing_xray(episode)
    if ct.scan:
        return scan_context(user, find(Scan, user, ct.scan.pk), is_reporting=False) | shown
    return shown
