from rest_framework import serializers

from backend.core.api import VisibleViewSet, action_endpoint, collection
from backend.home.actions import AnswerHomeReading
from backend.home.models import HomeReading


class HomeReadingSerializer(serializers.ModelSerializer[HomeReading]):
    class Meta:
        model = HomeReading
        fields = [
            *("id", "created_at", "episode", "sent_by", "taken_at", "spo2", "pulse"),
            *("danger_signs", "feels_worse", "feels_better", "wants_call", "comment", "advice"),
            *("answered_by", "answer"),
        ]


class HomeReadings(VisibleViewSet):
    serializer_class = HomeReadingSerializer
    filters = ("episode",)


urlpatterns = [*collection(HomeReadings), action_endpoint(AnswerHomeReading, HomeReadingSerializer)]
