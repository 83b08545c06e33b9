import operator
from functools import reduce
from typing import Any

from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, serializers
from rest_framework.decorators import api_view
from rest_framework.response import Response

from backend.audit.models import AuditEntry
from backend.audit.trail import record
from backend.desk import agreement, episode_api
from backend.desk.audit import charts_numbered
from backend.desk.dashboard import figures
from backend.desk.episode_api import Episodes
from backend.desk.listing import with_standing
from backend.desk.lists import board_referrals, worklist_episodes
from backend.patients.models import Episode
from backend.referrals.api import Referrals
from backend.referrals.models import Referral


class AuditEntrySerializer(serializers.ModelSerializer[AuditEntry]):
    class Meta:
        model = AuditEntry
        fields = [
            *("id", "at", "actor_id", "actor_name", "action", "kind", "object_id", "patient_id"),
            "emergency",
        ]


class Worklist(Episodes):
    """The episodes that the user's desk is responsible for, most urgent first."""

    def get_queryset(self) -> QuerySet[Episode]:
        if getattr(self, "swagger_fake_view", False):
            return super().get_queryset()
        return with_standing(worklist_episodes(self.request.user))  # type: ignore[arg-type]


class Board(Referrals):
    """The referrals under way to the user's teams, most urgent first."""

    def get_queryset(self) -> QuerySet[Referral]:
        if getattr(self, "swagger_fake_view", False):
            return super().get_queryset()
        return board_referrals(self.request.user)  # type: ignore[arg-type]


@extend_schema(parameters=[OpenApiParameter("record_number", required=True)])
class AuditTrail(generics.ListAPIView[AuditEntry]):
    """For administrators: every read and write of the charts with this number, newest first."""

    serializer_class = AuditEntrySerializer
    queryset = AuditEntry.objects.none()

    def filter_queryset(self, queryset: Any) -> Any:
        user: Any = self.request.user
        charts = charts_numbered(user, self.request.query_params.get("record_number", ""))
        for chart in charts:
            record(user, "audit_read", chart)
        return reduce(operator.or_, (chart.audit_entries() for chart in charts), queryset)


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


urlpatterns = [
    path("agreement/", agreement_figures, name="agreement"),
    path("worklist/", Worklist.as_view({"get": "list"}), name="worklist"),
    path("board/", Board.as_view({"get": "list"}), name="board"),
    *episode_api.urlpatterns,
    path("dashboard/", dashboard, name="dashboard"),
    path("audit/", AuditTrail.as_view(), name="audit"),
]
