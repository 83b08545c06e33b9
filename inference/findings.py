"""What an analysis found, and its form in `result.json`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inference.codes.limits import NO_EMPHYSEMA, PARTIAL, Limit
from inference.codes.reasons import Choice, Skip
from inference.image.pictures import Turn
from inference.image.volume import LPS_FROM_RAS, Volume
from inference.measuring.amounts import Measured
from inference.measuring.emphysema import Emphysema
from inference.reading.identity import Identity
from inference.reading.source import Series, Source
from inference.result import RESULT_FORMAT, Result, SeriesResult, worded
from inference.staging.assessment import Assessment
from inference.staging.model import Staging
from inference.staging.rule import Stage

MASKS = ("lungs", "lesions", "lobes", "vessels", "effusion", "free_air")

Mask = NDArray[np.uint8]


@dataclass(frozen=True)
class Examined(Measured):
    """One series, segmented and measured."""

    series: Series
    limits: list[Limit]
    volume: Volume | None = None  # Only its grid. The values are in `slices`.
    planes: tuple[range, ...] = ()  # The upright planes of `volume` that each slice stands for
    picture_names: tuple[str, ...] = ()
    picture_turn: Turn = field(default_factory=Turn)  # What made the pictures upright
    emphysema: Emphysema | None = None

    @property
    def whole_lungs(self) -> bool:
        return self.volume is not None and PARTIAL.isdisjoint(self.limits)

    @property
    def lps_from_xyz(self) -> NDArray[np.float64]:
        """The 4 x 4 affine from (column, row, slice) of `slices` to LPS mm. Only for a volume."""
        assert self.volume is not None
        depth = len(self.planes[0])
        plane_from_slab = np.eye(4)
        plane_from_slab[2, 2:] = depth, (depth - 1) / 2
        return self.volume.lps_from_upright_xyz @ plane_from_slab

    def masks(self, name: str) -> list[Mask]:
        """The mask with this name in `MASKS`, upright, for each slice."""
        if name in ("effusion", "free_air"):
            sides = (one.fluid if name == "effusion" else one.free_air for one in self.slices)
            return [(side > 0).view(np.uint8) for side in sides]
        return [getattr(plane, name) for plane in self.slices]

    def unslabbed(self, masks: list[Mask]) -> Mask:
        """(z, y, x) on the volume's upright planes: each slice's mask, repeated for its planes."""
        return np.stack([mask for mask, zs in zip(masks, self.planes, strict=True) for _ in zs])


@dataclass(frozen=True, repr=False)
class Findings:
    """What `analyse` found.

    Most callers need only `stage`, `opacity_percent`, `limits` and `masks`. `as_json` has every
    figure.
    """

    scan: Examined
    assessment: Assessment
    source: Source
    choice: Choice
    skipped: dict[str, Skip]
    models: dict[str, str]
    seconds: dict[str, float]
    draw: Callable[["Findings"], bytes]  # The overview, as a PNG

    def __repr__(self) -> str:
        limits = f"; limits: {', '.join(self.limits)}" if self.limits else ""
        stage = self.stage or "withheld"
        return f"<Findings: stage {stage}, {self.opacity_percent:.1f}% opacity{limits}>"

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        return self.draw(self)

    @property
    def stage(self) -> Stage | None:
        """None when withheld; `limits` then says why."""
        return self.staging.stage if self.staging else None

    @property
    def opacity_percent(self) -> float:
        """Ground glass and consolidation, from 0 to 100% of the lung that the scan shows."""
        return self.scan.total.opacity_percent

    @property
    def mask_names(self) -> list[str]:
        """The names in `MASKS` for which this scan has a mask."""
        known = {
            "lobes": self.assessment.distribution is not None,
            "vessels": self.scan.is_volume,
            "effusion": self.assessment.knows_fluid,
            "free_air": Limit.FREE_AIR in self.limits,
        }
        return [name for name in MASKS if known.get(name, True)]

    @cached_property
    def masks(self) -> dict[str, Mask | list[Mask]]:
        """By name: a uint8 array on the input's grid, or a list with one for each picture.

        `lungs` holds a `Side`, `lesions` a `Lesion`, `lobes` a `Lobe`, and the others 1. Elsewhere
        each is 0.
        """
        scan = self.scan

        def on_grid(masks: list[Mask]) -> Mask | list[Mask]:
            if scan.volume is None:
                return [scan.picture_turn.undo(mask) for mask in masks]
            return scan.volume.on_own_axes(scan.unslabbed(masks))

        return {name: on_grid(scan.masks(name)) for name in self.mask_names}

    @property
    def affine(self) -> NDArray[np.float64] | None:
        """From the masks' indices to RAS millimetres, as in nibabel. None for pictures."""
        return LPS_FROM_RAS @ self.scan.volume.lps_from_ijk if self.scan.volume else None

    @property
    def identity(self) -> Identity:
        """Whom the files say the scan shows. It is in no result or output file."""
        return self.source.identity

    @property
    def staging(self) -> Staging | None:
        """The stage with its probabilities."""
        return self.assessment.staging

    @property
    def limits(self) -> list[Limit]:
        """Why the result is less sure, or why part of it is withheld."""
        return self.assessment.limits

    def headlines(self) -> tuple[str, str]:
        """The stage and the opacity, in English."""
        staging, total = self.staging, self.scan.total
        stage = "No stage: it is withheld."
        if staging:
            subject = "Stage" if self.scan.volume else "Stage of these pictures"
            name = "under 1% opacity, no stage" if staging.stage is Stage.NONE else staging.stage
            doubt = " or ".join(staging.borderline_between)
            stage = f"{subject}: {name}" + (f" (borderline: {doubt})" if doubt else "")
        lung = "the lungs" if self.scan.whole_lungs else "the part of the lungs seen"
        return stage, (
            f"Opacity: {total.opacity_percent:.1f}% of {lung} (ground glass "
            f"{total.ggo_percent:.1f}%, consolidation {total.consolidation_percent:.1f}%)"
        )

    def as_json(self) -> dict[str, Any]:
        """The content of `result.json`."""
        return worded(self.result())

    def result(self) -> Result:
        """The result with codes and no sentences, as it is stored. It leaves out `identity`."""
        emphysema = self.scan.emphysema if NO_EMPHYSEMA.isdisjoint(self.limits) else None
        return {
            "format": RESULT_FORMAT,
            "input": "volume" if self.scan.is_volume else "pictures",
            "whole_lungs": self.scan.whole_lungs,
            "series": self._series(),
            "models": self.models,
            "seconds": {step: round(seconds, 3) for step, seconds in self.seconds.items()},
            **self.assessment.result(),
            "emphysema_percent": round(emphysema.percent, 1) if emphysema else None,
            "emphysema_method": str(emphysema.method) if emphysema else None,
        }

    def _series(self) -> SeriesResult:
        scan, series, volume = self.scan, self.scan.series, self.scan.volume
        acquired = series.acquired_at
        numbered = list(enumerate(self.source.candidates, 1))
        return {
            "number": next(number for number, one in numbered if one is series),
            "visit": series.visit,
            "reason_code": str(self.choice),
            "format": series.format,
            "description": series.description,
            "uid": series.uid,
            "scanner": series.scanner,
            "acquired_at": acquired.replace(tzinfo=None).isoformat() if acquired else None,
            "utc_offset": f"{acquired:%z}" or None if acquired else None,
            "files": len(series.files),
            "slices": scan.planes[-1].stop if volume else len(scan.slices),
            "spacing_mm_zyx": [round(mm, 4) for mm in volume.spacing_mm_zyx] if volume else None,
            "shape_zyx": [len(scan.slices), *scan.slices[0].hu.shape] if volume else None,
            "slice_mm": round(scan.slices[0].thickness_mm or 0, 4) if volume else None,
            "lps_from_xyz": scan.lps_from_xyz.round(6).tolist() if volume else None,
            "pictures": list(scan.picture_names),
            "others": [
                {
                    "number": n,
                    "description": one.description,
                    "slices": one.slices,
                    "visit": one.visit,
                }
                for n, one in numbered
                if one is not series
            ],
            "skipped_codes": {name: str(reason) for name, reason in self.skipped.items()},
        }
