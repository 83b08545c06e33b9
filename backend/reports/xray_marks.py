"""Distances and the key image on an X-ray. A mark's `index` is its view, and it has no plane."""

from typing import Any

import cv2
import numpy as np
from django import forms
from django.utils.translation import gettext as _

from backend.reports.key_pictures import KeyPicture
from backend.reports.wording import right_and_left
from backend.scans.models import Scan
from backend.scans.radiograph import LARGE, View, read_part


def views_of(scan: Scan) -> list[View]:
    """The X-ray's views, even while it is held, since a signed report can still be printed."""
    record: dict[str, list[View]] = scan.analysis.result or {}
    return record["views"]


def picture_name(index: float) -> str:
    return _("Picture %(number)s") % {"number": round(index) + 1}


def check_distances(scan: Scan, distances: list[dict[str, Any]]) -> None:
    with_scale = [index for index, view in enumerate(views_of(scan)) if view["pixel_mm"]]
    if any(one["index"] not in with_scale for one in distances):
        raise forms.ValidationError(_("This picture has no scale, so it cannot be measured."))


def xray_key_picture(scan: Scan, key: dict[str, Any]) -> KeyPicture:
    """Upright, in the view's own contrast, and with its sides if the file gives them."""
    view = views_of(scan)[key["index"]]
    stored = np.frombuffer(read_part(scan.analysis.archive, key["index"], LARGE), np.uint8)
    whole, pixel_mm = np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR)), view["pixel_mm"] or 1
    picture = KeyPicture(whole, (pixel_mm, pixel_mm), key["zoom"], key["centre"])
    if view["rightward"]:
        picture.sides(*right_and_left()[:: 1 if view["rightward"] == "L" else -1])
    return picture
