"""The shape of a result. It holds codes; `worded` adds their sentences for `result.json`."""

from typing import Any, Literal, NotRequired, TypedDict

from inference.codes.limits import Limit
from inference.codes.methods import EmphysemaMethod
from inference.codes.reasons import Choice, Skip

RESULT_FORMAT = 1

Share = Literal["opacity_percent", "ggo_percent", "consolidation_percent"]
SHARES: dict[str, Share] = {
    "opacity": "opacity_percent",
    "ggo": "ggo_percent",
    "consolidation": "consolidation_percent",
}


class Shares(TypedDict):
    opacity_percent: float | None
    ggo_percent: float | None
    consolidation_percent: float | None


class Part(Shares):
    lung_ml: float | None


class Staged(TypedDict):
    stage: str | None
    stage_probabilities: dict[str, float] | None


class SliceResult(Shares, Staged):
    free_air_ml: NotRequired[float]  # Only where there is some


class LobeResult(Part):
    score: int | None
    density_curve: list[float]
    place_zyx: list[int]


class LesionResult(TypedDict):
    side: str | None
    lobe: str | None
    place_zyx: list[int]
    ml: float
    mean_hu: int
    consolidation_percent: int


class Spread(TypedDict):
    lobes: dict[str, LobeResult] | None
    severity_score: int | None
    bilateral: bool | None
    peripheral_percent: float | None
    well_aerated_percent: float | None


class Assessed(Part, Staged, Spread):
    """All that follows from the masks."""

    limit_codes: list[str]
    borderline_between: list[str]
    sides: dict[str, Part]
    effusion_ml: dict[str, float] | None
    free_air_ml: NotRequired[dict[str, float] | None]  # Older results did not look for it.
    lesions: list[LesionResult] | None
    slices: list[SliceResult]


class OtherSeries(TypedDict):
    number: int
    description: str
    slices: int
    visit: int


class SeriesResult(OtherSeries):
    reason_code: str
    format: str
    uid: str
    scanner: str
    acquired_at: str | None
    utc_offset: str | None
    files: int
    spacing_mm_zyx: list[float] | None
    shape_zyx: list[int] | None
    slice_mm: float | None
    lps_from_xyz: list[list[float]] | None
    pictures: list[str]
    others: list[OtherSeries]
    skipped_codes: dict[str, str]


class Result(Assessed):
    format: int
    input: Literal["volume", "pictures"]
    whole_lungs: bool
    # These need the scan's own slices, so corrections leave them. Older results lack the method.
    emphysema_percent: float | None
    emphysema_method: NotRequired[str | None]
    series: SeriesResult
    models: dict[str, str]
    seconds: dict[str, float]
    cohort_model: NotRequired[dict[str, Any] | None]


def limits_of(result: Assessed) -> list[Limit]:
    return [Limit(code) for code in result["limit_codes"]]


def emphysema_method_of(result: Result) -> EmphysemaMethod:
    """How emphysema was measured. Older results name no method, and were all smoothed."""
    return EmphysemaMethod(result.get("emphysema_method") or EmphysemaMethod.SMOOTHED)


def volume_ml(result: Part, kind: str) -> float:
    """The volume of `kind`, a key of `SHARES`. It is also 0 where `lung_ml` is unknown."""
    return (result["lung_ml"] or 0) * (result[SHARES[kind]] or 0) / 100


def worded(result: Result) -> dict[str, Any]:
    """As in `result.json` and the API, with an English sentence beside each code."""
    series = result["series"]
    return {
        **result,
        "limits": [limit.sentence for limit in limits_of(result)],
        "series": {
            **series,
            "reason": Choice(series["reason_code"]).sentence,
            "skipped": {name: Skip(c).sentence for name, c in series["skipped_codes"].items()},
        },
    }
