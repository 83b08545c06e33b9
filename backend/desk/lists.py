"""Triage's worklist, a team's board and radiology's list."""

from typing import Any, TypeVar

from django.db.models import Exists, Model, OuterRef, Q, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import DESK_ROLES, Role, User
from backend.audit.trail import LISTED, record_reads
from backend.core.errors import require
from backend.core.pages import REFRESH_HEADER, SignedIn
from backend.desk.listing import listed_rows
from backend.desk.rows import episode_row, referral_row, scan_row
from backend.patients.models import Episode, Patient, Task, TaskKind
from backend.patients.severity import Urgency, most_urgent_first
from backend.referrals.beds import free_beds
from backend.referrals.models import Bed, Opinion, Referral
from backend.referrals.states import UNDER_WAY
from backend.reports.models import DraftReport, Report
from backend.scans.models import JobState, Scan

M = TypeVar("M", bound=Model)

FILTERS = {"": _("All"), "mine": _("Mine"), "overdue": _("Overdue"), "urgent": _("Urgent")}
PRESSING = (Urgency.URGENT, Urgency.EMERGENCY)


def worklist_episodes(user: User) -> QuerySet[Episode]:
    """Most urgent first, then longest waiting. An unanswered alert from home comes before all."""
    # Found first and apart, or the database would read every episode that the facility ever had.
    is_here = Exists(Patient.objects.filter(pk=OuterRef("patient"), facility=user.facility_id))
    still_open = Episode.objects.filter(is_here, closed_at=None, responsible_team=None)
    with_triage = Task.open().filter(owner__role=Role.TRIAGE, owner__facility=user.facility_id)
    found = still_open.order_by().values("pk").union(with_triage.order_by().values("episode"))
    ours = Episode.visible_to(user).filter(pk__in=found)
    alerts = Task.open().filter(episode=OuterRef("pk"), kind=TaskKind.HOME_ALERT)
    marked = ours.alias(home_alert=Exists(alerts))
    return marked.order_by("-home_alert", most_urgent_first("standing__urgency"), "created_at")


def board_referrals(user: User) -> QuerySet[Referral]:
    referrals = Referral.visible_to(user).filter(team__in=user.team_ids, state__in=UNDER_WAY)
    return referrals.select_related("owner", "bed").order_by(most_urgent_first(), "sent_at")


def episodes_in_care(user: User) -> QuerySet[Episode]:
    ours = Episode.visible_to(user).filter(responsible_team__in=user.team_ids, closed_at=None)
    beds = Bed.objects.filter(held_for__episode=OuterRef("pk")).values("name")
    in_beds = ours.annotate(bed_name=Subquery(beds[:1]))
    return in_beds.order_by(most_urgent_first("standing__urgency"), "created_at")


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
    user = request.user
    require(user.role in DESK_ROLES)
    episodes = _narrowed(request, worklist_episodes(user), mine=Q(opened_by=user))
    return _answer(request, "worklist", {"episodes": listed_rows(request, episodes, episode_row)})


def board(request: SignedIn) -> HttpResponse:
    user = request.user
    require(user.is_clinician)
    asked = Opinion.objects.filter(
        team__in=user.team_ids, answered_by=None, expires_at__gt=timezone.now()
    )
    opinions: list[Opinion] = []
    if asked.exists():  # Seldom, and the access rule is dear to build.
        visible = Opinion.visible_to(user).filter(pk__in=asked)
        opinions = list(visible.select_related("referral__episode__patient__facility", "asked_by"))
        record_reads(user, opinions, LISTED)
    referrals = _narrowed(request, board_referrals(user), mine=Q(owner=user))
    admitted = _narrowed(request, episodes_in_care(user), mine=Q(standing__referral__owner=user))
    context = {
        "referrals": listed_rows(request, referrals, referral_row, "bed__name"),
        "admitted": listed_rows(request, admitted, episode_row, "bed_name", paged_by="ward"),
        "opinions": opinions,
        "beds": free_beds(Bed.visible_to(user)),
    }
    return _answer(request, "board", context)


def reading_list(request: SignedIn) -> HttpResponse:
    require(request.user.role == Role.RADIOLOGIST)
    drafts = DraftReport.objects.filter(scan=OuterRef("pk"), author=request.user)
    scans = _narrowed(request, unread_scans(request.user), mine=Q(Exists(drafts)))
    rows = listed_rows(request, scans, scan_row, "analysis__state")
    return _answer(request, "reading_list", {"scans": rows})


def _narrowed(request: SignedIn, records: QuerySet[M], mine: Q) -> QuerySet[M]:
    via, now = "" if records.model is Episode else "episode__", timezone.now()
    show = request.GET.get("show")
    if show == "urgent":
        return records.filter(Q(("urgency__in" if via else "standing__urgency__in", PRESSING)))
    if show not in ("mine", "overdue"):
        return records
    tasks = Task.open().filter(episode=OuterRef(f"{via}pk"))
    if show == "mine":
        return records.filter(mine | Exists(tasks.filter(owner=request.user)))
    late = Exists(tasks.filter(Q(times_missed__gt=0) | Q(due_at__lte=now)))
    return records.filter(Q((f"{via}standing__observations_due_at__lte", now)) | late)


def _answer(request: SignedIn, name: str, context: dict[str, Any]) -> HttpResponse:
    """An open page, or the list beside a chart, is sent the list alone."""
    show = request.GET.get("show", "")
    context |= {"filters": FILTERS, "show": show if show in FILTERS else ""}
    part = "lists/" if REFRESH_HEADER in request.headers else ""
    return render(request, f"desk/{part}{name}.html", context)
