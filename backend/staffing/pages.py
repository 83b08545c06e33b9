from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from backend.core.errors import require
from backend.core.pages import SignedIn, action_page, listed
from backend.staffing import actions, posts, shift_actions


def invitations(request: SignedIn) -> HttpResponse:
    require(request.user.is_admin)
    page = listed(request, posts.awaiting_links(request.user))
    posts.show_links(request.user, list(page))
    context = {"waiting": page, "has_imported": "imported" in request.GET}
    return render(request, "accounts/invitations.html", context)


urlpatterns = [
    path("invitations/", invitations, name="invitations"),
    action_page(actions.CreateStaff),
    action_page(actions.EditStaff),
    action_page(actions.ResetStaff),
    action_page(actions.RemoveStaff),
    action_page(actions.AddMember),
    action_page(actions.RemoveMember),
    action_page(actions.CreateGroup),
    action_page(actions.EditGroup),
    action_page(shift_actions.SetOnCall),
    action_page(shift_actions.OfferHandover),
    action_page(shift_actions.AcceptHandover),
    action_page(shift_actions.RefuseHandover),
    action_page(shift_actions.StartShift),
    action_page(shift_actions.EndShift),
]
