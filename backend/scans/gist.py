"""A result in a few values, which a list can show without reading the result."""

from typing import NotRequired, TypedDict

from django.db import models
from django.utils.translation import gettext_lazy as _

from inference.codes.limits import Limit
from inference.result import SHARES, Result, limits_of, volume_ml

MARKED_FROM_PERCENT = 1  # As for a stage
MOSTLY = 0.75  # The share of the opacity that one kind or place needs, to be named alone
LARGE_OPACITY_PERCENT, LARGE_FLUID_ML = 25, 500


class Gist(TypedDict):
    kind: str  # Of the opacity: ggo, consolidation or mixed. Empty if there is next to none.
    place: str  # A lobe's code, right, left or both. Empty if that is not known.
    percent: int | None  # Of the whole lungs, if they were seen
    fluid_ml: int
    has_free_air: NotRequired[bool]  # Missing from results of before free air was measured


class LargeFinding(models.TextChoices):
    """Why a scan is read sooner than its patient's urgency asks."""

    OPACITY = "opacity", _("Moved up: over a quarter of the lungs is opaque")
    FLUID = "fluid", _("Moved up: 500 mL of fluid or more")
    FREE_AIR = "free_air", _("Moved up: air with no lung markings, pneumothorax or bulla")


def gist_of(result: Result) -> Gist:
    opacity = result["opacity_percent"] or 0
    is_marked = opacity >= MARKED_FROM_PERCENT
    kinds = {kind: result[key] or 0 for kind, key in SHARES.items() if kind != "opacity"}
    return Gist(
        kind=_most_of(kinds, "mixed") if is_marked else "",
        place=_place(result) if is_marked else "",
        percent=round(opacity) if result["whole_lungs"] else None,
        fluid_ml=round(sum((result["effusion_ml"] or {}).values())),
        has_free_air=Limit.FREE_AIR in limits_of(result),
    )


def large_finding_in(result: Result) -> str:
    """The `LargeFinding`, or nothing. Free air comes first, because it is the most urgent."""
    if Limit.FREE_AIR in limits_of(result):
        return LargeFinding.FREE_AIR
    if (result["opacity_percent"] or 0) > LARGE_OPACITY_PERCENT:
        return LargeFinding.OPACITY
    return LargeFinding.FLUID if gist_of(result)["fluid_ml"] >= LARGE_FLUID_ML else ""


def _place(result: Result) -> str:
    if Limit.SIDES_UNKNOWN in limits_of(result) or result["lung_ml"] is None:
        return ""
    lobes = {name: volume_ml(lobe, "opacity") for name, lobe in (result["lobes"] or {}).items()}
    sides = {name: volume_ml(side, "opacity") for name, side in result["sides"].items()}
    if result["bilateral"] is None:
        return _most_of(sides, "both")
    # Opacity in both lungs is "both", however uneven, to agree with the report's measurements.
    return "both" if result["bilateral"] else _most_of(lobes, max(sides, key=sides.__getitem__))


def _most_of(amounts: dict[str, float], otherwise: str) -> str:
    total = sum(amounts.values())
    return next((name for name, one in amounts.items() if one and one >= MOSTLY * total), otherwise)
