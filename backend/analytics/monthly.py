"""One month of the service, by facility. It holds counts and times, and no patient."""

import re
from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from uuid import UUID

import numpy as np
from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from backend.accounts.models import Facility, User
from backend.analytics.measures import Name, measures_in, month_after
from backend.core.errors import require
from backend.core.pages import SignedIn
from backend.ward.models import Bed

MEDIAN, SLOW = _("Median, minutes"), _("90th percentile, minutes")
SECTIONS = {
    _("From a scan's arrival to its signature"): {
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
        "draft_changed_percent": _("Either, % of CT reports"),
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
    values: dict[UUID, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for one in measures_in(month):
        values[one.facility_id][one.name].append(one.value)
    return [_of_facility(facility, month, values[facility.pk]) for facility in facilities]


def monthly_page(request: SignedIn) -> HttpResponse:
    month = month_named(request.GET.get("month", ""))
    rows, following = figures(request.user, month), month_after(month)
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
    return render(request, "analytics/monthly.html", context)


def _of_facility(facility: Facility, month: date, values: dict[str, list[float]]) -> dict[str, Any]:
    drafts = values[Name.DRAFT_CHANGED]  # One for each CT. An X-ray has no draft to change.
    return {
        "month": f"{month:%Y-%m}",
        "facility": facility.name,
        **_waits("reports", "signature", values[Name.SIGNATURE]),
        **_waits("decisions", "decision", values[Name.DECISION]),
        **_waits("answers", "answer", values[Name.ANSWER]),
        "tasks": len(values[Name.TASK]),
        "tasks_missed": round(sum(values[Name.TASK])),
        **_bed_use(facility, month, sum(values[Name.PATIENT_DAYS])),
        "stage_changed": round(sum(values[Name.STAGE_CHANGED])),
        "marks_corrected": round(sum(values[Name.MARKS_CORRECTED])),
        "draft_changed_percent": round(100 * sum(drafts) / len(drafts)) if drafts else None,
    }


def _bed_use(facility: Facility, month: date, days: float) -> dict[str, Any]:
    """Against the beds that are in service now, for as much of the month as has passed."""
    start, end = (
        datetime.combine(day, time(), facility.zone).astimezone(UTC)
        for day in (month, month_after(month))
    )
    beds = Bed.objects.filter(team__facility=facility, in_service=True).count()
    capacity = beds * (min(end, timezone.now()) - start) / timedelta(days=1)
    percent = round(100 * days / capacity) if capacity > 0 else None
    return {"beds": beds, "patient_days": round(float(days), 1), "bed_use_percent": percent}


def _waits(count: str, name: str, minutes: list[float]) -> dict[str, Any]:
    median, slow = np.percentile(minutes, (50, 90)).round(1).tolist() if minutes else (None, None)
    return {count: len(minutes), f"{name}_median_minutes": median, f"{name}_p90_minutes": slow}
