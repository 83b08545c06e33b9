"""What a radiologist marks on the images for the report: distances, regions and a key image."""

from contextlib import suppress
from dataclasses import replace
from math import dist, floor
from typing import Any

import numpy as np
from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers

from backend.reports.key_pictures import KeyPicture
from backend.reports.models import Report
from backend.reports.wording import side_letters
from backend.reports.xray_marks import picture_name, views_of, xray_key_picture
from backend.scans import images
from backend.scans.api.images import PlaceSerializer
from backend.scans.api.scans import Coordinate
from backend.scans.models import Scan
from inference.image.slices import Plane
from inference.writing.rendering import original, overlay

Mark = dict[str, Any]  # A distance or a region, as its serializer gives it

MOST_DISTANCES, MOST_REGIONS = 50, 20
MOST_ZOOM, MIDDLE = 12, [0.5, 0.5]
PLANE_NAMES = {
    Plane.AXIAL: gettext_lazy("Axial"),
    Plane.CORONAL: gettext_lazy("Coronal"),
    Plane.SAGITTAL: gettext_lazy("Sagittal"),
}


def _pair(child: serializers.Field[Any, Any, Any, Any], **options: Any) -> serializers.ListField:
    return serializers.ListField(child=child, min_length=2, max_length=2, **options)


class MarkSerializer(serializers.Serializer[Any]):
    plane = serializers.ChoiceField([plane.value for plane in Plane], default=Plane.AXIAL.value)
    index = Coordinate(
        min_value=-0.5,
        help_text="In analysed slices, so a thin one is a fraction. On an X-ray, the view.",
    )
    thin = serializers.BooleanField(default=False, help_text="Made on the scan's own slices.")


class DistanceSerializer(MarkSerializer):
    ends_mm = _pair(_pair(Coordinate()), help_text="Across and down, from the top left corner.")
    across_mm = _pair(_pair(Coordinate()), required=False, help_text="The ends of a second axis.")


class RegionSerializer(MarkSerializer):
    centre_mm = _pair(Coordinate(), help_text="Across and down, from the top left corner.")
    radius_mm = Coordinate(min_value=1, max_value=250)
    mean_hu = serializers.IntegerField(required=False, help_text="The server measures it.")
    sd_hu = serializers.IntegerField(required=False, help_text="The server measures it.")


class KeyImageSerializer(PlaceSerializer):
    index = serializers.IntegerField(min_value=0)
    window = _pair(serializers.IntegerField(min_value=-1024, max_value=4096), default=[-600, 1500])
    overlay = serializers.BooleanField(default=True)
    zoom = Coordinate(min_value=1, max_value=MOST_ZOOM, default=1)
    centre = _pair(
        Coordinate(min_value=0, max_value=1), default=MIDDLE, help_text="Shares across and down."
    )


class Structured(forms.JSONField):
    """JSON in a hidden field, which the viewer writes."""

    widget = forms.HiddenInput

    def __init__(self, kind: Any, label: Any, help_text: str, **listed: Any) -> None:
        self.kind, self.listed = kind, listed
        super().__init__(required=False, label=label, help_text=help_text)

    def prepare_value(self, value: Any) -> Any:
        """A draft holds it as text already."""
        return value if isinstance(value, str) else super().prepare_value(value)

    def to_python(self, value: Any) -> Any:
        try:
            given = self.kind(data=(value := super().to_python(value)), **self.listed)
        except RecursionError:
            raise forms.ValidationError(self.error_messages["invalid"]) from None
        if value and not given.is_valid():
            raise forms.ValidationError(self.error_messages["invalid"])
        return given.validated_data if value else [] if self.listed else None


def measured_regions(scan: Scan, regions: list[Mark]) -> list[Mark]:
    """Each region with its mean and SD in HU, measured here, whatever figures were sent.

    A region that was signed before keeps its figures, so an amendment needs no slices. Raises
    `ValidationError` for a region that covers no voxels.
    """
    signed = scan.reports.values_list("regions", flat=True) if regions else ()
    known = {_outline_of(one): one for earlier in signed for one in earlier}
    return [known.get(_outline_of(one)) or one | _densities(scan, one) for one in regions]


def has_picture(scan: Scan, key: Mark) -> bool:
    if scan.is_xray:
        return bool(key["index"] < len(views_of(scan)))
    return images.Cut.of(key).exists_in(scan)


def marks_in_words(scan: Scan, name: str, value: Any) -> str:
    """The `distances`, `regions` or `key_image` of a form, one to a line."""
    if name == "key_image" and scan.is_xray:
        return picture_name(value["index"])
    if name == "key_image":
        place = {"plane": PLANE_NAMES[images.Cut.of(value).plane], "slice": value["index"] + 1}
        return _("%(plane)s, slice %(slice)s") % place
    marks = measured_regions(scan, value) if name == "regions" else value
    return "\n".join(
        said for said, _link in measurements_in_words(Report(scan=scan, **{name: marks}))
    )


