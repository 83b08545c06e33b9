from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path

from backend.core.downloads import download
from backend.core.errors import require
from backend.core.pages import SignedIn, action_page
from backend.operations import actions
from backend.operations.failures import count_under_way, failed_work
from backend.operations.health import GAUGES
from backend.operations.importing.actions import ApplyImport, PreviewImport
from backend.operations.importing.template import XLSX, template_bytes


@login_not_required
def health(request: HttpRequest) -> JsonResponse:
    """A 503 if the database is down. Other faults give one only with `?strict`.

    Referrals can still be sent without a worker, so a load balancer should keep this node.
    """
    try:
        checks = {gauge.name: gauge.is_well(gauge.read()) for gauge in GAUGES}
    except Error:
        return JsonResponse({"status": "database unavailable"}, status=503)
    is_well = all(checks.values())
    status = 503 if "strict" in request.GET and not is_well else 200
    return JsonResponse(
        {"status": "ok" if is_well else "degraded", "checks": checks}, status=status
    )


def failed_work_page(request: SignedIn) -> HttpResponse:
    context = {"failed": failed_work(request.user), "under_way": count_under_way()}
    return render(request, "operations/failed_work.html", context)


def import_template(request: SignedIn) -> HttpResponse:
    require(request.user.is_admin)
    return download(template_bytes(), XLSX, "lungline-import.xlsx")


urlpatterns = [
    path("failed-work/", failed_work_page, name="failed-work"),
    action_page(actions.RetryWork),
    path("import/template.xlsx", import_template, name="import-template"),
    action_page(PreviewImport),
    action_page(ApplyImport),
    path("health/", health, name="health"),
    action_page(actions.ErasePatient),
    action_page(actions.SetRetention),
]
