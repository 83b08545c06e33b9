from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required, login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework.throttling import SimpleRateThrottle

from backend.accounts.doors import is_patients_browser, remember_door
from backend.accounts.models import User
from backend.audit.trail import record_reads
from backend.core import outbox
from backend.core.actions import Action
from backend.core.errors import require
from backend.core.pages import SignedIn, action_page, action_view, find
from backend.home.advice import advise, limits_for
from backend.home.models import Message, Pass
from backend.home.passes import gives_access, is_following, pass_holder
from backend.home.trends import home_trends
from backend.inbox.relay import push_public_key
from backend.patients.models import Episode
from backend.portal import actions, installing, phones
from backend.portal.echo import echo_of
from backend.portal.letter_language import in_readers_language
from backend.portal.models import Phone
from backend.portal.news import News, news_for, news_open
from backend.portal.offline import advice_kit
from backend.portal.overview import overview_of
from backend.portal.printing import follow_up_in_words, still_to_come
from backend.portal.situation import Situation

ECHO_SHOWN_FOR = timedelta(hours=12)
MESSAGES_SHOWN = 3  # The rest are in the thread.

# Whoever asks for one of these pages is a patient or a carer, even in a browser that is new to us.
for_patients = login_required(login_url="portal-open", redirect_field_name=None)


class CodeThrottle(SimpleRateThrottle):
    """Limits tries for each IP address, with room for a waiting room behind one router."""

    scope, rate = "codes", "20/min"

    def get_cache_key(self, request: HttpRequest, view: object) -> str:
        return f"codes-{request.META['REMOTE_ADDR']}"


def own_situation(user: User) -> Situation:
    """For a patient or carer, and refused to anyone else. The audit trail notes the read."""
    joined = Pass.objects.select_related("patient__facility", "episode__patient")
    try:
        held = joined.get(holder=user)
    except Pass.DoesNotExist:
        raise PermissionDenied from None
    user.portal_pass = held
    situation = Situation(held)
    record_reads(user, [situation.episode if situation.is_followed else held.episode])
    return situation


@for_patients
def portal(request: SignedIn) -> HttpResponse:
    situation = own_situation(request.user)
    held, overview = situation.held, overview_of(situation)
    if overview.says_only_to_ring:
        return render(request, "portal/ring.html", {"overview": overview})
    episode, since = overview.episode, timezone.now() - ECHO_SHOWN_FOR
    messages = list(Message.visible_to(request.user)[:MESSAGES_SHOWN])[::-1]
    news = news_for(held, overview)
    readings = (
        episode.homereadings.all()
        if episode
        else held.patient.homereadings.filter(sent_by=request.user)
    )
    reading = readings.filter(created_at__gt=since).first()
    carers = [one for one in Pass.visible_to(request.user) if one.holder.can_sign_in]
    context = {
        "patient": held.patient,
        "overview": overview,
        "letter": overview.letter and in_readers_language(overview.letter),
        "follow_ups": [
            *still_to_come(overview.episode),
            *map(follow_up_in_words, overview.follow_ups),
        ],
        "thread": [one for one in messages if one.episode == episode],
        "last_message": messages[-1] if messages else None,
        "news": news,
        "new_messages": _new_messages(news),
        "phones": Phone.visible_to(request.user),
        "name": held.cared_for,
        "kit": advice_kit(situation),
        "echo": reading and echo_of(reading, held),
        "trends": home_trends(episode) if episode else [],
        "carers": carers,
        "carers_left_behind": [one for one in carers if not situation.is_followed_by(one)],
        "push_key": push_public_key(),
    }
    with timezone.override((episode or held.patient).facility.zone):
        return render(request, "portal/portal.html", context)


@for_patients
def thread(request: SignedIn) -> HttpResponse:
    """Every message that the reader may see, the oldest first."""
    situation = own_situation(request.user)
    held, overview = situation.held, overview_of(situation)
    if overview.says_only_to_ring:
        return redirect("portal")
    context = {
        "patient": held.patient,
        "overview": overview,
        "thread": list(Message.visible_to(request.user))[::-1],
        "new_messages": _new_messages(news_for(held, overview)),
    }
    with timezone.override((overview.episode or held.patient).facility.zone):
        return render(request, "portal/thread.html", context)


def _new_messages(news: list[News]) -> News | None:
    return next((one for one in news if one.kind == "messages"), None)


@for_patients
def open_news(request: SignedIn, pk: UUID) -> HttpResponse:
    """Only following this link counts as seeing. A page can load with nobody looking at it."""
    situation = own_situation(request.user)
    if "prefetch" in request.headers.get("Sec-Purpose", ""):
        return HttpResponse(status=503)  # The browser then asks again if the link is followed.
    return redirect(news_open(situation, pk) or "portal")


