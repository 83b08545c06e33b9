"""Triage's worklist, radiology's queue, and a team's board, ward and patients at home."""

from typing import Any, TypeVar

from django.db.models import Case, Exists, F, Model, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import User
from backend.accounts.roles import DESK_ROLES, Role
from backend.audit.trail import LISTED, record_reads
from backend.core.errors import require
from backend.core.pages import REFRESH_HEADER, SignedIn
from backend.desk.home_rows import home_row, with_readings
from backend.desk.listing import listed_rows
from backend.desk.rows import episode_row, referral_row, scan_row, ward_row
from backend.home.models import MonitoringPlan
from backend.pathway.models import Standing
from backend.patients.models import Episode, Grant, Patient, Stay, Task
from backend.patients.ordering import most_urgent_first, place_of
from backend.patients.severity import Urgency
from backend.patients.task_kinds import CRITICAL_KINDS, TaskKind
from backend.referrals.models import Opinion, Referral
from backend.referrals.states import UNDER_WAY
from backend.reports.models import DraftReport, Report
from backend.scans.models import JobState, Scan, not_withdrawn
from backend.ward.beds import free_beds
from backend.ward.models import Bed

M = TypeVar("M", bound=Model)

FILTERS = {"": _("All"), "mine": _("Mine"), "overdue": _("Overdue"), "urgent": _("Urgent")}
PRESSING = (Urgency.URGENT, Urgency.EMERGENCY)


def worklist_episodes(user: User) -> QuerySet[Episode]:
    """Each episode for which the user's desk has something to do, ended or not."""
    return _in_worklist_order(user, _at_desk_of(user))


def worklist_patients(user: User) -> QuerySet[Episode]:
    """As `worklist_episodes`, but with each patient's current episode in place of ended ones."""
    current = Episode.current_first().filter(patient=OuterRef("patient")).values("pk")[:1]
    shown = Case(When(closed_at=None, then="pk"), default=Subquery(current))
    found = Episode.objects.filter(pk__in=_at_desk_of(user)).order_by()
    return _in_worklist_order(user, found.values(shown=shown))


def _at_desk_of(user: User) -> QuerySet[Any, Any]:
    # A subquery of its own, or the database would read every episode that the facility ever had.
    listed = Standing.objects.filter(desk__in=user.desk_ids).order_by().values("episode")
    with_triage = (
        Task.pressing().filter(facility__in=user.desk_ids, team=None).exclude(kind=TaskKind.READ)
    )
    to_desk = {"team__facility__in": user.desk_ids, "team__takes_referrals": False}
    coming_back = Referral.objects.filter(state__in=UNDER_WAY, **to_desk)
    return listed.union(*(rows.order_by().values("episode") for rows in (with_triage, coming_back)))


def _in_worklist_order(user: User, found: QuerySet[Any, Any]) -> QuerySet[Episode]:
    """Most urgent first, then longest waiting. An unanswered alert from home comes before all."""
    is_seen = Exists(Patient.visible_to(user).filter(pk=OuterRef("patient")))
    ours = Episode.with_place().filter(is_seen, pk__in=found)
    marked = ours.alias(home_alert=_has_task(TaskKind.HOME_ALERT))
    return marked.order_by("-home_alert", _most_pressing_first(), "created_at")


def _most_pressing_first(urgency: str = "standing__urgency", via: str = "") -> Case:
    """By urgency, but a patient with an open critical task ranks as an emergency."""
    is_critical = When(_has_task(*CRITICAL_KINDS, via=via), then=place_of(Urgency.EMERGENCY))
    return Case(is_critical, default=most_urgent_first(urgency))


def board_referrals(user: User) -> QuerySet[Referral]:
    referrals = Referral.visible_to(user).filter(team__in=user.team_ids, state__in=UNDER_WAY)
    order = (_most_pressing_first("urgency", via="episode__"), "sent_at")
    return referrals.select_related("owner", "stay__bed").order_by(*order)


def episodes_in_care(user: User) -> QuerySet[Episode]:
    here = Stay.current().filter(team__in=user.team_ids).values("episode")
    ours = Episode.visible_to(user).filter(pk__in=here)
    return ours.order_by(_most_pressing_first(), "created_at")


def episodes_at_home(user: User) -> QuerySet[Episode]:
    """Those with an alert first, then those who have missed a reading, or asked for something."""
    plans = MonitoringPlan.running().filter(team__in=user.team_ids)
    ours = Episode.visible_to(user).filter(pk__in=plans.values("episode"))
    kinds = (TaskKind.MISSED_READING, TaskKind.RING, TaskKind.MESSAGE)
    tasks = (_has_task(TaskKind.HOME_ALERT, *CRITICAL_KINDS), *map(_has_task, kinds))
    return ours.order_by(*(has_one.desc() for has_one in tasks), "closed_at")


