from typing import Any
from uuid import UUID

import prometheus_client as prometheus
from django.db.models import Count
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.response import Response

from backend.accounts.api import FacilitySerializer, UserSerializer
from backend.accounts.models import User
from backend.audit.trail import record
from backend.core.api import action_endpoint, serves
from backend.core.downloads import ZIP, streamed, zip_blocks
from backend.core.errors import require
from backend.exchange.api import ArrivalSerializer
from backend.operations import actions, failures
from backend.operations.dossier import exported_files
from backend.operations.erasure import unmatched_studies
from backend.operations.health import GAUGES
from backend.operations.importing.actions import ApplyImport, PreviewImport
from backend.patients.models import Patient
from backend.scans.models import Analysis, JobState


@serves("text/plain")
def metrics(request: Any) -> HttpResponse:
    """For Prometheus, with an administrator's token. It is the same from every web process."""
    require(request.user.is_admin)
    registry = prometheus.CollectorRegistry()
    for gauge in GAUGES:
        shown = prometheus.Gauge(f"lungline_{gauge.metric}", gauge.meaning, registry=registry)
        shown.set(gauge.read())
    analyses = prometheus.Gauge("lungline_analyses", "Scans by state", ["state"], registry=registry)
    counts = dict(Analysis.objects.values_list("state").annotate(Count("pk")))
    for state in JobState.values:
        analyses.labels(state).set(counts.get(state, 0))
    return HttpResponse(prometheus.generate_latest(registry), prometheus.CONTENT_TYPE_LATEST)


@serves(ZIP)
def export_patient(request: Any, pk: UUID) -> StreamingHttpResponse:
    """For an administrator: all of one patient's records, reports and original scans."""
    return _export(request.user, pk, is_for_patient=False)


@serves(ZIP)
def copy_for_patient(request: Any, pk: UUID) -> StreamingHttpResponse:
    """For an administrator: a copy to hand to the patient, with only released results."""
    return _export(request.user, pk, is_for_patient=True)


def _export(user: User, pk: UUID, *, is_for_patient: bool) -> StreamingHttpResponse:
    require(user.is_admin)
    patient = get_object_or_404(Patient, pk=pk)
    record(user, "patient_copy" if is_for_patient else "patient_export", patient)
    files = exported_files(patient, is_for_patient=is_for_patient)
    name = "copy-for-the-patient" if is_for_patient else "whole-record"
    return streamed(zip_blocks(files), ZIP, f"{name}-{pk}.zip")


@extend_schema(responses=ArrivalSerializer(many=True))
@api_view(["GET"])
def likely_studies(request: Any, pk: UUID) -> Response:
    """For an administrator: unmatched studies that may be this patient's, to name when erasing."""
    require(request.user.is_admin)
    likely = unmatched_studies(get_object_or_404(Patient, pk=pk))[1]
    return Response(ArrivalSerializer(likely, many=True).data)


class FailedSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    kind = serializers.ChoiceField(list(failures.KINDS))
    at = serializers.DateTimeField()
    place = serializers.CharField()
    cause = serializers.CharField()
    is_being_retried = serializers.BooleanField()


class LineSerializer(serializers.Serializer[Any]):
    where = serializers.CharField()
    what = serializers.CharField()
    is_new = serializers.BooleanField()
    problem = serializers.CharField()


class PreviewSerializer(serializers.Serializer[Any]):
    lines = LineSerializer(many=True)
    unread = serializers.ListField(child=serializers.CharField(), help_text="Sheets and columns.")
    entries = serializers.JSONField(help_text="To send to `import/apply/`.")


class ImportedSerializer(serializers.Serializer[Any]):
    invited = UserSerializer(many=True, help_text="Those who could not be e-mailed their link.")


@extend_schema(responses=FailedSerializer(many=True))
@api_view(["GET"])
def failed_work(request: Any) -> Response:
    """For an administrator: the last 30 days' deliveries, pulls, jobs and alerts that failed."""
    return Response(FailedSerializer(failures.failed_work(request.user), many=True).data)


urlpatterns = [
    path("failed-work/", failed_work, name="failed-work"),
    action_endpoint(actions.RetryWork),
    action_endpoint(PreviewImport, PreviewSerializer),
    action_endpoint(ApplyImport, ImportedSerializer),
    path("patients/<uuid:pk>/likely-studies/", likely_studies, name="patient-likely-studies"),
    path("metrics/", metrics, name="metrics"),
    path("patients/<uuid:pk>/export.zip", export_patient, name="patient-export"),
    path("patients/<uuid:pk>/copy.zip", copy_for_patient, name="patient-copy"),
    action_endpoint(actions.ErasePatient),
    action_endpoint(actions.SetRetention, FacilitySerializer),
]
