"""What holds for every signed-in request: idle time-out, second factor, time zone and language."""

import time
from collections.abc import Callable
from typing import Any

from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import redirect
from django.utils import timezone, translation

from backend.accounts.doors import remember_door
from backend.core.errors import require

# Sent with the fetches that keep a page live. They are not the user's activity.
BACKGROUND_HEADER = "X-Lungline-Background"
TOUCH_EVERY_SECONDS = 30
# A session on a phone that a patient or carer asked us to remember lasts as long as their code.
IS_REMEMBERED, REMEMBERED_SECONDS = "is_remembered", 365 * 24 * 3600
OPEN_BEFORE_SECOND_FACTOR = {
    "mfa_activate_totp",
    "account_reauthenticate",
    "account_logout",
    "set_language",
    "navigation",
}
# Pages of django-allauth, by how their names begin. A patient has no password to manage.
CREDENTIAL_PAGES = ("mfa_", "account_change_password", "account_reauthenticate")


class SignedInMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        user = request.user
        if not user.is_authenticated:
            # Or Django would delete it, and with it a sign-in that another tab has just made.
            request.COOKIES.pop(settings.SESSION_COOKIE_NAME, None)
            with timezone.override(None):  # A token's user is known only later.
                return self.get_response(request)
        if BACKGROUND_HEADER not in request.headers:
            _extend_session(request, user.is_staff)
        if settings.CSRF_COOKIE_NAME not in request.COOKIES:
            get_token(request)  # Sets the cookie, which scripts need on a page with no form.
        with timezone.override(user.zone):
            response = self.get_response(request)
        remember_door(request, response, is_patients=not user.is_staff)
        language = translation.get_language()
        if user.language != language and response.get("Content-Type", "").startswith("text/html"):
            user.update(language=language)  # E-mail and push are sent in this language.
        return response

    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        name = (request.resolver_match and request.resolver_match.url_name) or ""
        if request.user.is_authenticated and name.startswith(CREDENTIAL_PAGES):
            require(request.user.is_staff)
            require(name.startswith("mfa_") or request.user.has_usable_password())
        if name in OPEN_BEFORE_SECOND_FACTOR:
            return None
        return redirect("mfa_activate_totp") if lacks_second_factor(request.user) else None


def lacks_second_factor(user: Any) -> bool:
    """Whether this member of staff must set up an authenticator before they can go on."""
    if not (settings.REQUIRE_TOTP and user.is_staff):
        return False
    provider_asks = user.single_sign_on and settings.OIDC_HAS_SECOND_FACTOR
    return not (provider_asks or is_mfa_enabled(user))


def _extend_session(request: HttpRequest, is_staff: bool) -> None:
    now = time.time()
    if now - request.session.get("active_at", 0) > TOUCH_EVERY_SECONDS:
        request.session["active_at"] = now
        idle = settings.STAFF_IDLE_SECONDS if is_staff else settings.PATIENT_IDLE_SECONDS
        request.session.set_expiry(
            REMEMBERED_SECONDS if request.session.get(IS_REMEMBERED) else idle
        )
