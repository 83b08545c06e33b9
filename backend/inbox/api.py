from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.response import Response

from backend.core.api import VisibleViewSet, action_endpoint, collection
from backend.core.errors import require
from backend.inbox import actions
from backend.inbox.listeners import issue_ticket
from backend.inbox.models import Notification
from backend.inbox.pages import unread


class NotificationSerializer(serializers.ModelSerializer[Notification]):
    text = serializers.CharField()

    class Meta:
        model = Notification
        fields = ["id", "created_at", "text", "label", "url", "urgent", "read_at"]


class UnreadSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()
    urgent = serializers.IntegerField()
    newest = serializers.DateTimeField(allow_null=True)


class Notifications(VisibleViewSet):
    """The user's inbox, newest first. Read it again after a socket reconnects."""

    serializer_class = NotificationSerializer


@extend_schema(responses=UnreadSerializer)
@api_view(["GET"])
def unread_count(request: Any) -> Response:
    return Response(UnreadSerializer(unread(request.user)).data)


@extend_schema(
    request=None, responses=inline_serializer("Ticket", {"ticket": serializers.CharField()})
)
@api_view(["POST"])
def socket_ticket(request: Any) -> Response:
    """Trade a token for a ticket that opens `/ws/?ticket=...` within a minute."""
    require(request.auth is not None)
    return Response({"ticket": issue_ticket(request.auth)})


urlpatterns = [
    *collection(Notifications),
    path("notifications/unread/", unread_count, name="notification-unread"),
    action_endpoint(actions.OpenNotification, NotificationSerializer),
    action_endpoint(actions.ClearNotifications),
    action_endpoint(actions.SubscribeToPush),
    path("socket-tickets/", socket_ticket, name="socket-ticket"),
]
