"""What a phone needs to put the app on its home screen, and to advise when offline."""

import json
from functools import cache
from hashlib import sha256

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.templatetags.static import static
from django.urls import reverse

OFFLINE_FILES = (
    *("css/tokens.css", "css/dark.css", "css/base.css", "css/forms.css", "css/patient.css"),
    *("js/app.js", "js/api.js", "js/boxes.js", "js/clock.js", "js/device.js"),
    *("js/live.js", "js/regions.js", "js/sound.js", "js/offline.js", "icon.svg"),
    *("js/mistakes.js", "js/reading.js", "js/rules.js"),
    *(f"js/outbox/{name}.js" for name in ("drafts", "entries", "forms", "notices", "sending")),
)
PATIENT_PAGES = ("home", "portal", "portal-open", "homereading-new", "message-new")


@login_not_required
def manifest(request: HttpRequest) -> HttpResponse:
    """A patient's app starts at their page, so that when signed out it asks for the slip."""
    start = reverse("portal" if request.GET.get("for") == "patient" else "home")
    icons = [
        {"src": static("icon.svg"), "sizes": "any", "type": "image/svg+xml"},
        {"src": static("icon.png"), "sizes": "512x512", "type": "image/png", "purpose": "maskable"},
    ]
    app = {"name": "Lungline", "display": "standalone", "id": start, "start_url": start}
    look = {"theme_color": "#0b3954", "background_color": "#f2f5f7", "icons": icons}
    return JsonResponse({**app, "scope": "/", **look}, content_type="application/manifest+json")


@login_not_required
def service_worker(request: HttpRequest) -> HttpResponse:
    """Served from the root, since a worker controls only the paths beneath its own."""
    return HttpResponse(_worker_script(), content_type="text/javascript")


@cache
def _worker_script() -> str:
    """It changes with the files that it keeps, which is what makes a phone fetch them again."""
    folder = settings.FRONTEND_DIR / "static"
    edition = sha256(b"".join((folder / name).read_bytes() for name in OFFLINE_FILES)).hexdigest()
    kept = {
        "edition": edition[:12],
        "page": reverse("offline"),
        "files": list(map(static, OFFLINE_FILES)),
        "patientPages": list(map(reverse, PATIENT_PAGES)),
    }
    return f"const KEPT = {json.dumps(kept)};\n{(folder / 'service-worker.js').read_text()}"
