from typing import Any

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import api_view
from rest_framework.response import Response

from backend.analytics import agreement, monthly
from backend.analytics.dashboard import figures
from backend.core.api import serves
from backend.core.downloads import CSV, download
from inference.writing.tables import csv_bytes


@extend_schema(responses=OpenApiTypes.OBJECT)
@api_view(["GET"])
def dashboard(request: Any) -> Response:
    """For leads and administrators: waiting referrals, time to acknowledge, beds and stages."""
    return Response(figures(request.user))


@extend_schema(parameters=[OpenApiParameter("scanner")], responses=OpenApiTypes.OBJECT)
@api_view(["GET"])
def agreement_figures(request: Any) -> Response:
    """For radiologists and administrators: how often the model's stage is the one signed."""
    return Response(agreement.figures(request.user, request.query_params.get("scanner")))


MONTH = OpenApiParameter("month", description="Such as 2021-03. This month, if left out.")


@serves(CSV, MONTH)
def monthly_csv(request: Any) -> HttpResponse:
    """For leads and administrators: each facility's waits, deadlines, beds and drafts."""
    month = monthly.month_named(request.query_params.get("month", ""))
    names = ["month", "facility", *(name for names in monthly.SECTIONS.values() for name in names)]
    rows = [[row[name] for name in names] for row in monthly.figures(request.user, month)]
    return download(csv_bytes([names, *rows]), CSV, f"lungline-{month:%Y-%m}.csv")


urlpatterns = [
    path("dashboard/", dashboard, name="dashboard"),
    path("monthly.csv", monthly_csv, name="monthly-csv"),
    path("agreement/", agreement_figures, name="agreement"),
]
