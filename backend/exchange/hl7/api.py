from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from backend.core.api import VisibleViewSet, action_endpoint, collection, creation
from backend.exchange.hl7 import actions
from backend.exchange.hl7.summary import summary_of
from backend.exchange.models import Hl7Message, LabCode, System
from backend.patients.api import PatientSerializer


class SystemSerializer(serializers.ModelSerializer[System]):
    class Meta:
        model = System
        fields = [
            *("id", "version", "facility", "name", "host", "application", "site", "issuer"),
            *("units", "time_zone", "character_set", "gets_results", "port", "uses_tls"),
            "is_active",
        ]


class LabCodeSerializer(serializers.ModelSerializer[LabCode]):
    class Meta:
        model = LabCode
        fields = ["id", "version", "system", "code", "name", "meaning", "unit"]


class WaitingResultSerializer(serializers.Serializer[Any]):
    test = serializers.CharField()
    result = serializers.CharField()
    mark = serializers.CharField()


class SaysSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    birth_date = serializers.CharField()
    sex = serializers.CharField()
    numbers = serializers.ListField(child=serializers.CharField())
    taken_at = serializers.DateTimeField(allow_null=True)
    results = WaitingResultSerializer(many=True)


class Hl7MessageSerializer(serializers.ModelSerializer[Hl7Message]):
    says = serializers.SerializerMethodField()

    class Meta:
        model = Hl7Message
        fields = ["id", "created_at", "system", "kind", "hold", "is_critical", "patient", "says"]

    @extend_schema_field(SaysSerializer)
    def get_says(self, row: Hl7Message) -> Any:
        return SaysSerializer(summary_of(row)).data


class Systems(VisibleViewSet):
    """The hospital's systems that send or receive HL7."""

    serializer_class = SystemSerializer
    create = creation(actions.CreateSystem, SystemSerializer)


class LabCodes(VisibleViewSet):
    """What a system's codes mean. One with an empty `meaning` waits for one."""

    serializer_class = LabCodeSerializer
    filterset_fields = ("system",)


class Hl7Messages(VisibleViewSet):
    """The messages that wait for triage, with the critical ones first."""

    serializer_class = Hl7MessageSerializer


urlpatterns = [
    *collection(Systems),
    action_endpoint(actions.EditSystem, SystemSerializer),
    action_endpoint(actions.AddCode, LabCodeSerializer),
    *collection(LabCodes),
    action_endpoint(actions.EditCode, LabCodeSerializer),
    *collection(Hl7Messages),
    action_endpoint(actions.PlaceMessage, PatientSerializer),
    action_endpoint(actions.RegisterFromMessage, PatientSerializer),
    action_endpoint(actions.DismissMessage),
]
