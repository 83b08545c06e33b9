"""One month of the service, by facility. It holds counts and times, and no patient."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from django.core.exceptions import BadRequest
from django.db.models import F, OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Facility, User
from backend.core.errors import require
from backend.core.pages import SignedIn
from backend.patients.models import Event, Task, TaskKind
from backend.referrals import events
from backend.referrals.models import Bed, Referral
from backend.referrals.states import State
from backend.reports.models import Report
from backend.scans.models import counting
from inference import Stage

Span = tuple[datetime, datetime]

ALERTS = (TaskKind.REVIEW, TaskKind.CRITICAL, TaskKind.HOME_ALERT)
DECISIONS = [
    one.code for one in (events.ReferralAccepted, events.ReferralAdvised, events.ReferralDeclined)
]
MEDIAN, SLOW = _("Median, minutes"), _("90th percentile, minutes")
SECTIONS = {
    _("From a CT's arrival to its signature"): {
        "reports": _("Reports"),
        "signature_median_minutes": MEDIAN,
        "signature_p90_minutes": SLOW,
    },
    _("From a referral to its decision"): {
        "decisions": _("Decisions"),
        "decision_median_minutes": MEDIAN,
        "decision_p90_minutes": SLOW,
    },
    _("From an alert to its answer"): {
        "answers": _("Answers"),
        "answer_median_minutes": MEDIAN,
        "answer_p90_minutes": SLOW,
    },
    _("Deadlines"): {"tasks": _("Tasks"), "tasks_missed": _("Missed a deadline")},
    _("Beds"): {
        "beds": _("In service now"),
        "patient_days": _("Patient days"),
        "bed_use_percent": _("In use, %"),
    },
    _("Changes to the model's draft"): {
        "stage_changed": _("Stage changed"),
        "marks_corrected": _("Marks corrected"),
        "draft_changed_percent": _("Either, % of reports"),
    },
}


def month_named(text: str) -> date:
    """Its first day. With no text, this month's."""
    if not text:
        return timezone.localdate().replace(day=1)
    if not (parts := re.fullmatch(r"(2[0-9]{3})-(0?[1-9]|1[0-2])", text.strip())):
        raise BadRequest("Write the month as 2021-03.")
    return date(int(parts[1]), int(parts[2]), 1)


def figures(user: User, month: date) -> list[dict[str, Any]]:
    """For an administrator, every facility; for a lead, those of the teams that they lead."""
    require(user.is_admin or user.is_lead)
    led = {member.team.facility_id for member in user.current_memberships if member.is_lead}
    facilities = Facility.objects.all() if user.is_admin else Facility.objects.filter(pk__in=led)
    return [_of_facility(facility, month) for facility in facilities]


def monthly_page(request: SignedIn) -> HttpResponse:
    month = month_named(request.GET.get("month", ""))
    rows, following = figures(request.user, month), _after(month)
    context = {
        "month": month,
        "previous": month - timedelta(days=1),
        "following": following if following <= timezone.localdate() else None,
        "sections": [
            (
                title,
                columns.values(),
                [(row["facility"], [row[c] for c in columns]) for row in rows],
            )
            for title, columns in SECTIONS.items()
        ],
    }
    return render(request, "desk/monthly.html", context)


def _of_facility(facility: Facility, month: date) -> dict[str, Any]:
    """By its own calendar. A wait counts in the month that it ended, and a task when it opened."""
    start, end = (datetime.combine(day, time(), facility.zone) for day in (month, _after(month)))
    span = (start, end - timedelta(microseconds=1))
    tasks = Task.objects.filter(episode__patient__facility=facility)
    opened = tasks.filter(created_at__range=span)
    answered = tasks.filter(kind__in=ALERTS, closed_at__range=span, closed_by__isnull=False)
    reports = list(
        Report.objects.filter(
            counting("scan__"),
            scan__episode__patient__facility=facility,
            version=1,
            created_at__range=span,
        ).values_list(
            F("created_at") - F("scan__created_at"),
            "stage",
            "scan__analysis__result__stage",
            "correction",
        )
    )
    restaged = [drafted in list(Stage) and drafted != signed for _w, signed, drafted, _c in reports]
    corrected = [correction is not None for *_rest, correction in reports]
    changed = sum(map(any, zip(restaged, corrected, strict=True)))
    return {
        "month": f"{month:%Y-%m}",
        "facility": facility.name,
        **_waits("reports", "signature", (wait for wait, *_rest in reports)),
        **_waits("decisions", "decision", _decision_waits(facility, span)),
        **_waits(
            "answers", "answer", answered.values_list(F("closed_at") - F("created_at"), flat=True)
        ),
        "tasks": opened.count(),
        "tasks_missed": opened.filter(times_missed__gt=0).count(),
        **_bed_use(facility, (start, max(start, min(end, timezone.now())))),
        "stage_changed": sum(restaged),
        "marks_corrected": sum(corrected),
        "draft_changed_percent": round(100 * changed / len(reports)) if reports else None,
    }


def _decision_waits(facility: Facility, span: Span) -> Iterable[timedelta]:
    """Of the referrals to its teams. A withdrawn acceptance was still the decision."""
    decisions = Event.objects.filter(
        episode=OuterRef("episode"), subject_id=OuterRef("pk"), code__in=DECISIONS
    )
    referrals = Referral.objects.filter(team__facility=facility, sent_at__lte=span[1]).annotate(
        decided_at=Subquery(decisions.order_by("created_at").values("created_at")[:1])
    )
    decided = referrals.filter(decided_at__range=span)
    return [at - sent_at for sent_at, at in decided.values_list("sent_at", "decided_at")]


def _bed_use(facility: Facility, span: Span) -> dict[str, Any]:
    """A stay runs from an arrival to the patient's next, or to the end of the episode."""
    start, end = span
    theirs = Referral.objects.filter(
        team__facility=facility, team__takes_referrals=True, state=State.ARRIVED
    )
    theirs = theirs.exclude(episode__closed_at__lt=start)
    arrivals = Event.objects.filter(
        episode__in=theirs.values("episode"), code=events.PatientArrived.code
    )
    columns = ("episode", "episode__closed_at", "subject_id", "created_at")
    stays, days = set(theirs.values_list("pk", flat=True)), 0.0
    ordered = arrivals.order_by("episode_id", "created_at").values_list(*columns)
    for (_episode, closed_at), rows in groupby(ordered, lambda row: row[:2]):
        moves = [*(row[2:] for row in rows), (None, closed_at or end)]
        for (referral, came), (_next, left) in pairwise(moves):
            if referral in stays:
                days += max(0, (min(left, end) - max(came, start)) / timedelta(days=1))
    beds = Bed.objects.filter(team__facility=facility, in_service=True).count()
    capacity = beds * (end - start) / timedelta(days=1)
    percent = round(100 * days / capacity) if capacity else None
    return {"beds": beds, "patient_days": round(days, 1), "bed_use_percent": percent}


def _waits(count: str, name: str, waits: Iterable[timedelta]) -> dict[str, Any]:
    minutes = [wait.total_seconds() / 60 for wait in waits]
    median, slow = np.percentile(minutes, (50, 90)).round(1).tolist() if minutes else (None, None)
    return {count: len(minutes), f"{name}_median_minutes": median, f"{name}_p90_minutes": slow}


def _after(month: date) -> date:
    return (month + timedelta(days=31)).replace(day=1)
