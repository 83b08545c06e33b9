from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required, login_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.templatetags.static import static
from django.urls import path, reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework.throttling import SimpleRateThrottle

from backend.audit.trail import record_reads
from backend.core.errors import require
from backend.core.pages import SignedIn, action_page, action_view, find
from backend.home.advice import advise, limits_for
from backend.home.models import HomeReading
from backend.patients.access import looks_after
from backend.patients.models import Episode
from backend.portal import actions
from backend.portal.models import Pass
from backend.portal.offline import advice_kit
from backend.portal.overview import overview_of
from backend.portal.passes import pass_holder

RECEIPT_SHOWN_FOR = timedelta(hours=12)


class CodeThrottle(SimpleRateThrottle):
    """By address. It allows for a waiting room behind one router."""

    scope, rate = "codes", "20/min"

    def get_cache_key(self, request: HttpRequest, view: object) -> str:
        return f"codes-{request.META['REMOTE_ADDR']}"


@login_required(login_url="portal-open", redirect_field_name=None)
def portal(request: SignedIn) -> HttpResponse:
    require(actions.has_pass(request.user))
    episode = request.user.portal_pass.episode
    record_reads(request.user, [episode])
    readings = HomeReading.objects.filter(episode__patient=episode.patient_id)
    recent = readings.filter(created_at__gt=timezone.now() - RECEIPT_SHOWN_FOR)
    context = {
        "patient": episode.patient,
        "overview": overview_of(episode),
        "kit": advice_kit(episode),
        "reading": recent.first(),
        "carers": [held for held in Pass.visible_to(request.user) if held.holder.can_sign_in],
    }
    return render(request, "portal/portal.html", context)


@login_not_required
def open_page(request: HttpRequest) -> HttpResponse:
    posted = request.POST if request.method == "POST" else None
    form = actions.OpenPage(posted, initial={"code": request.GET.get("code", "")}, label_suffix="")
    status = 400 if form.is_bound else 200
    if form.is_valid():
        if not CodeThrottle().allow_request(request, None):  # type: ignore[arg-type]
            form.add_error(None, _("There have been too many tries. Wait a minute and try again."))
            status = 429
        elif holder := pass_holder(**form.cleaned_data):
            login(request, holder)
            return redirect("portal")
        else:
            form.add_error(
                None, _("That code and date do not match, or the code has expired. Ask the staff.")
            )
    return render(request, "portal/open.html", {"form": form}, status=status)


@login_not_required
def reading_page(request: HttpRequest) -> HttpResponse:
    """Someone whose session has ended still gets advice, by the usual limits."""
    if request.user.is_authenticated:
        return action_view(actions.SendReading)(request)
    form = actions.SendReading(request.POST or None, actor=None)
    advice = advise(limits_for(None), form.cleaned_data) if form.is_valid() else None
    context = {"form": form, "unsent_advice": advice} | form.page_context()
    return render(request, form.template, context, status=400 if form.errors else 200)


reading_page.action = actions.SendReading  # type: ignore[attr-defined]


def passes_page(request: SignedIn, pk: UUID) -> HttpResponse:
    episode = find(Episode, request.user, pk)
    require(looks_after(request.user, episode))
    held = Pass.visible_to(request.user).filter(episode=episode)
    return render(request, "portal/passes.html", {"episode": episode, "passes": held})


@login_not_required
def manifest(request: HttpRequest) -> HttpResponse:
    icon = {"src": static("icon.svg"), "sizes": "any", "type": "image/svg+xml"}
    fields = {
        "name": "Lungline",
        "display": "standalone",
        "start_url": reverse("portal"),
        "scope": "/",
    }
    colours = {"theme_color": "#0b3954", "background_color": "#f2f5f7"}
    return JsonResponse(
        {**fields, **colours, "icons": [icon]}, content_type="application/manifest+json"
    )


@login_not_required
def service_worker(request: HttpRequest) -> HttpResponse:
    """Served from the root, since a worker controls only the paths beneath its own."""
    script = settings.FRONTEND_DIR / "static" / "service-worker.js"
    return HttpResponse(script.read_bytes(), content_type="text/javascript")


@login_not_required
def offline(request: HttpRequest) -> HttpResponse:
    """The one page that a device keeps. It is rendered with no user, so it holds no one's data."""
    form = actions.SendReading(actor=None)
    return render(None, "portal/offline.html", {"form": form} | form.page_context())


urlpatterns = [
    path("my/", portal, name="portal"),
    path("open/", open_page, name="portal-open"),
    path("episodes/<uuid:pk>/passes/", passes_page, name="episode-passes"),
    path("manifest.webmanifest", manifest, name="manifest"),
    path("service-worker.js", service_worker, name="service-worker"),
    path("offline/", offline, name="offline"),
    action_page(actions.IssuePass),
    action_page(actions.RevokePass),
    action_page(actions.InviteCarer),
    path(actions.SendReading.route(), reading_page, name=actions.SendReading.route_name()),
]
