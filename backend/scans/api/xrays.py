"""An X-ray's views: as pictures, and as the greys that the viewer windows."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.urls import path
from drf_spectacular.utils import OpenApiParameter

from backend.core.api import serves
from backend.core.pages import find
from backend.scans.api.images import BYTES, JPEG
from backend.scans.models import Scan
from backend.scans.radiograph import GREYS, read_part
from backend.scans.xrays.showing import radiograph_for

SIZES = ["small", "large"]


@serves(JPEG, OpenApiParameter("size", location="path", enum=SIZES))
def view_picture(request: Any, pk: UUID, index: int, size: str) -> HttpResponse:
    """One of an X-ray's `views`, counted from 0, in its own window."""
    if size not in SIZES:
        raise Http404
    return HttpResponse(_part(request, pk, index, f"{size}.jpg"), JPEG)


@serves(BYTES)
def view_greys(request: Any, pk: UUID, index: int) -> HttpResponse:
    """Its greys from 0 to 4095, in the layout that docs/api.md gives."""
    gzipped = _part(request, pk, index, GREYS)
    return HttpResponse(gzipped, BYTES, headers={"Content-Encoding": "gzip"})


def _part(request: Any, pk: UUID, index: int, part: str) -> bytes:
    scan = find(Scan, request.user, pk)
    radiograph = radiograph_for(request.user, scan)
    if radiograph is None or index >= len(radiograph["views"]):
        raise Http404
    return read_part(scan.analysis.archive, index, part)


urlpatterns = [
    path("scans/<uuid:pk>/views/<int:index>/<slug:size>.jpg", view_picture, name="scan-view"),
    path("scans/<uuid:pk>/views/<int:index>/greys", view_greys, name="scan-view-greys"),
]
