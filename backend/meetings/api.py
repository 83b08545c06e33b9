from rest_framework import serializers

from backend.core.api import VisibleViewSet, action_endpoint, collection
from backend.meetings import actions
from backend.meetings.models import Case, Meeting


class MeetingSerializer(serializers.ModelSerializer[Meeting]):
    class Meta:
        model = Meeting
        fields = [
            "id",
            "created_at",
            "team",
            "presenter",
            "attendees",
            "case_id",
            "view",
            "ended_at",
        ]


class CaseSerializer(serializers.ModelSerializer[Case]):
    class Meta:
        model = Case
        fields = [
            *("id", "created_at", "episode", "team", "listed_by", "question", "closed_at"),
            *("meeting", "decision", "decided_by", "present"),
        ]


class Meetings(VisibleViewSet):
    serializer_class = MeetingSerializer
    prefetched = ("attendees",)
    filterset_fields = ("team",)


class Cases(VisibleViewSet):
    """The patients on the agendas of meetings, and what was decided."""

    serializer_class = CaseSerializer
    prefetched = ("present",)
    filterset_fields = ("episode", "team", "meeting")


urlpatterns = [
    *collection(Cases),
    *(action_endpoint(action, CaseSerializer) for action in actions.ON_CASES),
    *collection(Meetings),
    *(action_endpoint(action, MeetingSerializer) for action in actions.ON_MEETINGS),
    action_endpoint(actions.Look),
]
