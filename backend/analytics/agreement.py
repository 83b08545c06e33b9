"""How often radiologists sign the stage that the model drafted. It holds counts, and no patient."""

from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.accounts.roles import Role
from backend.core.errors import require
from backend.core.pages import SignedIn
from backend.core.trend import trends
from backend.reports.models import Report
from backend.reports.stages import SignedStage
from inference import Stage

PERIOD = timedelta(days=365)


class StagePair(NamedTuple):
    at: datetime
    signed: str
    drafted: str
    scanner: str
    model: str


def kappa(pairs: list[tuple[str, str]]) -> float | None:
    """Cohen's kappa. None when chance alone would give full agreement."""
    first, second = Counter(a for a, _b in pairs), Counter(b for _a, b in pairs)
    by_chance, total = sum(first[stage] * second[stage] for stage in first), len(pairs) ** 2
    agreed = len(pairs) * sum(a == b for a, b in pairs)
    return (agreed - by_chance) / (total - by_chance) if by_chance < total else None


def figures(user: User, scanner: str | None = None) -> dict[str, Any]:
    """For a radiologist, the reports that they signed and those of their facilities' scans.

    An administrator gets all, and anyone else is refused.
    """
    require(user.is_admin or user.role == Role.RADIOLOGIST)
    everything = _stage_pairs(user)
    compared = [one for one in everything if scanner in (None, one.scanner)]
    cells = Counter((one.drafted, one.signed) for one in compared)
    return _summary(compared) | {
        "matrix": {
            drafted.value: {signed: cells[drafted, signed] for signed in SignedStage.values}
            for drafted in Stage
        },
        "by_month": _by(compared, lambda one: f"{timezone.localtime(one.at):%Y-%m}"),
        "by_model": _by(compared, lambda one: one.model),
        "by_scanner": _by(everything, lambda one: one.scanner),
    }


def agreement(request: SignedIn) -> HttpResponse:
    scanner = request.GET.get("scanner")
    context: dict[str, Any] = figures(request.user, scanner) | {"scanner": scanner}
    months = context["by_month"]
    starts = [timezone.make_aware(datetime.strptime(month, "%Y-%m")) for month in months]
    context["trends"] = trends(starts, {_("Agreed, %"): [m["percent"] for m in months.values()]})
    context["columns"] = [
        (signed, [(drafted == signed, row[signed]) for drafted, row in context["matrix"].items()])
        for signed in SignedStage.values
    ]
    return render(request, "analytics/agreement.html", context)


def _stage_pairs(user: User) -> list[StagePair]:
    """Each signed stage, with the model's own stage from before any mask was corrected."""
    reports = Report.in_force().filter(
        created_at__gt=timezone.now() - PERIOD, scan__analysis__result__input="volume"
    )
    if not user.is_admin:
        reports = reports.filter(Q(scan__facility__in=user.desk_ids) | Q(signed_by=user))
    paths = ("stage", "series__scanner", "models__lesions", "models__segmentation")
    rows = reports.values_list(
        "created_at", "stage", *(f"scan__analysis__result__{path}" for path in paths)
    )
    return [
        StagePair(at, signed, str(drafted), str(scanner), str(lesions or segmentation))
        for at, signed, drafted, scanner, lesions, segmentation in rows
        if drafted in list(Stage)
    ]


def _summary(compared: list[StagePair]) -> dict[str, Any]:
    pairs = [(one.drafted, one.signed) for one in compared]
    percent = round(100 * sum(a == b for a, b in pairs) / len(pairs)) if pairs else None
    return {"reports": len(pairs), "percent": percent, "kappa": kappa(pairs)}


def _by(compared: list[StagePair], key: Callable[[StagePair], str]) -> dict[str, dict[str, Any]]:
    groups = defaultdict(list)
    for one in compared:
        groups[key(one)].append(one)
    return {name: _summary(groups[name]) for name in sorted(groups)}
