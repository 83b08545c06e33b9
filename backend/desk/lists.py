"""Triage's worklist, a team's board and radiology's list. Their rows are read from `Standing`."""

from typing import TypeVar

from django.db.models import Exists, Model, OuterRef, Prefetch, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from backend.accounts.models import DESK_ROLES, Role, User
from backend.audit.trail import LISTED, record_reads
from backend.core.errors import require
from backend.core.pages import SignedIn, listed
from backend.patients.models import Episode, Task, TaskKind
from backend.patients.severity import most_urgent_first
from backend.referrals.beds import free_beds
from backend.referrals.models import Bed, Opinion, Referral
from backend.referrals.states import UNDER_WAY
from backend.reports.models import Report
from backend.scans.models import JobState, Scan

M = TypeVar("M", bound=Model)
JOINED = ("scan", "report__scan", "pending__analysis", "referral")


def with_standing(rows: QuerySet[M], via: str = "") -> QuerySet[M]:
    """All that a row shows of its episode, in three queries. `via` leads from the row to it."""
    joined = rows.select_related(
        f"{via}patient__facility", *(f"{via}standing__{j}" for j in JOINED)
    )
    tasks = Prefetch(f"{via}tasks", Task.open().select_related("owner"), to_attr="open_tasks")
    return joined.prefetch_related(f"{via}standing__sets", tasks)


def worklist_episodes(user: User) -> QuerySet[Episode]:
    """Most urgent first, then longest waiting. An unanswered alert from home comes before all."""
    # Found first and apart, or the database would read every episode that the facility ever had.
    still_open = Episode.objects.filter(closed_at=None, responsible_team=None).order_by()
    with_triage = Task.open().filter(owner__role=Role.TRIAGE).order_by().values("episode")
    ours = Episode.visible_to(user).filter(
        pk__in=still_open.values("pk").union(with_triage), patient__facility=user.facility_id
    )
    alerts = Task.open().filter(episode=OuterRef("pk"), kind=TaskKind.HOME_ALERT)
    marked = with_standing(ours).annotate(home_alert=Exists(alerts))
    return marked.order_by("-home_alert", most_urgent_first("standing__urgency"), "created_at")


def board_referrals(user: User) -> QuerySet[Referral]:
    referrals = Referral.visible_to(user).filter(team__in=user.team_ids, state__in=UNDER_WAY)
    joined = with_standing(referrals.select_related("owner", "bed"), "episode__")
    return joined.order_by(most_urgent_first(), "sent_at")


def unread_scans(user: User) -> QuerySet[Scan]:
    """Scans that radiology has yet to sign, or to release."""
    scans = Scan.visible_to(user).filter(
        episode__patient__facility=user.facility_id,
        retracted_at=None,
        analysis__state__in=[JobState.QUEUED, JobState.RUNNING, JobState.DONE],
    )
    latest = Report.objects.filter(scan=OuterRef("pk")).order_by("-version")
    waiting = scans.alias(released=Subquery(latest.values("released_at")[:1])).filter(released=None)
    return waiting.order_by(most_urgent_first("episode__standing__urgency"), "created_at")


def worklist(request: SignedIn) -> HttpResponse:
    require(request.user.role in DESK_ROLES)
    page = listed(request, worklist_episodes(request.user))
    return render(request, "desk/worklist.html", {"page": page})


def board(request: SignedIn) -> HttpResponse:
    user = request.user
    require(user.is_clinician)
    asked = Opinion.visible_to(user).filter(
        team__in=user.team_ids, answered_by=None, expires_at__gt=timezone.now()
    )
    opinions = list(asked.select_related("referral__episode__patient__facility", "asked_by"))
    in_care = Episode.visible_to(user).filter(responsible_team__in=user.team_ids, closed_at=None)
    beds = Bed.objects.filter(held_for__episode=OuterRef("pk")).values("name")
    in_care = in_care.annotate(bed_name=Subquery(beds[:1]))
    admitted = list(with_standing(in_care).order_by(most_urgent_first("standing__urgency")))
    record_reads(user, [*opinions, *admitted], LISTED)
    context = {
        "page": listed(request, board_referrals(user)),
        "opinions": opinions,
        "admitted": admitted,
        "beds": free_beds(Bed.visible_to(user)),
    }
    return render(request, "desk/board.html", context)


def reading_list(request: SignedIn) -> HttpResponse:
    require(request.user.role == Role.RADIOLOGIST)
    scans = with_standing(unread_scans(request.user), "episode__").prefetch_related("reports")
    return render(request, "desk/reading_list.html", {"page": listed(request, scans)})