@login_not_required
def open_page(request: HttpRequest) -> HttpResponse:
    is_from_slip = request.method == "GET" and request.GET.get("language") in dict(
        settings.LANGUAGES
    )
    response = _in_the_slips_language(request) if is_from_slip else _sign_in(request)
    if not request.user.is_authenticated:
        remember_door(request, response, is_patients=True)
    return response


def _in_the_slips_language(request: HttpRequest) -> HttpResponse:
    """Move the language from the address to a cookie, so the reader can still change it."""
    response = redirect(reverse("portal-open", query={"code": request.GET.get("code", "")}))
    response.set_cookie(
        settings.LANGUAGE_COOKIE_NAME, request.GET["language"], settings.LANGUAGE_COOKIE_AGE
    )
    return response


def _sign_in(request: HttpRequest) -> HttpResponse:
    posted = request.POST if request.method == "POST" else None
    form = actions.OpenPage(posted, initial={"code": request.GET.get("code", "")}, label_suffix="")
    status = 400 if form.is_bound else 200
    if form.is_valid():
        if not CodeThrottle().allow_request(request, None):  # type: ignore[arg-type]
            form.add_error(None, _("There have been too many tries. Wait a minute and try again."))
            status = 429
        elif holder := pass_holder(form.cleaned_data["code"], form.cleaned_data["birth_date"]):
            login(request, holder)
            if form.cleaned_data["remember"]:
                phones.remember(request, holder.portal_pass)
            return redirect("portal")
        else:
            form.add_error(
                None, _("That code and date do not match, or the code has expired. Ask the staff.")
            )
    context = {"form": form, "is_for_patients": True}
    return render(request, "portal/open.html", context, status=status)


@login_not_required
def reading_page(request: HttpRequest) -> HttpResponse:
    """Someone whose session has ended still gets advice, by the usual limits."""
    if request.user.is_authenticated:
        if hasattr(request.user, "portal_pass") and not is_following(request.user):
            return redirect("portal")
        return action_view(actions.SendReading)(request)
    if outbox.HEADER in request.headers:
        return HttpResponse(status=401)
    form = actions.SendReading(request.POST or None, actor=None)
    advice = advise(limits_for(None), form.cleaned_data) if form.is_valid() else None
    context = {"form": form, "unsent_advice": advice} | form.page_context()
    return render(request, form.template, context, status=400 if form.errors else 200)


reading_page.action = actions.SendReading  # type: ignore[attr-defined]


def passes_page(request: SignedIn, pk: UUID) -> HttpResponse:
    episode = find(Episode, request.user, pk)
    require(gives_access(request.user, episode.patient))
    held = Pass.visible_to(request.user).filter(patient=episode.patient_id)
    remembered = Phone.visible_to(request.user).filter(held__patient=episode.patient_id)
    context = {
        "episode": episode,
        "current": Episode.current_of(episode.patient),
        "passes": held,
        "phones": remembered,
    }
    return render(request, "portal/passes.html", context)


@login_not_required
def offline(request: SignedIn) -> HttpResponse:
    """The page that a device keeps, to show when the server cannot be reached.

    It names nobody, so it is drawn without the request. A patient's has their limits and numbers.
    """
    situation = Situation(request.user.portal_pass) if is_following(request.user) else None
    form = actions.SendReading(actor=None, kit=advice_kit(situation))
    form.fields["spo2"].widget.attrs["autofocus"] = False  # The advice comes first.
    context = {"form": form, "is_for_staff": not is_patients_browser(request)}
    return render(None, "portal/offline.html", context | form.page_context())


def _patients_action(action: type[Action]) -> URLPattern:
    return path(action.route(), for_patients(action_view(action)), name=action.route_name())


urlpatterns = [
    path("my/", portal, name="portal"),
    path("my/messages/", thread, name="portal-messages"),
    path("my/news/<uuid:pk>/", open_news, name="portal-news"),
    path("open/", open_page, name="portal-open"),
    path("episodes/<uuid:pk>/passes/", passes_page, name="episode-passes"),
    path("manifest.webmanifest", installing.manifest, name="manifest"),
    path("service-worker.js", installing.service_worker, name="service-worker"),
    path("offline/", offline, name="offline"),
    action_page(actions.IssuePass),
    action_page(actions.RevokePass),
    action_page(actions.ConfirmCarer),
    _patients_action(actions.InviteCarer),
    action_page(actions.ForgetPhone),
    _patients_action(actions.WriteToTeam),
    path(actions.SendReading.route(), reading_page, name=actions.SendReading.route_name()),
]
