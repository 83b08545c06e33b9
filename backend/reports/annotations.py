"""What a radiologist marks on the images for the report: distances, and one key image."""

from math import dist
from typing import Any

import cv2
import numpy as np
from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers

from backend.reports.models import Report
from backend.scans import images
from backend.scans.api.images import PlaceSerializer
from backend.scans.api.scans import Coordinate
from inference.image.slices import Plane
from inference.reading.thin import slab_depth
from inference.writing.rendering import fitted, jpeg, original, overlay

MOST_DISTANCES = 50
KEY_IMAGE_PX, RULER_COLOUR, BLACK = 640, (255, 216, 61), (0, 0, 0)
PLANE_NAMES = {
    Plane.AXIAL: gettext_lazy("Axial"),
    Plane.CORONAL: gettext_lazy("Coronal"),
    Plane.SAGITTAL: gettext_lazy("Sagittal"),
}


def _pair(child: serializers.Field[Any, Any, Any, Any], **options: Any) -> serializers.ListField:
    return serializers.ListField(child=child, min_length=2, max_length=2, **options)


class DistanceSerializer(serializers.Serializer[Any]):
    plane = serializers.ChoiceField([plane.value for plane in Plane])
    index = Coordinate(min_value=-0.5, help_text="In analysed slices. A thin one is a fraction.")
    ends_mm = _pair(_pair(Coordinate()), help_text="Across and down, from the top left corner.")


class KeyImageSerializer(PlaceSerializer):
    index = serializers.IntegerField(min_value=0)
    window = _pair(serializers.IntegerField(min_value=-1024, max_value=4096), default=[-600, 1500])
    overlay = serializers.BooleanField(default=True)


class Structured(forms.JSONField):
    """JSON in a hidden field, which the viewer writes."""

    widget = forms.HiddenInput

    def __init__(self, kind: Any, help_text: str, **listed: Any) -> None:
        self.kind, self.listed = kind, listed
        super().__init__(required=False, help_text=help_text)

    def to_python(self, value: Any) -> Any:
        try:
            given = self.kind(data=(value := super().to_python(value)), **self.listed)
        except RecursionError:
            raise forms.ValidationError(self.error_messages["invalid"]) from None
        if value and not given.is_valid():
            raise forms.ValidationError(self.error_messages["invalid"])
        return given.validated_data if value else [] if self.listed else None


def distances_in_words(report: Report) -> list[tuple[str, str]]:
    """For each, what it says and the end of a link to it."""
    worded = []
    for one in report.distances:
        plane, index = Plane(one["plane"]), one["index"]
        at = ",".join(str(index) if other is plane else "-1" for other in Plane)
        where = {"plane": PLANE_NAMES[plane], "slice": round(index) + 1}
        text = _("%(plane)s, slice %(slice)s") % where
        worded.append((f"{round(dist(*one['ends_mm']))} mm ({text})", f"#plane={plane}&at={at}"))
    return worded


def key_picture(report: Report) -> bytes:
    """With the marks as they were signed, and any distance that was measured on that slice."""
    key, scan = report.key_image, report.scan
    assert key is not None
    where = images.Cut.of(key)
    plane = images.cut(scan, report.correction, where)
    level, width = key["window"]
    window_hu = (level - max(width, 2) // 2, level + max(width, 2) // 2)
    picture = fitted(
        (overlay if key["overlay"] else original)(plane, window_hu), plane, KEY_IMAGE_PX
    )
    depth = slab_depth(report.result["series"]) if where.thin and where.plane is Plane.AXIAL else 1
    px_per_mm = picture.shape[1] / (plane.hu.shape[1] * plane.pixel_mm_yx[1])
    for one in report.distances:
        if one["plane"] == where.plane and round(one["index"]) == where.index // depth:
            start, end = np.rint(np.multiply(one["ends_mm"], px_per_mm)).astype(int).tolist()
            _draw_ruler(picture, start, end, f"{round(dist(*one['ends_mm']))} mm")
    return jpeg(picture)


def _draw_ruler(picture: Any, start: list[int], end: list[int], label: str) -> None:
    """On black, since soft tissue is white in a lung window."""
    (width, height), _baseline = cv2.getTextSize(label, 0, 0.7, 2)
    x, y = min(end[0] + 8, picture.shape[1] - width), max(end[1], height)
    cv2.line(picture, start, end, BLACK, 4, cv2.LINE_AA)
    cv2.line(picture, start, end, RULER_COLOUR, 2, cv2.LINE_AA)
    cv2.rectangle(picture, (x - 3, y + 4), (x + width + 3, y - height - 3), BLACK, cv2.FILLED)
    cv2.putText(picture, label, (x, y), 0, 0.7, RULER_COLOUR, 2)
