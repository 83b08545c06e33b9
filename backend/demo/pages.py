"""The demo's own pages. They sign in with no password, so they answer only this machine."""

from collections.abc import Callable
from functools import wraps
from ipaddress import ip_address
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib.auth import login, logout
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import AnonymousUser
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from backend.accounts.doors import is_patients_browser
from backend.accounts.models import User
from backend.demo import tour
from backend.demo.phone import is_from_phone, phone_origin
from backend.demo.roles import PARTS
from backend.desk.pages import home

View = Callable[..., HttpResponse]
TOUR_ROLES = ("triage", "radiologist")
# A proxy or a tunnel on this machine may be passing on a request from anywhere.
FROM_A_PROXY = ("Forwarded", "X-Forwarded-For", "X-Real-IP")


def is_local(request: HttpRequest) -> bool:
    is_proxied = settings.PUBLIC_URL or any(name in request.headers for name in FROM_A_PROXY)
    return not is_proxied and ip_address(request.META["REMOTE_ADDR"]).is_loopback


def demo_context(request: HttpRequest) -> dict[str, Any]:
    return {"offers_roles": is_local(request) and not is_from_phone(request)}


def local_only(view: View) -> View:
    @wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> HttpResponse:
        return view(request, **arguments) if is_local(request) else redirect("account_login")

    return login_not_required(checked)


@login_not_required
def front_door(request: Any) -> HttpResponse:
    if request.user.is_authenticated:
        return home(request)
    return redirect("portal-open" if is_patients_browser(request) else "demo-roles")


@local_only
def roles_page(request: HttpRequest) -> HttpResponse:
    users, cards = _users(), []
    for part in PARTS:
        if user := users.get(part.username):
            links = [(one, url) for one in part.features if (url := one.url_for(user))]
            cards.append({"part": part, "name": _name_of(user), "links": links})
    context = {"cards": cards, "has_tour": set(TOUR_ROLES) <= set(users), "offers_roles": False}
    return render(request, "demo/roles.html", context | {"user": AnonymousUser()})


@local_only
@require_POST
def enter(request: HttpRequest, username: str) -> HttpResponse:
    if (user := _users().get(username)) is None:
        return redirect("demo-roles")
    _become(request, user)
    page = request.POST.get("next", "")
    is_ours = page.startswith("/") and url_has_allowed_host_and_scheme(page, None)
    return redirect(page if is_ours else "home")


@local_only
@require_POST
def start(request: HttpRequest) -> HttpResponse:
    users = _users()
    if not set(TOUR_ROLES) <= set(users):
        return redirect("demo-roles")
    _become(request, users["radiologist"])
    return redirect("demo-tour", tour.start().pk)


@local_only
def tour_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    episode = tour.episodes().filter(pk=pk).first()
    if episode is None:
        return redirect("demo-roles")
    if request.user.get_username() != "radiologist":
        return redirect(reverse("demo-roles", query={"left": "tour"}))
    if request.method == "POST":
        tour.send_sample(episode)
        return redirect("demo-tour", pk)
    context = {
        "episode": episode,
        "step": tour.step_of(episode).name.lower(),
        "scan": tour.scan_of(episode),
        "phone_origin": phone_origin(request),
    }
    return render(request, "demo/tour.html", context)


@local_only
def pick_up_phone(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Sign the phone's port in as the patient, as their slip would."""
    if not is_from_phone(request):
        raise Http404
    if holder := tour.holder_of(get_object_or_404(tour.episodes(), pk=pk)):
        _become(request, holder)
    response = redirect("portal")
    if (language := request.GET.get("language")) in dict(settings.LANGUAGES):
        response.set_cookie(settings.LANGUAGE_COOKIE_NAME, str(language))
    return response


def _users() -> dict[str, User]:
    """By username, those of the demo's people who can still sign in."""
    users = User.objects.filter(username__in=[part.username for part in PARTS])
    return {user.username: user for user in users if user.can_sign_in}


def _name_of(user: User) -> str:
    if user.is_staff:
        return user.name
    return user.portal_pass.carer_name or user.portal_pass.patient.name


def _become(request: HttpRequest, user: User) -> None:
    if request.user != user:
        logout(request)
        login(request, user)


urlpatterns = [
    path("", front_door, name="home"),
    path("demo/", roles_page, name="demo-roles"),
    path("demo/as/<username>/", enter, name="demo-enter"),
    path("demo/start/", start, name="demo-start"),
    path("demo/start/<uuid:pk>/", tour_page, name="demo-tour"),
    path("demo/phone/<uuid:pk>/", pick_up_phone, name="demo-phone"),
]
