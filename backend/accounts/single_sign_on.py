"""Sign in at the hospital's OpenID Connect provider. It proves who someone is, and grants nothing.

An administrator makes each account. It is known by its verified e-mail address the first time, and
from then on only by the provider's own id, since an address can pass to someone else.

Computers on a ward are shared. So the provider must check each person afresh, and signing out here
also ends the provider's session in that browser.
"""

import logging
import time
from collections.abc import Callable
from typing import Any

import requests
from allauth.account import views as account_views
from allauth.account.signals import user_logged_in
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.core.internal.httpkit import add_query_params
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount
from allauth.socialaccount.providers.openid_connect import views
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.dispatch import receiver
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from backend.accounts.models import User
from backend.audit.trail import record

logger = logging.getLogger(__name__)

PROVIDER = "hospital"
CLOCKS_DIFFER_SECONDS = 60  # The most by which the provider's clock may be behind ours
BEGAN_AT, SIGN_OUT_URL = "sign_on_began_at", "sign_out_url"  # Keys of the session
# Entra gives a person a new `sub` for each app registration. These claims stay the same.
ENTRA_PERSON = ("iss", "tid", "oid")

View = Callable[[HttpRequest], HttpResponse]


class Adapter(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        sociallogin.state["process"] = "login"  # "connect" would link it to whoever is signed in.
        claims = sociallogin.account.extra_data.get("id_token", {})
        _require_fresh_check(request, claims)
        expected = User.objects.filter(single_sign_on=True, is_active=True)
        if not sociallogin.is_existing:
            _follow_new_registration(sociallogin, claims)
        if not sociallogin.is_existing:
            for address in sociallogin.email_addresses:
                unbound = expected.filter(email__iexact=address.email, socialaccount=None)
                if address.verified and (user := unbound.first()):
                    sociallogin.connect(request, user)
                    record(user, "sign_on_bind", user)
        if not (sociallogin.is_existing and expected.filter(pk=sociallogin.user.pk).exists()):
            problem = _("You have no account here. Ask an administrator to add you.")
            raise ImmediateHttpResponse(_refusal(request, problem, 403))
        # Worked out now, so that signing out never waits for the provider.
        sociallogin.state[SIGN_OUT_URL] = _sign_out_url(
            request,
            id_token_hint=sociallogin.state.get("id_token"),
            logout_hint=claims.get("login_hint"),
        )

    def populate_user(self, request: HttpRequest, sociallogin: Any, data: Any) -> Any:
        return sociallogin.user

    def on_authentication_error(self, request: HttpRequest, provider: Any, **what: Any) -> None:
        logger.warning("A single sign-on failed.", exc_info=what.get("exception"))
        problem = _("Single sign-on did not finish. Try again.")
        raise ImmediateHttpResponse(_refusal(request, problem, 401))


def _require_fresh_check(request: HttpRequest, claims: dict[str, Any]) -> None:
    """Refuse unless the provider checked who this person is during this sign-in.

    We ask it to, but that request is in a URL which anyone at the keyboard can edit.
    """
    checked_at, began_at = claims.get("auth_time"), request.session.get(BEGAN_AT, time.time())
    if not isinstance(checked_at, int | float):
        logger.error("The provider's ID token has no auth_time. Add that claim at the provider.")
        problem = _(
            "Single sign-on did not say when it checked who you are. "
            "Ask IT to add the claim auth_time to Lungline's ID token."
        )
    elif checked_at < began_at - CLOCKS_DIFFER_SECONDS:
        logger.warning("The provider's auth_time is %d s too early.", began_at - checked_at)
        problem = _("Single sign-on did not check who you are just now. Try again.")
    else:
        return
    raise ImmediateHttpResponse(_refusal(request, problem, 401))


def _follow_new_registration(sociallogin: Any, claims: dict[str, Any]) -> None:
    """Give a link its new `sub`, if the ID token that is stored with it names the same person."""
    same = {f"extra_data__id_token__{name}": claims.get(name) for name in ENTRA_PERSON}
    links = SocialAccount.objects.filter(provider=PROVIDER)
    if all(same.values()) and (link := links.filter(**same).first()):
        links.filter(pk=link.pk).update(uid=sociallogin.account.uid)
        record(link.user, "sign_on_bind", link.user)
        sociallogin.lookup()


def _sign_out_url(request: HttpRequest, **hints: str | None) -> str:
    """Where the provider ends this browser's session. Empty if it has no such page.

    Without `id_token_hint` Keycloak asks first, and without `logout_hint` Entra does. The way back
    is the address of `finish`, since Entra returns only to one that is registered for signing in.
    """
    provider = views.OpenIDConnectOAuth2Adapter(request, PROVIDER)
    if not (endpoint := provider.openid_config.get("end_session_endpoint")):
        return ""
    app = provider.get_provider().app
    back = provider.get_callback_url(request, app)
    query = {"client_id": app.client_id, "post_logout_redirect_uri": back, **hints}
    return str(add_query_params(endpoint, {name: one for name, one in query.items() if one}))


@receiver(user_logged_in)
def _keep_sign_out_url(request: HttpRequest, sociallogin: Any = None, **_rest: Any) -> None:
    request.session[SIGN_OUT_URL] = sociallogin.state.get(SIGN_OUT_URL) if sociallogin else ""


def _with_provider(view: View) -> Callable[..., HttpResponse]:
    @login_not_required
    def guarded(request: HttpRequest, provider_id: str) -> HttpResponse:
        if not settings.OIDC_URL or provider_id != PROVIDER:
            raise Http404
        try:
            return view(request)
        except requests.RequestException:
            logger.exception("The single sign-on provider did not answer.")
            return _refusal(request, _("Single sign-on did not finish. Try again."), 424)

    return guarded


def _refusal(request: HttpRequest, problem: str, status: int) -> HttpResponse:
    return render(request, "accounts/not_signed_on.html", {"problem": problem}, status=status)


@_with_provider
def begin(request: HttpRequest) -> HttpResponse:
    request.session[BEGAN_AT] = time.time()
    return views.login(request, PROVIDER)


@_with_provider
def finish(request: HttpRequest) -> HttpResponse:
    if not request.GET.keys() & {"code", "error"}:  # Back from signing out
        return redirect("account_login")
    return views.callback(request, PROVIDER)


@_with_provider
def leave(request: HttpRequest) -> HttpResponse:
    """Sign out at the provider, for someone whose session here timed out or was refused."""
    return redirect(_sign_out_url(request) or "account_login")


@login_not_required
def sign_out(request: HttpRequest) -> HttpResponse:
    """End the session here, and then the provider's if it began there."""
    url = request.session.get(SIGN_OUT_URL)
    response: HttpResponse = account_views.logout(request)
    if url and request.method == "POST":
        # Not a redirect: our pages' `form-action` lets no form lead to another site.
        response = render(request, "accounts/signing_out.html", {"url": url})
        response["Refresh"] = f"0; url={url}"
    return response