def reading_queue(user: User) -> QuerySet[Scan]:
    """Scans to sign, by urgency and then by deadline, and after them those yet to be released."""
    require(user.role == Role.RADIOLOGIST)
    unsigned = Scan.objects.filter(not_withdrawn(), is_signed=False).order_by().values("pk")
    in_force = Exists(Report.in_force().filter(pk=OuterRef("pk")))  # As a join, it reads all scans.
    unreleased = Report.objects.filter(in_force, released_at=None).order_by().values("scan")
    granted = (
        Grant.held_by(user)
        .filter(Q(team__is_reading_group=True) | Q(facility__isnull=False, expires_at=None))
        .values("episode")
    )
    scans = Scan.visible_to(user).filter(
        Q(episode__patient__facility__in=user.desk_ids) | Q(episode__in=granted),
        pk__in=unsigned.union(unreleased),
        analysis__state__in=[JobState.QUEUED, JobState.RUNNING, JobState.DONE],
    )
    task = Task.open().filter(scan=OuterRef("pk"))
    return scans.alias(
        urgency=Coalesce(Subquery(task.values("urgency")[:1]), "episode__standing__urgency"),
        due_at=Subquery(task.values("due_at")[:1]),
    ).order_by("is_signed", most_urgent_first(), F("due_at").asc(nulls_last=True), "created_at")


def worklist(request: SignedIn) -> HttpResponse:
    user = request.user
    require(user.role in DESK_ROLES)
    episodes = _filtered(request, worklist_patients(user), mine=Q(stay__lead=user))
    rows = listed_rows(request, episodes, episode_row)
    return _render_list(request, "worklist", {"episodes": rows})


def board(request: SignedIn) -> HttpResponse:
    user = request.user
    require(user.is_clinician)
    asked = Opinion.objects.filter(
        team__in=user.team_ids, answered_by=None, expires_at__gt=timezone.now()
    )
    opinions: list[Opinion] = []
    if asked.exists():  # There is seldom one, and the query that checks access is slow to build.
        visible = Opinion.visible_to(user).filter(pk__in=asked)
        opinions = list(visible.select_related("referral__episode__patient__facility", "asked_by"))
        record_reads(user, opinions, LISTED)
    referrals = _filtered(request, board_referrals(user), mine=Q(owner=user))
    context = {
        "referrals": listed_rows(request, referrals, referral_row, "stay__bed__name"),
        "opinions": opinions,
        "beds": free_beds(Bed.visible_to(user)),
    }
    return _render_list(request, "board", context)


def ward(request: SignedIn) -> HttpResponse:
    user = request.user
    require(user.is_clinician)
    episodes = _filtered(request, episodes_in_care(user), mine=Q(stay__lead=user))
    rows = listed_rows(request, episodes, ward_row, "stay__bed__name")
    return _render_list(request, "ward", {"episodes": rows})


def at_home(request: SignedIn) -> HttpResponse:
    require(request.user.is_clinician)
    rows = listed_rows(request, with_readings(episodes_at_home(request.user)), home_row)
    return _render_list(request, "at_home", {"episodes": rows})


def reading_list(request: SignedIn) -> HttpResponse:
    user = request.user
    drafts = DraftReport.objects.filter(scan=OuterRef("pk"), author=user)
    scans = _filtered(request, reading_queue(user), mine=Q(Exists(drafts)))
    rows = listed_rows(request, scans, scan_row, "analysis__state")
    return _render_list(request, "reading_list", {"scans": rows})


def next_to_read(request: SignedIn) -> HttpResponse:
    """The first in the queue that no colleague is reading. Its page then claims it."""
    taken = Q(claimed_until__gt=timezone.now()) & ~Q(claimed_by=request.user)
    scan = reading_queue(request.user).filter(pk__in=Scan.unread()).exclude(taken).first()
    return redirect(f"{scan.get_absolute_url()}?claim" if scan else "reading-list")


def _has_task(*kinds: str, via: str = "") -> Exists:
    return Exists(Task.open().filter(episode__patient=OuterRef(f"{via}patient"), kind__in=kinds))


def _filtered(request: SignedIn, records: QuerySet[M], mine: Q) -> QuerySet[M]:
    via, now = "" if records.model is Episode else "episode__", timezone.now()
    show = request.GET.get("show")
    if show == "urgent":
        is_urgent = Q(("urgency__in" if via else "standing__urgency__in", PRESSING))
        return records.filter(is_urgent | _has_task(*CRITICAL_KINDS, via=via))
    if show not in ("mine", "overdue"):
        return records
    tasks = Task.pressing().filter(episode__patient=OuterRef(f"{via}patient"))
    if records.model is Scan:
        tasks = tasks.filter(scan=OuterRef("pk"))
    if show == "mine":
        return records.filter(mine | Exists(tasks.filter(owner=request.user)))
    late = Exists(tasks.filter(due_at__lte=now))
    if records.model is Scan:
        return records.filter(late)
    return records.filter(Q((f"{via}standing__observations_due_at__lte", now)) | late)


def _render_list(request: SignedIn, name: str, context: dict[str, Any]) -> HttpResponse:
    """An open page, or the list beside a chart, is sent the list alone."""
    show = request.GET.get("show", "")
    context |= {"filters": FILTERS, "show": show if show in FILTERS else ""}
    part = "lists/" if REFRESH_HEADER in request.headers else ""
    return render(request, f"desk/{part}{name}.html", context)
