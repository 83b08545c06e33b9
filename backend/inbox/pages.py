from typing import Any

from django.db.models import Case, Count, Max, Q, When
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from backend.accounts.models import User
from backend.core.errors import require
from backend.core.pages import SignedIn, action_page, listed
from backend.inbox import actions
from backend.inbox.models import Notification
from backend.inbox.relay import push_public_key


def inbox(request: SignedIn) -> HttpResponse:
    require(request.user.is_staff)
    notifications = Notification.visible_to(request.user).order_by(
        Case(When(read_at=None, urgent=True, then=0), When(read_at=None, then=1), default=2),
        "-created_at",
    )
    context = {"page": listed(request, notifications), "push_key": push_public_key()}
    return render(request, "inbox/inbox.html", context)


def unread(user: User) -> dict[str, Any]:
    rows = Notification.visible_to(user).filter(read_at=None)
    return rows.aggregate(
        count=Count("pk"), urgent=Count("pk", filter=Q(urgent=True)), newest=Max("created_at")
    )


urlpatterns = [
    path("inbox/", inbox, name="inbox"),
    action_page(actions.OpenNotification),
    action_page(actions.ClearNotifications),
]
