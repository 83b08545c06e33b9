from typing import Any
from uuid import UUID

from django.db.models import OuterRef, QuerySet, Subquery, UUIDField
from django.http import Http404, HttpResponse
from django.urls import path
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.response import Response

from backend.core.api import VisibleViewSet, action_endpoint, collection, serves
from backend.core.pages import find
from backend.core.printing import PAPER, PDF, pdf_response
from backend.patients.models import Task
from backend.reports import actions
from backend.reports.annotations import (
    DistanceSerializer,
    KeyImageSerializer,
    RegionSerializer,
    key_picture,
)
from backend.reports.diagnoses import Diagnosis
from backend.reports.display import captions
from backend.reports.models import Recall, Report
from backend.reports.printing import report_document
from backend.reports.signing.action import SignReport
from backend.scans.api.images import JPEG, MarksSerializer, asked_marks
from backend.scans.models import Scan, Status


class IsDiagnosed(serializers.BooleanField):
    """Whether the diagnosis that it is named for is among the report's."""

    def get_attribute(self, instance: Report) -> bool:
        return self.field_name in instance.diagnoses


class ReportSerializer(serializers.ModelSerializer[Report]):
    signed_by_name = serializers.CharField(source="signed_by.name")
    scan_status = serializers.ChoiceField(
        Status.choices, source="scan.status", help_text="While `held`, it may be someone else's."
    )
    diagnoses = serializers.ListField(child=serializers.ChoiceField(Diagnosis.values))
    embolism, pneumothorax, nodule = IsDiagnosed(), IsDiagnosed(), IsDiagnosed()
    severity_score = serializers.IntegerField(allow_null=True)
    distances = DistanceSerializer(many=True)
    regions = RegionSerializer(many=True)
    key_image = KeyImageSerializer(allow_null=True)

    class Meta:
        model = Report
        fields = [
            *("id", "created_at", "scan", "version", "signed_by", "signed_by_name", "correction"),
            *("stage", "lobe_scores", "severity_score", "summary", "rsna_category", "co_rads"),
            *("findings", "critical_finding", "patient_message", "amendment_reason"),
            *("released_at", "acknowledged_by", "acknowledged_at"),
            *("course", "distances", "regions", "key_image", "embolism", "pneumothorax", "nodule"),
            *(
                "follow_up",
                "follow_up_on",
                "why_no_follow_up",
                "diagnoses",
                "impression",
                "scan_status",
            ),
        ]


class RecallSerializer(serializers.ModelSerializer[Recall]):
    reason = serializers.CharField()
    owner = serializers.UUIDField(allow_null=True, default=None, help_text="Of its open task.")

    class Meta:
        model = Recall
        fields = [
            *("id", "created_at", "episode", "report", "reason", "due_on", "owner", "closed_at"),
            *("closed_by", "outcome"),
        ]


class Recalls(VisibleViewSet):
    """The follow-ups that reports ask for, soonest first."""

    serializer_class = RecallSerializer
    filterset_fields = ("episode",)

    def get_queryset(self) -> QuerySet[Recall]:
        task = Task.open().filter(recall=OuterRef("pk"))
        return (
            super().get_queryset().annotate(owner=Subquery(task.values("owner")[:1], UUIDField()))
        )


class Reports(VisibleViewSet):
    """Every signed version. The highest for a scan is the one in force."""

    serializer_class = ReportSerializer
    filterset_fields = ("scan",)


@serves(PDF, PAPER)
def report_pdf(request: Any, pk: UUID) -> HttpResponse:
    report = find(Report, request.user, pk)
    with timezone.override(report.patient.facility.zone):
        return pdf_response(request, report_document(report), f"report-{report.pk}")


@serves(JPEG)
def key_image(request: Any, pk: UUID) -> HttpResponse:
    """The image that the radiologist chose, as they saw it."""
    report = find(Report, request.user, pk)
    if not (report.key_image and report.scan.counts):
        raise Http404
    return HttpResponse(key_picture(report), JPEG)


@extend_schema(parameters=[MarksSerializer], responses=OpenApiTypes.OBJECT)
@api_view(["GET"])
def viewer_state(request: Any, pk: UUID) -> Response:
    """The strokes that stand, and each axial slice's opacity and caption."""
    scan = find(Scan, request.user, pk)
    if scan.result is None:
        raise Http404
    marks = asked_marks(request, scan)
    result = scan.result_with(marks)
    return Response(
        {
            "version": marks.version if marks else 0,
            "strokes": marks.strokes if marks else [],
            "mine": [painter == str(request.user.pk) for painter in marks.painters]
            if marks
            else [],
            "opacities": [plane["opacity_percent"] or 0 for plane in result["slices"]],
            "captions": captions(result),
        }
    )


urlpatterns = [
    path("scans/<uuid:pk>/viewer/", viewer_state, name="scan-viewer"),
    path("reports/<uuid:pk>.pdf", report_pdf, name="report-pdf"),
    path("reports/<uuid:pk>/key-image.jpg", key_image, name="report-key-image"),
    *collection(Reports),
    action_endpoint(actions.SaveDraftReport),
    action_endpoint(actions.DiscardDraftReport),
    action_endpoint(SignReport, ReportSerializer),
    action_endpoint(actions.ReleaseReport, ReportSerializer),
    action_endpoint(actions.AcknowledgeCritical, ReportSerializer),
    *collection(Recalls),
    action_endpoint(actions.CloseRecall, RecallSerializer),
]
