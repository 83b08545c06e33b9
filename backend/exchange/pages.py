from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from backend.accounts.roles import DESK_ROLES
from backend.core.errors import require
from backend.core.pages import SignedIn, action_page, listed
from backend.exchange import actions
from backend.exchange.models import Arrival


def arrivals(request: SignedIn) -> HttpResponse:
    require(request.user.role in DESK_ROLES)
    page = listed(request, Arrival.visible_to(request.user).select_related("facility"))
    return render(request, "exchange/arrivals.html", {"page": page})


urlpatterns = [
    path("arrivals/", arrivals, name="arrivals"),
    action_page(actions.FileArrival),
    action_page(actions.DiscardArrival),
    action_page(actions.CreatePeer),
    action_page(actions.EditPeer),
    action_page(actions.SearchPacs),
    action_page(actions.PullStudy),
]
