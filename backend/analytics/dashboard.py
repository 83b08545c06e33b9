"""The lead's view of the service. It holds counts, and no patient."""

from collections import Counter
from datetime import timedelta
from statistics import median
from typing import Any

from django.db.models import F, Q
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from backend.accounts.models import Team, User
from backend.core.errors import require
from backend.core.pages import SignedIn
from backend.referrals.models import Referral
from backend.referrals.states import UNDECIDED, State
from backend.reports.models import Report
from backend.reports.stages import SignedStage
from backend.scans.modality import Modality
from backend.ward.beds import free_beds
from backend.ward.models import Bed

PERIOD = timedelta(days=7)


def figures(user: User) -> dict[str, Any]:
    """For an administrator, the whole network. Anyone else must lead a team.

    A lead sees the referrals to their teams. A triage desk's lead also sees those that their
    facility sent, and its scans and beds.
    """
    require(user.is_admin or user.is_lead)
    teams, referrals = Team.objects.all(), Referral.objects.filter(sent_at__isnull=False)
    reports = Report.in_force().filter(scan__modality=Modality.CT)
    if not user.is_admin:
        led = [member.team for member in user.current_memberships if member.is_lead]
        desks = [team.facility_id for team in led if team.is_desk]
        teams = teams.filter(Q(pk__in=[team.pk for team in led]) | Q(facility__in=desks))
        from_triage = Q(from_team=None, episode__patient__facility__in=desks)
        from_a_team = Q(from_team__facility__in=desks)
        referrals = referrals.filter(Q(team__in=led) | from_triage | from_a_team)
        reports = reports.filter(
            Q(scan__episode__in=referrals.values("episode")) | Q(scan__facility__in=desks)
        )

    now = timezone.now()
    undecided = referrals.filter(state__in=UNDECIDED).annotate(wait=now - F("sent_at"))
    waiting = list(undecided.values_list("state", "wait", "overdue"))
    answered = referrals.filter(acknowledged_at__gt=now - PERIOD)
    minutes = [
        _minutes(span)
        for span in answered.values_list(F("acknowledged_at") - F("sent_at"), flat=True)
    ]
    stages = Counter(reports.filter(created_at__gt=now - PERIOD).values_list("stage", flat=True))
    return {
        "unacknowledged": sum(state == State.SENT for state, _, _ in waiting),
        "undecided": sum(state == State.ACKNOWLEDGED for state, _, _ in waiting),
        "overdue": sum(overdue for _, _, overdue in waiting),
        "awaiting_bed": referrals.filter(
            state=State.ACCEPTED, stay__team__isnull=False, stay__bed=None
        ).count(),
        "longest_wait_minutes": max((_minutes(wait) for _, wait, _ in waiting), default=None),
        "median_minutes_to_acknowledge": median(minutes) if minutes else None,
        "slowest_minutes_to_acknowledge": max(minutes, default=None),
        "beds": free_beds(Bed.objects.filter(team__in=teams)),
        "stages": {stage: stages[stage] for stage in SignedStage.values},
    }


def dashboard(request: SignedIn) -> HttpResponse:
    context = figures(request.user)
    return render(
        request, "analytics/dashboard.html", context | {"signed": sum(context["stages"].values())}
    )


def _minutes(span: timedelta) -> float:
    return round(span.total_seconds() / 60, 1)
