from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from backend.core.pages import SignedIn, action_page, find
from backend.reports import actions
from backend.reports.course import course_trends
from backend.reports.result_page import scan_context
from backend.reports.signing.action import SignReport
from backend.scans.claims import may_read
from backend.scans.models import Comparison, Scan
from inference.follow_up import Verdict


def scan_page(request: SignedIn, pk: UUID) -> HttpResponse:
    user = request.user
    scan = find(Scan, user, pk)
    is_reporting = may_read(user, scan) and not scan.is_signed
    context = scan_context(user, scan, is_reporting=is_reporting)
    if is_reporting:
        context["form"] = SignReport(actor=user, subject=scan)
    return render(request, "scans/scan.html", context)


def details_page(request: SignedIn, pk: UUID) -> HttpResponse:
    """Probabilities, density curves and downloads, which would crowd the scan's own page."""
    scan = find(Scan, request.user, pk)
    if scan.result is None:
        return redirect(scan)
    return render(
        request, "scans/details.html", scan_context(request.user, scan, is_reporting=False)
    )


def comparison_page(request: SignedIn, pk: UUID) -> HttpResponse:
    comparison = find(Comparison, request.user, pk)
    context: dict[str, Any] = {"comparison": comparison, "change": comparison.change}
    if comparison.change and comparison.change["verdict"] != Verdict.NOT_COMPARABLE:
        context["course"] = course_trends(comparison.patient)
    return render(request, "scans/comparison.html", context)


urlpatterns = [
    path("scans/<uuid:pk>/", scan_page, name="scan"),
    path("scans/<uuid:pk>/details/", details_page, name="scan-details"),
    action_page(SignReport),
    action_page(actions.DiscardDraftReport),
    action_page(actions.ReleaseReport),
    action_page(actions.AcknowledgeCritical),
    action_page(actions.CloseRecall),
    path("comparisons/<uuid:pk>/", comparison_page, name="comparison"),
]
