"""All that follows from the masks. It is worked out again when a radiologist corrects them."""

from collections.abc import Iterable
from dataclasses import dataclass

from inference.bundles.models import Models
from inference.codes.limits import NO_STAGE, NOT_PNEUMONIA, Limit
from inference.image.labels import Side
from inference.image.slices import Slice
from inference.measuring.amounts import Amounts, Measured, measure_all
from inference.measuring.distribution import Distribution, LobeFindings, distribution
from inference.measuring.lesions import Focus, find_foci
from inference.measuring.severity import NOISE_FLOOR_PERCENT, lobe_score
from inference.result import (
    Assessed,
    LesionResult,
    LobeResult,
    Part,
    Result,
    Shares,
    SliceResult,
    Spread,
    Staged,
    limits_of,
)
from inference.staging.model import Staging, stage_slices
from inference.staging.pattern import pattern_limits

# Less fluid than this is measured, and not remarked on. Pictures have only the share of the lung.
EFFUSION_FROM_ML, EFFUSION_FROM_SHARE = 30, 0.02


@dataclass(frozen=True)
class Assessment:
    measured: Measured
    limits: list[Limit]
    knows_fluid: bool
    staging: Staging | None  # None when withheld, and the severity score is then withheld too
    slice_stagings: dict[int, Staging]
    distribution: Distribution | None  # None unless the lungs are whole, and their sides known
    foci: list[Focus] | None  # None for pictures

    @property
    def has_ml(self) -> bool:
        """Whether the voxel size can be trusted, so that volumes may be given in mL."""
        return self.measured.is_volume and Limit.TWO_SPACINGS not in self.limits

    def result(self) -> Assessed:
        """The part of a result that follows from the masks. Whatever is withheld is None."""
        measured, staging, foci = self.measured, self.staging, self.foci
        is_sided = Limit.SIDES_UNKNOWN not in self.limits
        sides = {s.name.lower(): measured.lung(s) if is_sided else None for s in Side}
        measurable = {name: one for name, one in sides.items() if one and self.has_ml}
        fluid_ml = {name: round(one.fluid, 1) for name, one in measurable.items()}
        air_ml = {name: round(one.free_air, 1) for name, one in measurable.items()}
        return {
            **_staged(staging),
            "borderline_between": list(map(str, staging.borderline_between)) if staging else [],
            "limit_codes": list(map(str, self.limits)),
            **self._part(measured.total),
            "sides": {name: self._part(amounts) for name, amounts in sides.items()},
            "effusion_ml": fluid_ml if fluid_ml and self.knows_fluid else None,
            "free_air_ml": air_ml or None,
            **self._spread(),
            "lesions": [_lesion(one, is_sided) for one in foci or ()] if self.has_ml else None,
            "slices": [self._slice(*numbered) for numbered in enumerate(measured.slice_totals)],
        }

    def _slice(self, index: int, amounts: Amounts) -> SliceResult:
        one: SliceResult = {**_shares(amounts), **_staged(self.slice_stagings.get(index))}
        if amounts.free_air and self.has_ml:
            one["free_air_ml"] = round(amounts.free_air, 2)
        return one

    def _part(self, amounts: Amounts | None) -> Part:
        lung_ml = round(amounts.lung, 1) if amounts and self.has_ml else None
        return {**_shares(amounts or Amounts()), "lung_ml": lung_ml}

    def _spread(self) -> Spread:
        spread = self.distribution
        if spread is None:
            return dict.fromkeys(Spread.__annotations__)  # type: ignore[return-value]
        lobes = {lobe.name: self._lobe(found) for lobe, found in spread.lobes.items()}
        involved = {
            lobe.side
            for lobe in spread.lobes
            if (lobes[lobe.name]["opacity_percent"] or 0) >= NOISE_FLOOR_PERCENT
        }
        peripheral = spread.peripheral_percent if involved else None
        return {
            "lobes": lobes,
            "severity_score": sum(x["score"] or 0 for x in lobes.values())
            if self.staging
            else None,
            "bilateral": len(involved) == len(Side),
            "peripheral_percent": peripheral and round(peripheral, 1),
            "well_aerated_percent": round(spread.well_aerated_percent, 1),
        }

    def _lobe(self, found: LobeFindings) -> LobeResult:
        part = self._part(found.amounts)
        return {
            **part,
            "score": lobe_score(part["opacity_percent"] or 0) if self.staging else None,
            "density_curve": [round(share, 4) for share in found.density_curve],
            "place_zyx": list(found.place_zyx),
        }


