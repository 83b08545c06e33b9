from rest_framework import serializers

from backend.core.api import VisibleViewSet, action_endpoint, collection
from backend.home import actions, letter_actions, plan_actions
from backend.home.models import FURTHER_LIMITS, HomeReading, Letter, Message, MonitoringPlan


class HomeReadingSerializer(serializers.ModelSerializer[HomeReading]):
    class Meta:
        model = HomeReading
        fields = [
            *("id", "created_at", "episode", "sent_by", "taken_at", "spo2", "pulse"),
            *("danger_signs", "feels_worse", "feels_better", "wants_call", "comment", "advice"),
            *("answered_by", "answer", "temperature", "drinking"),
            *("systolic", "diastolic", "weight_kg"),
        ]


class HomeReadings(VisibleViewSet):
    serializer_class = HomeReadingSerializer
    filterset_fields = ("episode",)


class LetterSerializer(serializers.ModelSerializer[Letter]):
    class Meta:
        model = Letter
        fields = [
            *("id", "created_at", "episode", "author", "summary", "medicines", "instructions"),
            *("version", "withdrawn_at", "withdrawal_reason", "for_doctor"),
        ]


class Letters(VisibleViewSet):
    serializer_class = LetterSerializer
    filterset_fields = ("episode",)


class PlanSerializer(serializers.ModelSerializer[MonitoringPlan]):
    home_seek_help_spo2 = serializers.IntegerField(source="episode.home_seek_help_spo2")
    home_emergency_spo2 = serializers.IntegerField(source="episode.home_emergency_spo2")

    class Meta:
        model = MonitoringPlan
        fields = [
            *("id", "created_at", "version", "episode", "team", "started_by", "times_a_day"),
            *("until", *plan_actions.SPO2_LIMITS, *FURTHER_LIMITS),
            *("reading_due_at", "ended_at", "ending"),
        ]


class MonitoringPlans(VisibleViewSet):
    serializer_class = PlanSerializer
    filterset_fields = ("episode", "team")


class MessageSerializer(serializers.ModelSerializer[Message]):
    author_name = serializers.CharField(source="author.name", help_text="Empty if it is from home.")
    is_from_home = serializers.BooleanField()
    wants_call = serializers.BooleanField()

    class Meta:
        model = Message
        fields = [
            *("id", "created_at", "episode", "author", "author_name", "text", "video_url"),
            *("is_from_home", "wants_call", "carer_name", "relation", "phone", "answered_by"),
        ]


class Messages(VisibleViewSet):
    """Newest first. A patient or carer gets their own thread."""

    serializer_class = MessageSerializer
    filterset_fields = ("episode",)


urlpatterns = [
    *collection(HomeReadings),
    action_endpoint(actions.AnswerHomeReading, HomeReadingSerializer),
    action_endpoint(actions.TakeReading, HomeReadingSerializer),
    *collection(Letters),
    action_endpoint(letter_actions.Discharge, LetterSerializer),
    action_endpoint(letter_actions.CorrectLetter, LetterSerializer),
    action_endpoint(letter_actions.WithdrawLetter, LetterSerializer),
    *collection(MonitoringPlans),
    action_endpoint(plan_actions.StartPlan, PlanSerializer),
    action_endpoint(plan_actions.EditPlan, PlanSerializer),
    action_endpoint(plan_actions.EndPlan, PlanSerializer),
    *collection(Messages),
    action_endpoint(actions.SendMessage, MessageSerializer),
    action_endpoint(actions.AnswerMessage, MessageSerializer),
]