def measurements_in_words(report: Report) -> list[tuple[str, str]]:
    """For each distance and region, what it says and the end of a link to it."""
    said = [(" × ".join(_lengths(one)) + " mm", one) for one in report.distances]  # noqa: RUF001
    for one in report.regions:
        figures = {"mean": one["mean_hu"], "sd": one["sd_hu"], "mm": round(2 * one["radius_mm"])}
        said.append((_("Mean %(mean)s HU, SD %(sd)s, in a %(mm)s mm circle") % figures, one))
    if report.scan.is_xray:
        return [
            (f"{words} ({picture_name(one['index'])})", f"#at={one['index']:g}")
            for words, one in said
        ]
    worded = []
    for words, one in said:
        where = _cut_of(report.scan, one)
        at = ",".join(str(one["index"]) if other is where.plane else "-1" for other in Plane)
        named = {"plane": PLANE_NAMES[where.plane], "slice": where.index + 1}
        is_counted_thin = where.thin and where.plane is Plane.AXIAL
        place = (
            _("%(plane)s, thin slice %(slice)s")
            if is_counted_thin
            else _("%(plane)s, slice %(slice)s")
        )
        link = f"#plane={where.plane}&at={at}&thin={int(where.thin)}"
        worded.append((f"{words} ({place % named})", link))
    return worded


def key_picture(report: Report) -> bytes:
    """The key image as a JPEG: zoomed as it was chosen, with the signed marks and measurements."""
    key, scan = report.key_image, report.scan
    assert key is not None
    if scan.is_xray:
        picture = xray_key_picture(scan, key)
        for one in (one for one in report.distances if one["index"] == key["index"]):
            picture.lines(_axes(one), " x ".join(_lengths(one)) + " mm")
        return picture.as_jpeg()
    where = images.Cut.of(key)
    plane = images.cut(scan, report.correction, where)
    level, width = key["window"]
    window_hu = (level - max(width, 2) // 2, level + max(width, 2) // 2)
    whole = (overlay if key["overlay"] else original)(plane, window_hu)
    picture = KeyPicture(whole, plane.pixel_mm_yx, key.get("zoom", 1), key.get("centre", MIDDLE))
    picture.number(f"{where.index + 1} / {where.count_in(scan)}")
    if sides := ("A", "P") if where.plane is Plane.SAGITTAL else side_letters(report.result):
        picture.sides(*sides)

    def is_here(one: Mark) -> bool:
        is_thin = where.thin and one.get("thin")
        level = where.index // where.steps_in(scan)
        is_level = (
            _cut_of(scan, one).index == where.index if is_thin else round(one["index"]) == level
        )
        return bool(one["plane"] == where.plane and is_level)

    for one in filter(is_here, report.distances):
        picture.lines(_axes(one), " x ".join(_lengths(one)) + " mm")
    for one in filter(is_here, report.regions):
        picture.circle(one["centre_mm"], one["radius_mm"], f"{one['mean_hu']} HU")
    return picture.as_jpeg()


def _axes(distance: Mark) -> list[list[list[float]]]:
    return [ends for name in ("ends_mm", "across_mm") if (ends := distance.get(name))]


def _lengths(distance: Mark) -> list[str]:
    """Of each axis, in whole mm, with the longer first."""
    return [
        str(mm) for mm in sorted((round(dist(*ends)) for ends in _axes(distance)), reverse=True)
    ]


def _cut_of(scan: Scan, mark: Mark) -> images.Cut:
    """The slice that the reader saw."""
    where = images.Cut(Plane(mark["plane"]), 0, thin=mark.get("thin", False))
    return replace(where, index=round((mark["index"] + 0.5) * where.steps_in(scan) - 0.5))


def _outline_of(region: Mark) -> str:
    return repr([region[name] for name in ("plane", "index", "thin", "centre_mm", "radius_mm")])


def _densities(scan: Scan, region: Mark) -> dict[str, int]:
    """The mean and SD in HU of the pixels whose centres lie in the circle."""
    is_volume = scan.result is not None and scan.result["input"] == "volume"
    if is_volume and (where := _cut_of(scan, region)).exists_in(scan):
        with suppress(FileNotFoundError):  # The thin slices cannot be read.
            plane = images.cut(scan, None, where)
            rows, columns = np.indices(plane.hu.shape)
            (x_mm, y_mm), (row_mm, column_mm) = region["centre_mm"], plane.pixel_mm_yx
            squares = ((rows + 0.5) * row_mm - y_mm) ** 2 + (
                (columns + 0.5) * column_mm - x_mm
            ) ** 2
            if (hu := plane.hu[squares <= region["radius_mm"] ** 2]).size:
                return {"mean_hu": floor(hu.mean() + 0.5), "sd_hu": round(float(hu.std()))}
    raise forms.ValidationError(_("A region lies where this scan has no densities to measure."))
