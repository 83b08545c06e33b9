"""Patients and staff sign in on different pages. A browser remembers which is its own."""

from typing import Any

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse

# The cookie marks a patient's browser after the session ends. It does not say who they are.
COOKIE, KEPT_SECONDS = "door", 365 * 24 * 3600


def is_patients_browser(request: HttpRequest) -> bool:
    user = request.user
    return not user.is_staff if user.is_authenticated else COOKIE in request.COOKIES


def remember_door(request: HttpRequest, response: HttpResponse, *, is_patients: bool) -> None:
    if is_patients and COOKIE not in request.COOKIES:
        secure = settings.SESSION_COOKIE_SECURE
        response.set_cookie(
            COOKIE, "slip", KEPT_SECONDS, secure=secure, httponly=True, samesite="Lax"
        )
    elif not is_patients and COOKIE in request.COOKIES:
        response.delete_cookie(COOKIE)


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> HttpResponseRedirect:
        if is_patients_browser(request):
            return HttpResponseRedirect(reverse("portal-open"))
        return super().handle_no_permission(request, view_func)
