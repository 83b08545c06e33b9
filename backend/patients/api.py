from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import serializers

from backend.core.api import VisibleViewSet, action_endpoint, collection, creation, serves
from backend.core.downloads import blocks_of, streamed
from backend.core.pages import find_among
from backend.core.storage import open_stored
from backend.patients.actions import chart, entries, identity, ward
from backend.patients.models import (
    Attachment,
    Episode,
    Grant,
    LabResult,
    Note,
    Observation,
    Patient,
    Task,
)
from backend.patients.search import search


class News2Serializer(serializers.Serializer[Any]):
    total = serializers.IntegerField(help_text="A lower bound unless the set is complete.")
    complete = serializers.BooleanField()
    points = serializers.DictField(child=serializers.IntegerField(allow_null=True))


class PatientSerializer(serializers.ModelSerializer[Patient]):
    episodes = serializers.PrimaryKeyRelatedField[Episode](many=True, read_only=True)
    is_temporary = serializers.BooleanField()

    class Meta:
        model = Patient
        fields = [
            *("id", "created_at", "version", "facility", "record_number", "family_name"),
            *("given_name", "birth_date", "estimated_age", "sex", "phone", "history", "allergies"),
            *("is_temporary", "merged_into", "episodes", "next_of_kin", "next_of_kin_phone"),
        ]


class ObservationSerializer(serializers.ModelSerializer[Observation]):
    news2 = News2Serializer(allow_null=True)

    class Meta:
        model = Observation
        fields = [
            *("id", "created_at", "episode", "recorded_by", "taken_at", "respiration", "spo2"),
            *("on_oxygen", "oxygen_flow", "systolic", "diastolic", "pulse", "consciousness"),
            *("temperature", "spo2_scale", "news2", "struck_out_at", "oxygen_device", "fio2"),
        ]


class LabResultSerializer(serializers.ModelSerializer[LabResult]):
    class Meta:
        model = LabResult
        fields = ["id", "created_at", "episode", "recorded_by", "test", "result", "struck_out_at"]


class NoteSerializer(serializers.ModelSerializer[Note]):
    class Meta:
        model = Note
        fields = ["id", "created_at", "episode", "author", "text", "is_for_family", "struck_out_at"]


class AttachmentSerializer(serializers.ModelSerializer[Attachment]):
    class Meta:
        model = Attachment
        fields = [
            *("id", "created_at", "episode", "author", "name", "media_type", "size"),
            "struck_out_at",
        ]


class TaskSerializer(serializers.ModelSerializer[Task]):
    title = serializers.CharField()
    is_overdue = serializers.BooleanField()

    class Meta:
        model = Task
        fields = [
            *("id", "created_at", "episode", "kind", "title", "subject_id", "owner", "due_at"),
            *(
                "is_overdue",
                "closed_at",
                "closed_by",
                "closed_with",
                "review",
                "asked_by",
                "urgency",
            ),
        ]


class GrantSerializer(serializers.ModelSerializer[Grant]):
    class Meta:
        model = Grant
        fields = ["id", "episode", "expires_at"]


@extend_schema_view(
    list=extend_schema(
        parameters=[OpenApiParameter("q", description="A name, record number or birth date.")]
    )
)
class Patients(VisibleViewSet):
    serializer_class = PatientSerializer
    create = creation(identity.Register, PatientSerializer)

    def get_queryset(self) -> QuerySet[Patient]:
        patients = super().get_queryset()
        if query := self.request.query_params.get("q"):
            patients = search(self.request.user, query)  # type: ignore[arg-type]
        return patients.prefetch_related("episodes")


class Observations(VisibleViewSet):
    serializer_class = ObservationSerializer
    filterset_fields = ("episode",)


class LabResults(VisibleViewSet):
    serializer_class = LabResultSerializer
    filterset_fields = ("episode",)


class Notes(VisibleViewSet):
    serializer_class = NoteSerializer
    filterset_fields = ("episode",)


class Attachments(VisibleViewSet):
    serializer_class = AttachmentSerializer
    filterset_fields = ("episode",)


@serves("application/octet-stream")
def attachment_file(request: Any, pk: UUID) -> StreamingHttpResponse:
    """Always as a download. One that was struck out may be another patient's, and is withheld."""
    standing = Attachment.visible_to(request.user).filter(struck_out_at=None)
    attachment = find_among(standing, request.user, pk)
    blocks = blocks_of(open_stored(attachment.file))
    return streamed(blocks, attachment.media_type, attachment.file_name)


@extend_schema_view(list=extend_schema(parameters=[OpenApiParameter("open", bool)]))
class Tasks(VisibleViewSet):
    """What someone must do, or had to, soonest due first."""

    serializer_class = TaskSerializer
    filterset_fields = ("episode", "owner")

    def get_queryset(self) -> QuerySet[Task]:
        tasks = super().get_queryset()
        if is_open := self.request.query_params.get("open"):
            return tasks.filter(
                closed_at__isnull=serializers.BooleanField().run_validation(is_open)
            )
        return tasks


urlpatterns = [
    *collection(Patients),
    action_endpoint(identity.RegisterUnknown, PatientSerializer),
    action_endpoint(identity.EditPatient, PatientSerializer),
    action_endpoint(identity.EmergencyAccess, GrantSerializer),
    action_endpoint(entries.RecordObservation, ObservationSerializer),
    action_endpoint(entries.RecordLab, LabResultSerializer),
    *collection(Observations),
    action_endpoint(entries.StrikeOutObservation, ObservationSerializer),
    *collection(LabResults),
    action_endpoint(entries.StrikeOutLab, LabResultSerializer),
    *collection(Notes),
    action_endpoint(ward.WriteNote, NoteSerializer),
    action_endpoint(ward.UpdateFamily, NoteSerializer),
    action_endpoint(ward.StrikeOutNote, NoteSerializer),
    *collection(Attachments),
    path("attachments/<uuid:pk>/file", attachment_file, name="attachment-file"),
    action_endpoint(ward.Attach, AttachmentSerializer),
    action_endpoint(ward.StrikeOutAttachment, AttachmentSerializer),
    *collection(Tasks),
    action_endpoint(ward.AddTask, TaskSerializer),
    action_endpoint(ward.TickOffTask, TaskSerializer),
    action_endpoint(chart.RecordReview, TaskSerializer),
]
