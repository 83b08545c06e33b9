from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from backend.core.stack import with_room

POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; "
    f"form-action 'self'; {settings.FRAMING_POLICY}"
)

View = Callable[[HttpRequest], HttpResponse]


def roomy_stack(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        return with_room(get_response, request)

    return middleware


def private_responses(get_response: View) -> View:
    """Nothing but static files may be cached, and no page may load or run anything foreign."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Cache-Control"] = "no-store"
        response["Content-Security-Policy"] = POLICY
        if response.get("Content-Disposition", "").startswith("attachment"):
            response["Content-Security-Policy"] = "sandbox; default-src 'none'"
        elif response.get("Content-Type") == "application/pdf":  # Browsers show it in a plug-in.
            response["Content-Security-Policy"] = POLICY.replace("object-src 'none'; ", "")
        if request.path == reverse("api-docs"):  # Swagger UI styles its own elements.
            response["Content-Security-Policy"] += "; style-src 'self' 'unsafe-inline'"
        if not (settings.PUBLIC_URL or request.is_secure()):  # Loopback, which has no TLS
            for cookie in response.cookies.values():
                cookie["secure"] = ""
        return response

    return middleware
