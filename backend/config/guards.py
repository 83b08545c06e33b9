"""Middleware that keeps the server standing, and says so plainly when it cannot."""

import logging
import time
from collections import Counter

from django.conf import settings
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from backend.core.errors import is_outage
from backend.core.storage import Lost
from backend.operations.damage import note_lost

logger = logging.getLogger(__name__)

FOR_MACHINES = ("/api/", "/dicomweb/", "/fhir/")


class Guard(MiddlewareMixin):
    """The counts are this process's own, so that counting costs the database nothing."""

    minute, counts = 0, Counter[object]()

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if (minute := this_minute()) != self.minute:
            self.minute, self.counts = minute, Counter()
        caller = request.user.pk or request.META.get("REMOTE_ADDR")
        self.counts[caller] += 1
        if self.counts[caller] > settings.REQUESTS_PER_MINUTE:
            return _refusal(request, 429, "Too many requests.", retry_seconds=60)
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """A lost race, a lost file or an outage. The transaction was undone."""
        if isinstance(error, IntegrityError):  # The same request would only fail again.
            logger.error("A request clashed with what is stored.", exc_info=error)
            return _refusal(request, 409, "This clashes with what is stored. Read it again.")
        if isinstance(error, Lost):
            logger.error("A stored file is missing. `lungline doctor` names it.", exc_info=error)
            note_lost([str(error)])
            return _refusal(request, 410, "A stored file is missing. Tell an administrator.")
        if not is_outage(error):
            return None
        logger.error("A request could not be served.", exc_info=error)
        return _refusal(request, 503, "The server could not do this just now.", retry_seconds=2)


def this_minute() -> int:
    return int(time.monotonic() // 60)


def _refusal(
    request: HttpRequest, status: int, detail: str, retry_seconds: int = 0
) -> HttpResponse:
    headers = {"Retry-After": str(retry_seconds)} if retry_seconds else {}
    if request.path.startswith(FOR_MACHINES):
        return JsonResponse({"detail": detail}, status=status, headers=headers)
    page = render_to_string(f"{min(status, 500)}.html")
    return HttpResponse(page, status=status, headers=headers)