def assess(
    measured: Measured, limits: Iterable[Limit], models: Models, *, knows_fluid: bool
) -> Assessment:
    """Stage and score measured slices, which must hold some lung.

    `limits` are the scan's. Those of fluid, free air and the opacity's shape are worked out again
    from the masks. A limit in `NO_STAGE` withholds the stage and the scores. `knows_fluid` says
    whether fluid was looked for.
    """
    slices, total = measured.slices, measured.total
    found = set(limits) - {Limit.EFFUSION, Limit.FREE_AIR} - NOT_PNEUMONIA
    foci = find_foci(slices) if measured.is_volume else None
    # In a volume, unknown sides mean that the header may be wrong. A picture has no header.
    no_stage = NO_STAGE if measured.is_volume else NO_STAGE - {Limit.SIDES_UNKNOWN}
    if no_stage.isdisjoint(found):
        found |= pattern_limits(measured, foci)
    if total.fluid > (EFFUSION_FROM_ML if measured.is_volume else EFFUSION_FROM_SHARE * total.lung):
        found.add(Limit.EFFUSION)
    if total.free_air:
        found.add(Limit.FREE_AIR)
    staging, each = _stage(measured, models) if no_stage.isdisjoint(found) else (None, {})
    has_lobes = any(plane.lobes.any() for plane in slices)
    return Assessment(
        measured,
        [limit for limit in Limit if limit in found],
        knows_fluid,
        staging,
        each,
        distribution(slices) if has_lobes else None,
        foci,
    )


def reassessed(machine: Result, slices: list[Slice], models: Models) -> Result:
    """The model's result, worked out again from corrected slices, which must hold some lung."""
    measured = measure_all(slices)
    knows_fluid = machine["effusion_ml"] is not None or measured.total.fluid > 0
    assessment = assess(measured, limits_of(machine), models, knows_fluid=knows_fluid)
    staged_by = {name: v for name, v in models.versions().items() if name.startswith("stage")}
    assessed = assessment.result()
    if "free_air_ml" not in machine:
        del assessed["free_air_ml"]
    return {**machine, **assessed, "models": machine["models"] | staged_by}


def _stage(measured: Measured, models: Models) -> tuple[Staging, dict[int, Staging]]:
    totals = {index: total for index, total in enumerate(measured.slice_totals) if total.lung}
    slices = [measured.slices[index] for index in totals]
    whole, each = stage_slices(slices, list(totals.values()), models)
    return whole, dict(zip(totals, each, strict=True))


def _shares(amounts: Amounts) -> Shares:
    def percent(amount: float) -> float | None:
        return round(100 * amount / amounts.lung, 2) if amounts.lung else None

    return {
        "opacity_percent": percent(amounts.opacity),
        "ggo_percent": percent(amounts.ggo),
        "consolidation_percent": percent(amounts.consolidation),
    }


def _staged(staging: Staging | None) -> Staged:
    if staging is None:
        return {"stage": None, "stage_probabilities": None}
    probabilities = {str(stage): round(p, 4) for stage, p in staging.probabilities.items()}
    return {"stage": str(staging.stage), "stage_probabilities": probabilities}


def _lesion(focus: Focus, is_sided: bool) -> LesionResult:
    return {
        "side": focus.side.name.lower() if is_sided else None,
        "lobe": focus.lobe.name if focus.lobe else None,
        "place_zyx": list(focus.place_zyx),
        "ml": round(focus.ml, 2),
        "mean_hu": round(focus.mean_hu),
        "consolidation_percent": round(100 * focus.consolidation_share),
    }
