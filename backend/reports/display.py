"""Arrange a result for its page."""

from typing import Any

from django.utils.translation import gettext as _

from backend.reports.stages import SignedStage
from backend.reports.wording import LOBE_NAMES, lobes_of, percent, side_letters
from inference import Stage
from inference.codes.limits import Limit
from inference.codes.reasons import Choice, Skip
from inference.reading.thin import slab_depth
from inference.result import Result, SliceResult, emphysema_method_of, limits_of

MOST_LESIONS_SHOWN = 40
CURVE_HEIGHT, CURVE_STEP = 40, 2  # In the chart's own units


def for_display(result: Result, scores: dict[str, int] | None) -> dict[str, Any]:
    """`scores` are the signed ones, if there are any."""
    chances, lobes = result["stage_probabilities"], lobes_of(result)
    series = result["series"]
    tallest = max((max(lobe["density_curve"]) for lobe in lobes.values()), default=1)
    return {
        "result": result,
        "lungs": [result, result["sides"]["right"], result["sides"]["left"]],
        "probabilities": chances and [(stage, chances[stage]) for stage in Stage],
        "fluid_ml": sum((result["effusion_ml"] or {}).values()),
        "free_air_ml": sum((result.get("free_air_ml") or {}).values()),
        "has_free_air": Limit.FREE_AIR in limits_of(result),
        "emphysema_method": emphysema_method_of(result),
        "slab_depth": slab_depth(series),
        "voxel_mm": [series["slice_mm"] or 1, *(series["spacing_mm_zyx"] or [1, 1, 1])[1:]],
        "sides": side_letters(result),
        "limits": limits_of(result),
        "choice": Choice(result["series"]["reason_code"]),
        "skipped": _by_reason(result["series"]["skipped_codes"]),
        "scores": scores,
        "total_score": scores and sum(scores.values()),
        "lobes": [
            {
                **lobe,
                "code": name,
                "name": LOBE_NAMES[name],
                "shown_score": scores and scores[name],
                "curve": _curve(lobe["density_curve"], tallest),
            }
            for name, lobe in lobes.items()
        ],
        "lesions": (result["lesions"] or [])[:MOST_LESIONS_SHOWN],
    }


def captions(result: Result) -> list[str]:
    return list(map(_caption, result["slices"]))


def _by_reason(skipped: dict[str, str]) -> list[tuple[Skip, list[str]]]:
    reasons = dict.fromkeys(skipped.values())
    return [(Skip(why), [name for name in skipped if skipped[name] == why]) for why in reasons]


def _caption(plane: SliceResult) -> str:
    if plane["opacity_percent"] is None:
        return ""
    parts = [_("Opacity on this slice: %(share)s") % {"share": percent(plane["opacity_percent"])}]
    if (code := plane["stage"]) and code != Stage.NONE:
        parts.append(_("Pattern of this slice: %(stage)s") % {"stage": SignedStage(code).label})
    return " · ".join(parts)


def _curve(shares: list[float], tallest: float) -> str:
    heights = (CURVE_HEIGHT * (1 - share / tallest) for share in shares)
    return " ".join(f"{CURVE_STEP * n},{height:.1f}" for n, height in enumerate(heights))
