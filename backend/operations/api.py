from typing import Any
from uuid import UUID

import prometheus_client as prometheus
from django.db.models import Count
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.response import Response

from backend.accounts.api import FacilitySerializer
from backend.audit.trail import record
from backend.core.api import action_endpoint, serves
from backend.core.downloads import ZIP, streamed, zip_blocks
from backend.core.errors import require
from backend.exchange.api import ArrivalSerializer
from backend.operations import actions
from backend.operations.dossier import exported_files
from backend.operations.erasure import unmatched_studies
from backend.operations.health import GAUGES
from backend.patients.models import Patient
from backend.scans.models import Analysis, JobState


@serves("text/plain")
def metrics(request: Any) -> HttpResponse:
    """For Prometheus, with an administrator's token. It is the same from every web process."""
    require(request.user.is_admin)
    registry = prometheus.CollectorRegistry()
    for gauge in GAUGES:
        prometheus.Gauge(f"lungline_{gauge.metric}", gauge.meaning, registry=registry).set(
            gauge.read()
        )
    analyses = prometheus.Gauge("lungline_analyses", "Scans by state", ["state"], registry=registry)
    counts = dict(Analysis.objects.values_list("state").annotate(Count("pk")))
    for state in JobState.values:
        analyses.labels(state).set(counts.get(state, 0))
    return HttpResponse(prometheus.generate_latest(registry), prometheus.CONTENT_TYPE_LATEST)


@serves(ZIP)
def export_patient(request: Any, pk: UUID) -> StreamingHttpResponse:
    """For an administrator: one patient's records, reports and original scans."""
    require(request.user.is_admin)
    patient = get_object_or_404(Patient, pk=pk)
    record(request.user, "patient_export", patient)
    return streamed(zip_blocks(exported_files(patient)), ZIP, f"patient-{pk}.zip")


@extend_schema(responses=ArrivalSerializer(many=True))
@api_view(["GET"])
def likely_studies(request: Any, pk: UUID) -> Response:
    """For an administrator: unmatched studies that may be this patient's, to name when erasing."""
    require(request.user.is_admin)
    likely = unmatched_studies(get_object_or_404(Patient, pk=pk))[1]
    return Response(ArrivalSerializer(likely, many=True).data)


urlpatterns = [
    path("patients/<uuid:pk>/likely-studies/", likely_studies, name="patient-likely-studies"),
    path("metrics/", metrics, name="metrics"),
    path("patients/<uuid:pk>/export.zip", export_patient, name="patient-export"),
    action_endpoint(actions.ErasePatient),
    action_endpoint(actions.SetRetention, FacilitySerializer),
]
